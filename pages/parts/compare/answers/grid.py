"""The grid of cases by variants. A cell opens its run."""

import html
from collections import Counter
from typing import cast

import streamlit as st

from parts.shared.address import pager, pick_several, pick_view
from parts.shared.navigation import run_link
from parts.shared.run.view import show_run
from parts.shared.text import escape, shorten, show_plain
from redraft.core.project import Project
from redraft.evals.queries.definition import Eval
from redraft.evals.queries.results import GridFilter, GridRun, Outcome, grid_cases, grid_runs
from redraft.runs.queries.records import load_run

PAGE = 10
_MOST_VARIANTS = 5
_FILTERS: dict[GridFilter, str] = {
    "all": "All",
    "failures": "Failures",
    "disagreements": "Disagreements",
    "errors": "Errors",
    "unscored": "Unscored",
}
_BADGES: dict[Outcome, str] = {
    "error": ":orange-badge[:material/error: Error]",
    "failed": ":red-badge[:material/close: Failed]",
    "unscored": ":gray-badge[:material/help: Unscored]",
    "passed": ":green-badge[:material/check: Passed]",
}


def show_grid(project: Project, record: Eval) -> None:
    st.subheader("By case", anchor=False)
    positions = grid_cases(project, record.eval_id)
    counts = {name: len(each) for name, each in positions.items()}
    titles: dict[str, str] = {
        name: f"{title} ({counts[name]:,})" for name, title in _FILTERS.items()
    }
    label = "Click a result to open its run. Disagreements are cases on which the variants differ."
    show = cast(GridFilter, pick_view(label, "cases", titles, label_visibility="visible"))
    variants = record.variants
    if len(variants) > _MOST_VARIANTS:
        first = f"The first {_MOST_VARIANTS}"
        chosen = pick_several("Variants shown", "shown", variants, placeholder=first)
        variants = chosen or variants[:_MOST_VARIANTS]
    if not counts[show]:
        st.caption("There are none.")
        return
    grid = st.container(gap=None)
    offset = pager(counts[show], PAGE)
    cases: dict[str, list[GridRun]] = {}
    for run in grid_runs(project, record.eval_id, positions[show][offset : offset + PAGE]):
        cases.setdefault(run["case_id"], []).append(run)
    with grid:
        heads = st.container(key="rd-wide-heads").columns(len(variants) + 1)
        for column, head in zip(heads, ["Case", *variants], strict=True):
            column.markdown(f"**{escape(head)}**")
        st.space("small")
        for runs in cases.values():
            _show_case(runs, variants)


def _show_case(runs: list[GridRun], variants: list[str]) -> None:
    first = runs[0]
    with st.container(key=f"rd-row-{first['run_id']}"):
        case, *cells = st.columns(len(variants) + 1)
    with case.container(gap="xxsmall"):
        show_plain(shorten(first["question"], 140))
        if first["expected"]:
            show_plain(f"Expected: {shorten(first['expected'], 60)}", muted=True)
    for cell, variant in zip(cells, variants, strict=True):
        with cell.container(gap=None):
            st.html(f'<div class="rd-label rd-narrow">{html.escape(variant)}</div>')
            _show_cell([run for run in runs if run["variant"] == variant])


def _show_cell(repeats: list[GridRun]) -> None:
    if not repeats:
        st.caption("Not run")
        return
    outcomes = Counter(run["outcome"] for run in repeats if not run["values"])
    badges = [
        badge if len(repeats) == 1 else badge.replace("]", f" × {outcomes[outcome]}]")
        for outcome, badge in _BADGES.items()
        if outcomes[outcome]
    ]
    scores = [
        " / ".join(f"{value:g}" for value in run["values"]) for run in repeats if run["values"]
    ]
    badges += [f":blue-badge[Score {shorten(', '.join(scores), 40)}]"] * bool(scores)
    first = repeats[0]
    failed_by = dict.fromkeys(
        name.partition(":")[0] for run in repeats for name in run["failed_by"]
    )
    if any(run["violations"] for run in repeats):
        failed_by = {"breaks a rule": None} | failed_by
    label = " ".join([*badges, escape(shorten(", ".join(failed_by), 40))])
    if st.button(label.strip(), key=f"eval-cell:{first['run_id']}", type="tertiary"):
        st.session_state["eval-open"] = repeats
    text = first["stop_detail"] if first["outcome"] == "error" else first["answer"]
    show_plain(shorten(text, 110), muted=True)


def open_clicked_run(project: Project) -> None:
    if repeats := st.session_state.pop("eval-open", None):
        _show_runs(project, repeats)


@st.dialog("Run", width="large")
def _show_runs(project: Project, repeats: list[GridRun]) -> None:
    at = 0
    if len(repeats) > 1:
        order = list(_BADGES)
        at = st.selectbox(
            "Repeat",
            range(len(repeats)),
            min(range(len(repeats)), key=lambda at: order.index(repeats[at]["outcome"])),
            format_func=lambda at: f"Repeat {repeats[at]['repeat'] + 1}: {repeats[at]['outcome']}",
        )
    run = load_run(project, repeats[at]["run_id"])
    show_run(project, run, key="eval")
    run_link(run.run_id, "Open on its own page")
