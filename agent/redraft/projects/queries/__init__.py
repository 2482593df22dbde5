"""The SQL of `projects`."""
