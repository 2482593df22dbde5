"""From the bytes of each kind of file to rows or values."""
