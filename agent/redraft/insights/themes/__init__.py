"""Themes: a topic groups what was asked, and a fault what went wrong."""
