"""Checks (code) and judges (models), which grade answers and know nothing of storage."""
