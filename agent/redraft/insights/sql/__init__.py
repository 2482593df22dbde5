"""A user's own read-only queries."""
