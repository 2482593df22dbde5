"""The limits that any long work takes."""

from typing import Any

import streamlit as st

from parts.shared.form import Form
from redraft.jobs.pacing import DEFAULT_CONCURRENCY, MOST_CONCURRENCY, Limits


def choose_limits(form: Form, before: Limits | None = None) -> dict[str, Any]:
    """Fields of Limits. Each starts as in `before`, and an empty one is None."""
    before = before or Limits()
    left, middle, right = st.columns(3)
    with left:
        concurrency = form.optional_number(
            "How many at once",
            before.concurrency,
            key="concurrency",
            step=1,
            least=1,
            most=MOST_CONCURRENCY,
            placeholder=f"{DEFAULT_CONCURRENCY}, or 1 on the embedded model",
        )
    with middle:
        pace = form.optional_number(
            "Most calls a minute",
            before.requests_per_minute,
            key="requests_per_minute",
            above=0,
            placeholder="No limit",
        )
    with right:
        cap = form.optional_number(
            "Spend cap ($)",
            before.max_spend,
            key="max_spend",
            above=0,
            placeholder="No cap",
            help="For all of this work, judges and resumes included. It stops before the cap, and "
            "you can raise it and resume.",
        )
    return {"concurrency": concurrency, "requests_per_minute": pace, "max_spend": cap}
