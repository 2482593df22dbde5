"""Long work: fan-out, progress, cancelling, resuming, and limits on rate and spend."""
