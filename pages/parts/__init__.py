"""Widgets and charts that the screens share."""
