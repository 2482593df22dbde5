"""Prompts and models side by side on Ask: an eval that is changed as it is looked at."""
