"""The SQL of `tuning`."""
