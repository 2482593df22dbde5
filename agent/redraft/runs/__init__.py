"""Making, scoring, selecting and exporting runs."""
