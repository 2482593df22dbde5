"""A page of the log's runs, their export, and one run."""

import streamlit as st

from parts.shared.address import page_offset, pager
from parts.shared.findings import worked_out
from parts.shared.navigation import (
    PAGES,
    back_link,
    empty_state,
    manual_link,
    page_link,
    scroll_to_top,
    whole_query,
)
from parts.shared.run.bulk import show_bulk_actions
from parts.shared.run.downloads import show_downloads
from parts.shared.run.feedback import outcome_badges, thumb_badge
from parts.shared.run.view import show_run
from parts.shared.text import (
    count,
    escape,
    format_when,
    shorten,
    show_plain,
    show_text,
    stop_badge,
    violation_badge,
)
from redraft.core.project import Project
from redraft.core.wording import source_label
from redraft.render.markdown import visible_text
from redraft.runs.queries.log import Matches, RunSummary, find_runs, summarise_runs
from redraft.runs.queries.records import load_run, load_runs
from redraft.runs.selection import Selection

PAGE_SIZE = 20


def _page(project: Project, wanted: Selection, offset: int) -> Matches:
    return find_runs(project, wanted, limit=PAGE_SIZE, offset=offset)


def show_list(project: Project, wanted: Selection) -> None:
    found = worked_out(project, _page, project, wanted, page_offset(PAGE_SIZE))
    if not found.total:
        empty_state("No runs match", "Try fewer words, or clear a filter.")
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(
            f"**{count(found.total, 'run')}**" + ", newest first" * (not wanted.conversation),
            width="stretch",
        )
        show_downloads(project, wanted, "redraft-log", key="log")
    show_bulk_actions(project, wanted)
    if wanted.conversation:
        _show_thread(project, wanted, found.total)
        return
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
        if find_runs(project, Selection(conversation=run.thread), limit=1).total > 1:
            page_link("log", "Its conversation", conversation=run.thread)
        if run.user_id:
            page_link("log", "This user's runs", user=run.user_id)
        if run.eval_id:
            page_link("compare", "Its eval", eval=run.eval_id, tab="answers")
        if run.source == "ask":
            page_link("ask", "Continue in Ask", run=run_id)
        page_link("settings", "Delete", tab="data", run=run_id)
        st.caption(manual_link("ask#reading-a-run"), width="content")
    show_run(project, run)


def _show_thread(project: Project, wanted: Selection, total: int) -> None:
    """From its first turn on, as it was read."""
    holder, offset = st.container(), pager(total, PAGE_SIZE)
    skipped = max(total - offset - PAGE_SIZE, 0)
    run_ids = find_runs(project, wanted, limit=total - offset - skipped, offset=skipped).run_ids[
        ::-1
    ]
    runs = {run.run_id: run for run in load_runs(project, run_ids, with_calls=False)}
    for row in summarise_runs(project, list(runs)):
        run = runs[row["run_id"]]
        with holder.container(key=f"rd-row-{run.run_id}", gap="xsmall"):
            show_plain(run.question, style="question")
            show_text(run.answer or run.stop_detail)
            with st.container(horizontal=True, vertical_alignment="center"):
                badges = [*_badges(row), *outcome_badges(project, run.run_id)]
                st.markdown(
                    f"{' '.join(badges)} &nbsp; :small[:gray[{escape(_story(row))}]]",
                    width="stretch",
                )
                page_link("log", "Open this run", **whole_query() | {"run": run.run_id})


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
    if row["broke_rule"]:
        badges.append(violation_badge(row["withheld"]))
    if row["steered"]:
        badges.append(":violet-badge[Steered]")
    if row["failed"]:
        badges.append(f":red-badge[Failed {count(row['failed'], 'scorer')}]")
    elif row["passed"] and not (row["unscored"] or row["broke_rule"]):
        badges.append(":green-badge[Passed]")
    if row["unscored"]:
        badges.append(f":gray-badge[{row['unscored']} unscored]")
    if thumb := row["customer_thumb"]:
        badges.append(thumb_badge(thumb, "Customer's thumb"))
    if thumb := row["reviewer_thumb"]:
        badges.append(
            thumb_badge(thumb, "Reviewer's thumb" if row["source"] in ("live", "import") else "")
        )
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
