"""HTTP, for models and tools alike."""
