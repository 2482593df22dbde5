"""Versioned things: variants, suites, judges and lessons."""
