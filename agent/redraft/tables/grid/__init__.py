"""A table once it is read: its header, columns, numbers and totals."""
