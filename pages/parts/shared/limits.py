"""The limits that any long work takes."""

from typing import Any

import streamlit as st

from redraft.jobs.pacing import DEFAULT_CONCURRENCY, MOST_CONCURRENCY, Limits


def choose_limits(key: str, before: Limits | None = None) -> dict[str, Any]:
    """Fields of Limits. Each starts as in `before`, and an empty one is None."""
    before = before or Limits()

    def field(name: str, kind: type, least: float) -> dict[str, Any]:
        given = getattr(before, name)
        # Only an input that starts empty can be emptied, so the value goes in as its state.
        st.session_state.setdefault(f"{key}-{name}", given and kind(given))
        return {
            "key": f"{key}-{name}",
            "value": None,
            "min_value": kind(min(given or least, least)),
        }

    left, middle, right = st.columns(3)
    return {
        "concurrency": left.number_input(
            "How many at once",
            max_value=MOST_CONCURRENCY,
            placeholder=f"{DEFAULT_CONCURRENCY}, or 1 on the embedded model",
            **field("concurrency", int, 1),
        ),
        "requests_per_minute": middle.number_input(
            "Most calls a minute",
            step=1.0,
            format="%g",
            placeholder="No limit",
            **field("requests_per_minute", float, 1),
        ),
        "max_spend": right.number_input(
            "Spend cap ($)",
            format="%g",
            placeholder="No cap",
            help="For all of this work, judges and resumes included. It stops before the cap, and "
            "you can raise it and resume.",
            **field("max_spend", float, 0.01),
        ),
    }
