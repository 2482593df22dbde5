"""The SQL of `review`."""
