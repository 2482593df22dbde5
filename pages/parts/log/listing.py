"""A page of the log's runs, their export, and one run."""

import streamlit as st

from parts.shared.address import page_offset, pager
from parts.shared.navigation import (
    PAGES,
    back_link,
    empty_state,
    manual_link,
    page_link,
    scroll_to_top,
    whole_query,
)
from parts.shared.run.downloads import show_downloads
from parts.shared.run.feedback import thumb_badge
from parts.shared.run.view import show_run
from parts.shared.text import count, escape, format_when, shorten, show_plain, stop_badge
from redraft.core.project import Project
from redraft.core.wording import source_label
from redraft.render.markdown import visible_text
from redraft.runs.queries.log import RunSummary, find_runs, summarise_runs
from redraft.runs.queries.records import load_run
from redraft.runs.selection import Selection

PAGE_SIZE = 20


def show_list(project: Project, wanted: Selection) -> None:
    found = find_runs(project, wanted, limit=PAGE_SIZE, offset=page_offset(PAGE_SIZE))
    if not found.total:
        empty_state("No runs match", "Try fewer words, or clear a filter.")
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(f"**{count(found.total, 'run')}**, newest first", width="stretch")
        show_downloads(project, wanted, "redraft-log", key="log")
    with st.container(gap=None):
        for row in summarise_runs(project, found.run_ids):
            _show_row(row)
    scroll_to_top(pager(found.total, PAGE_SIZE))


def show_one_run(project: Project, run_id: str) -> None:
    scroll_to_top(run_id)
    with st.container(horizontal=True, vertical_alignment="center"):
        back_link("log", "Back to the log", **whole_query() | {"run": None})
        run = load_run(project, run_id)
        st.space("stretch")
        if run.follows:
            page_link("log", "The turn before", run=run.follows)
        if run.eval_id:
            page_link("compare", "Its eval", eval=run.eval_id, tab="answers")
        if run.source == "ask":
            page_link("ask", "Continue in Ask", run=run_id)
        page_link("settings", "Delete", tab="data", run=run_id)
        st.caption(manual_link("ask#reading-a-run"), width="content")
    show_run(project, run)


def _show_row(row: RunSummary) -> None:
    with st.container(gap=None, key=f"rd-row-{row['run_id']}"):
        # The filters travel with the link, so that "Back to the log" can restore them.
        st.page_link(
            PAGES / "log.py",
            label=f"**{escape(shorten(row['question'], 120)) or 'No question'}**",
            query_params=st.query_params.to_dict() | {"run": row["run_id"]},
        )
        if preview := shorten(visible_text(row["answer"] or "") or row["stop_detail"], 260):
            show_plain(preview, style="preview")
        st.markdown(f"{' '.join(_badges(row))} &nbsp; :small[:gray[{escape(_story(row))}]]")


def _badges(row: RunSummary) -> list[str]:
    badges = [stop_badge(row["stop_reason"])]
    if row["steered"]:
        badges.append(":violet-badge[Steered]")
    if row["failed"]:
        badges.append(f":red-badge[Failed {count(row['failed'], 'scorer')}]")
    elif row["passed"] and not row["unscored"]:
        badges.append(":green-badge[Passed]")
    if row["unscored"]:
        badges.append(f":gray-badge[{row['unscored']} unscored]")
    if thumb := row["customer_thumb"]:
        badges.append(thumb_badge(thumb, "Customer's thumb"))
    if thumb := row["reviewer_thumb"]:
        badges.append(thumb_badge(thumb, "Reviewer's thumb" if row["source"] == "live" else ""))
    return badges


def _story(row: RunSummary) -> str:
    first, last = row["first_score"], row["delivered_score"]
    change = f"went from {first} to {last}" if first and first != last else last
    parts = [
        count(row["revisions"], "revision") if row["revisions"] else None,
        f"critic's score {change} out of 5" if last else None,
        shorten(row["variant"], 40),
        source_label(row["source"]),
        format_when(row["started_at"]),
    ]
    return " · ".join(filter(None, parts))
