"""Scorers that are a model."""
