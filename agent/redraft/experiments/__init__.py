"""Live traffic split between pinned variants by user, and what it shows."""
