"""History's filters. They last for the session, so they survive a trip to the log and back."""

from datetime import date, timedelta
from typing import Any, get_args

import streamlit as st

from redraft.core.project import Project
from redraft.core.records import Source, now
from redraft.core.wording import source_label
from redraft.runs.queries.log import filter_choices
from redraft.runs.selection import Selection

_SPANS = {"Last 7 days": 7, "Last 30 days": 30, "Last 90 days": 90, "Last year": 365}
_ALL, _CHOSEN = "All time", "Choose dates"


def show_filters(project: Project, *, with_dates: bool) -> Selection:
    known = filter_choices(project)
    with st.container(horizontal=True):
        since, until = _dates() if with_dates else (None, None)
        return Selection(
            since=since,
            until=until,
            variant=_choice("Variant", known["variant"]),
            model=_choice("Model", known["model"]),
            source=_choice("Source", get_args(Source), format_func=source_label),
        )


def _choice(label: str, options: Any, index: int | None = None, **more: Any) -> Any:
    key = f"history_{label}"
    return st.selectbox(
        label, options, index, placeholder="Any", key=key, persist_state="session", **more
    )


def _dates() -> tuple[date | None, date | None]:
    today = now().date()
    span = _choice("Dates", [*_SPANS, _ALL, _CHOSEN], 2)
    if span in _SPANS:
        return today - timedelta(_SPANS[span] - 1), None
    if span == _ALL:
        return None, None
    days = st.date_input(
        "From and to (UTC)",
        (today - timedelta(29), today),
        date(2000, 1, 1),
        today + timedelta(1),
        key="history_days",
        persist_state="session",
    )
    # While the second day is being picked there is only one.
    picked = iter(days)
    return next(picked, None), next(picked, None)
