"""Setting an eval up, running it, and its results."""
