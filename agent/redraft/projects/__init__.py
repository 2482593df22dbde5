"""What spans a whole history: backup, restore and deletion."""
