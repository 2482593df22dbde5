"""The SQL of `evals`."""
