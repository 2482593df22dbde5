"""Markdown, diffs, the style of charts and the frame of an HTML report."""
