"""Trends, falls, the monthly review, regressions and users' SQL."""
