"""Searching for a better system prompt."""
