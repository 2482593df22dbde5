"""The log's search box and filters. They live in the address, so a filtered log has a link."""

from collections.abc import Callable
from typing import Any, get_args

import streamlit as st

from parts.shared.address import drop_bad_filter, linked, pick_any, pick_day
from parts.shared.navigation import handed_runs, page_link
from parts.shared.text import escape, shorten, stop_label
from redraft.core.project import Project
from redraft.core.records import Category, Source, StopReason
from redraft.core.wording import category_label, source_label
from redraft.importers.traffic.queries import list_imports
from redraft.insights.audit import STATUSES
from redraft.insights.themes.queries import load_themes
from redraft.runs.queries.log import filter_choices
from redraft.runs.queries.outcomes import OUTCOMES
from redraft.runs.selection import FaultState, Selection

_YES_OR_NO = {"yes": True, "no": False}
_MORE = (
    "model",
    "category",
    "tool",
    "thumbs",
    "passed",
    "revised",
    "steered",
    "broke_rule",
    "outcome",
    "user",
    "conversation",
    "since",
    "until",
)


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
        chosen["stop_reason"] = pick_any("Ending", "stop_reason", reasons, _ending_label)
    with source:
        chosen["source"] = pick_any("Source", "source", get_args(Source), source_label)
    in_use = sum(name in st.query_params for name in _MORE)
    with more, st.popover(f"More ({in_use})" if in_use else "More", width="stretch", key="more"):
        chosen |= _more_filters(known)
    return Selection(**chosen, **_handed_filters(project))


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
        user = st.text_input("User", **linked("user", st.query_params.get("user", "")))
        chosen["users"] = [user] if user else None
        chosen["broke_rule"] = _yes_or_no("broke_rule", "Broke a rule", str.capitalize)
    with right:
        titles = {name: title for name, (title, _) in OUTCOMES.items()}
        chosen["outcome"] = pick_any("Outcome", "outcome", titles, lambda key: titles.get(key, key))
        thread = linked("conversation", st.query_params.get("conversation", ""))
        chosen["conversation"] = st.text_input("Conversation", **thread) or None
    return chosen


def _handed_filters(project: Project) -> dict[str, Any]:
    """Filters that only a link from another screen can set."""
    chosen: dict[str, Any] = {name: st.query_params.get(name) for name in ("eval", "experiment")}
    titles = [f"{name} {value}" for name, value in chosen.items() if value]
    if import_id := st.query_params.get("import"):
        names = {each.import_id: each.name for each in list_imports(project)}
        chosen["import_id"] = import_id
        titles.append(f"the import of {names.get(import_id, 'a file that has been undone')}")
    if (in_evals := _YES_OR_NO.get(st.query_params.get("in_evals", ""))) is not None:
        chosen["in_evals"] = in_evals
        titles.append("runs of evals" if in_evals else "runs outside evals")
    if themes := st.query_params.get_all("theme"):
        chosen["themes"], state = themes, st.query_params.get("fault")
        names = {each.theme_id: each.name for each in load_themes(project)}
        titles.append(
            " or ".join(f"“{names.get(each, 'a theme that has gone')}”" for each in themes)
        )
        if state in get_args(FaultState):
            chosen["fault"] = state
            titles[-1] += f" where it was {state}"
    if rule := st.query_params.get("rule"):
        chosen["rule"], status = rule, st.query_params.get("rule_status")
        titles.append(f"runs held to “{shorten(rule)}”")
        if status in STATUSES:
            chosen["rule_status"] = status
            titles[-1] += f" ({STATUSES[chosen['rule_status']].lower()})"
    if token := st.query_params.get("set"):
        lapsed = "a selection that lasted only until Redraft was restarted. Pick it again"
        title, chosen["run_ids"] = handed_runs(token) or (lapsed, [])
        titles.append(title)
    if st.query_params.keys() - {"project", "page", "show", "reason", "do"}:
        with st.container(horizontal=True, vertical_alignment="center"):
            if titles:
                st.markdown(f"Showing only: **{escape(', '.join(titles))}**")
            page_link("log", "Clear filters", show=st.query_params.get("show"))
    return chosen


def _yes_or_no(name: str, label: str, describe: Callable[[str], str]) -> bool | None:
    if st.query_params.get(name, "yes") not in _YES_OR_NO:
        drop_bad_filter(name, "yes or no")
    return _YES_OR_NO.get(pick_any(label, name, _YES_OR_NO, describe) or "")


def _ending_label(reason: str) -> str:
    return stop_label(None if reason == "running" else reason)
