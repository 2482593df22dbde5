"""Verdicts, answers side by side, what reflection did, and reports."""
