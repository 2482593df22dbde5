"""Deleting runs for good, with the copies of their text."""
