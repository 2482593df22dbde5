"""The log's search box and filters. They live in the address, so a filtered log has a link."""

from collections.abc import Callable, Iterable
from datetime import date
from typing import Any, get_args

import streamlit as st

from parts.shared.navigation import PAGES, handed_runs
from parts.shared.text import escape, stop_label
from redraft.core.project import Project
from redraft.core.records import Category, Source, StopReason
from redraft.core.wording import category_label, source_label
from redraft.runs.queries.log import filter_choices
from redraft.runs.selection import Selection

_YES_OR_NO = {"yes": True, "no": False}
_MORE = ("model", "category", "tool", "thumbs", "passed", "revised", "since", "until")


def show_filters(project: Project) -> Selection:
    known = filter_choices(project)
    search, variant, outcome, source, more = st.columns(
        [3, 1.7, 1.7, 1.5, 1.3], vertical_alignment="bottom"
    )
    with search:
        text = st.text_input(
            "Search",
            placeholder="Questions, answers, critiques and comments",
            icon=":material/search:",
            **_linked("q", st.query_params.get("q", "")),
        )
    chosen: dict[str, Any] = {"search": text or ""}
    with variant:
        chosen["variant"] = _choice("variant", "Variant", known["variant"])
    with outcome:
        reasons = [*get_args(StopReason), "running"]
        chosen["stop_reason"] = _choice("stop_reason", "Outcome", reasons, _outcome_label)
    with source:
        chosen["source"] = _choice("source", "Source", get_args(Source), source_label)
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
            "since": _day("since", "From (UTC)"),
            "model": _choice("model", "Model", known["model"]),
            "category": _choice("category", "Issue found", get_args(Category), category_label),
            "thumbs": _choice("thumbs", "Thumbs", ["up", "down"], str.capitalize),
        }
    with right:
        chosen["until"] = _day("until", "To (UTC)")
        chosen["tool"] = _choice("tool", "Tool used", known["tool"])
        chosen["revised"] = _yes_or_no("revised", "Revised", str.capitalize)
        chosen["passed"] = _yes_or_no("passed", "Scorers", grades.__getitem__)
    return chosen


def _handed_filters() -> dict[str, Any]:
    """Filters that only a link from another screen can set."""
    chosen: dict[str, Any] = {name: st.query_params.get(name) for name in ("eval", "experiment")}
    titles = [f"{name} {value}" for name, value in chosen.items() if value]
    if token := st.query_params.get("set"):
        lapsed = "a selection that lasted only until the page was reloaded. Pick it again"
        title, chosen["run_ids"] = handed_runs(token) or (lapsed, [])
        titles.append(title)
    if st.query_params:
        with st.container(horizontal=True, vertical_alignment="center"):
            if titles:
                st.markdown(f"Showing only: **{escape(', '.join(titles))}**")
            st.page_link(PAGES / "log.py", label="Clear filters", icon=":material/filter_alt_off:")
    return chosen


def _linked(name: str, value: Any) -> dict[str, Any]:
    """Widget arguments that keep it in step with a query parameter.

    Streamlit's own `bind` drops a value that is not among the options, which would list every run
    where the link asked for none.
    """
    key = f"log_{name}"
    st.session_state[key] = value

    def write_to_address() -> None:
        if new := st.session_state[key]:
            st.query_params[name] = str(new)
        else:
            st.query_params.pop(name, None)

    return {"key": key, "on_change": write_to_address}


def _choice(
    name: str, label: str, options: Iterable[str], describe: Callable[[str], str] = str
) -> str | None:
    value = st.query_params.get(name) or None
    listed = list(dict.fromkeys([*options, *filter(None, [value])]))
    return st.selectbox(
        label, listed, index=None, format_func=describe, placeholder="Any", **_linked(name, value)
    )


def _yes_or_no(name: str, label: str, describe: Callable[[str], str]) -> bool | None:
    if st.query_params.get(name, "yes") not in _YES_OR_NO:
        _drop(name, "yes or no")
    return _YES_OR_NO.get(_choice(name, label, _YES_OR_NO, describe) or "")


def _day(name: str, label: str) -> date | None:
    day = None
    try:
        day = date.fromisoformat(st.query_params[name]) if name in st.query_params else None
    except ValueError:
        _drop(name, "a date such as 2026-01-31")
    return st.date_input(label, None, date.min, date.max, **_linked(name, day))


def _drop(name: str, expected: str) -> None:
    st.toast(f"The link's “{name}” filter was left out: it must be {expected}.", duration="long")
    del st.query_params[name]


def _outcome_label(reason: str) -> str:
    return stop_label(None if reason == "running" else reason)
