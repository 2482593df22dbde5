"""Reading users' files as attachments, and showing what a run took from them."""
