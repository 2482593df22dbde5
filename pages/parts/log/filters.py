"""The log's search box and filters. They live in the address, so a filtered log has a link."""

from collections.abc import Callable
from typing import Any, get_args

import streamlit as st

from parts.shared.address import drop_bad_filter, linked, pick_any, pick_day
from parts.shared.navigation import handed_runs, page_link
from parts.shared.text import escape, stop_label
from redraft.core.project import Project
from redraft.core.records import Category, Source, StopReason
from redraft.core.wording import category_label, source_label
from redraft.runs.queries.log import filter_choices
from redraft.runs.selection import Selection

_YES_OR_NO = {"yes": True, "no": False}
_MORE = ("model", "category", "tool", "thumbs", "passed", "revised", "steered", "since", "until")


def show_filters(project: Project) -> Selection:
    known = filter_choices(project)
    search, variant, outcome, source, more = st.columns(
        [3, 1.7, 1.7, 1.5, 1.3], vertical_alignment="bottom"
    )
    with search:
        text = st.text_input(
            "Search",
            placeholder="Any words of a run",
            icon=":material/search:",
            **linked("q", st.query_params.get("q", "")),
        )
    chosen: dict[str, Any] = {"search": text or ""}
    with variant:
        chosen["variant"] = pick_any("Variant", "variant", known["variant"])
    with outcome:
        reasons = [*get_args(StopReason), "running"]
        chosen["stop_reason"] = pick_any("Outcome", "stop_reason", reasons, _outcome_label)
    with source:
        chosen["source"] = pick_any("Source", "source", get_args(Source), source_label)
    in_use = sum(name in st.query_params for name in _MORE)
    with more, st.popover(f"More ({in_use})" if in_use else "More", width="stretch", key="more"):
        chosen |= _more_filters(known)
    return Selection(**chosen, **_handed_filters())


def _more_filters(known: dict[str, list[str]]) -> dict[str, Any]:
    grades = {"yes": "Passed all", "no": "Failed one or more"}
    with st.container(width=440):
        left, right = st.columns(2)
    with left:
        chosen: dict[str, Any] = {
            "since": pick_day("From (UTC)", "since"),
            "model": pick_any("Model", "model", known["model"]),
            "category": pick_any("Issue found", "category", get_args(Category), category_label),
            "thumbs": pick_any("Thumbs", "thumbs", ["up", "down"], str.capitalize),
        }
    with right:
        chosen["until"] = pick_day("To (UTC)", "until")
        chosen["tool"] = pick_any("Tool used", "tool", known["tool"])
        chosen["revised"] = _yes_or_no("revised", "Revised", str.capitalize)
        chosen["passed"] = _yes_or_no("passed", "Scorers", grades.__getitem__)
    with left:
        chosen["steered"] = _yes_or_no("steered", "Steered by a person", str.capitalize)
    return chosen


def _handed_filters() -> dict[str, Any]:
    """Filters that only a link from another screen can set."""
    chosen: dict[str, Any] = {name: st.query_params.get(name) for name in ("eval", "experiment")}
    titles = [f"{name} {value}" for name, value in chosen.items() if value]
    if token := st.query_params.get("set"):
        lapsed = "a selection that lasted only until Redraft was restarted. Pick it again"
        title, chosen["run_ids"] = handed_runs(token) or (lapsed, [])
        titles.append(title)
    if st.query_params.keys() - {"project", "page", "show", "reason"}:
        with st.container(horizontal=True, vertical_alignment="center"):
            if titles:
                st.markdown(f"Showing only: **{escape(', '.join(titles))}**")
            page_link("log", "Clear filters", show=st.query_params.get("show"))
    return chosen


def _yes_or_no(name: str, label: str, describe: Callable[[str], str]) -> bool | None:
    if st.query_params.get(name, "yes") not in _YES_OR_NO:
        drop_bad_filter(name, "yes or no")
    return _YES_OR_NO.get(pick_any(label, name, _YES_OR_NO, describe) or "")


def _outcome_label(reason: str) -> str:
    return stop_label(None if reason == "running" else reason)
