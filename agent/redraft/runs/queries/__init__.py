"""The SQL of `runs`."""
