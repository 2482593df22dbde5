"""Runs that were made elsewhere: logs, exports and traces."""
