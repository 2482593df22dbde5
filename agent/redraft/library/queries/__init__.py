"""The SQL of `library`."""
