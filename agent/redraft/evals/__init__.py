"""Evals: the runner, comparisons, calibration and reports."""
