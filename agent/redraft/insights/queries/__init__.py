"""The SQL of `insights`."""
