"""Running one variant and recording it, in the foreground or the background."""
