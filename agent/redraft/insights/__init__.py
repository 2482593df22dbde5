"""Trends, falls, the periodic review, regressions and users' SQL."""
