"""The regression inbox: the log's questions that went wrong in real use."""

from datetime import datetime
from functools import partial
from typing import Literal, NamedTuple

import streamlit as st

from parts.shared.actions import action
from parts.shared.address import page_offset, pager, pick_group
from parts.shared.form import Form
from parts.shared.navigation import empty_state, page_link, whole_query
from parts.shared.run.bulk import offer_to_save
from parts.shared.save_case import save_as_case
from parts.shared.session import kept
from parts.shared.text import count, escape, format_when, shorten, show_plain
from redraft.core.project import Project
from redraft.core.records import Run
from redraft.core.wording import source_label
from redraft.insights.queries.regressions import (
    Inbox,
    InboxItem,
    Reason,
    decision_counts,
    dismiss,
    inbox_runs,
    last_saved,
    load_inbox,
    restore,
)
from redraft.insights.regressions import MOST_AT_ONCE, what_went_wrong
from redraft.library.queries.suites import find_suite
from redraft.runs.queries.records import load_runs
from redraft.runs.selection import Selection


class Badge(NamedTuple):
    title: str
    icon: str
    colour: Literal["orange", "red", "violet"]


REASONS: dict[Reason, Badge] = {
    "broke_rule": Badge("Broke a rule", ":material/block:", "red"),
    "thumbs_down": Badge("Thumbs-down", ":material/thumb_down:", "orange"),
    "bad_outcome": Badge("Poor outcome", ":material/sentiment_dissatisfied:", "orange"),
    "failed_scorer": Badge("Failed a scorer", ":material/gavel:", "violet"),
    "error": Badge("Error", ":material/error:", "red"),
}
_PAGE_SIZE = 10
_OUTCOMES = {"csat": "low satisfaction", "escalated": "escalated", "resolved": "not resolved"}


def show_inbox(project: Project, wanted: Selection) -> None:
    reason = next((each for each in REASONS if each == st.query_params.get("reason")), None)
    inbox = load_inbox(project, reason, _PAGE_SIZE, page_offset(_PAGE_SIZE), wanted)
    if reason and reason not in inbox.counts:  # Its last item has just been dealt with.
        del st.query_params["reason"]
        st.rerun()
    _show_next_steps(project)
    _show_undo(project)
    if inbox.counts:
        _show_items(project, wanted, reason, inbox)
    else:
        empty_state(
            "Nothing is waiting",
            "A broken rule, a thumbs-down, an error, a failed score or a poor outcome lands here, "
            "from Ask, the command line, live traffic or an import. Runs inside evals don't.",
            page="ask",
            label="Ask a question and rate the answer",
        )
    if dismissed := decision_counts(project).get("dismissed"):
        label = f"Bring back {count(dismissed, 'dismissed question')}"
        action(label, partial(restore, project), icon=":material/undo:", type="tertiary")


def _show_items(project: Project, wanted: Selection, reason: Reason | None, inbox: Inbox) -> None:
    counts = inbox.counts
    total = counts[reason] if reason else sum(counts.values())
    with st.container(horizontal=True, vertical_alignment="center"):
        titles: dict[str, str] = {
            each: f"{badge.title} ({counts[each]:,})"
            for each, badge in REASONS.items()
            if each in counts
        }
        pick_group("Show only", "reason", titles, label_visibility="collapsed")
        st.space("stretch")
        if total > 1:
            saving = st.popover("Save all as cases", key="save-inbox", on_change="rerun")
            if saving.open:
                with saving, st.container(width=560):
                    run_ids = inbox_runs(project, reason, wanted)[:MOST_AT_ONCE]
                    offer_to_save(project, Form("save inbox"), run_ids, total)
            action(
                f"Dismiss all {total:,}",
                partial(dismiss, project, reason=reason, wanted=wanted),
                on=[reason, wanted, inbox.items],
                then=partial(_offer_undo, total),
                type="tertiary",
            )
    items = {item.run_id: item for item in inbox.items}
    for run in load_runs(project, items, with_calls=False):
        _show_item(project, wanted, items[run.run_id], run)
    pager(total, _PAGE_SIZE)


def _show_item(project: Project, wanted: Selection, item: InboxItem, run: Run) -> None:
    badge = REASONS[item.reason]
    facts = [format_when(item.last_seen), run.variant.name, source_label(run.source)]
    facts += [_OUTCOMES[metric] for metric in item.outcomes]
    facts += [f"went wrong {item.runs:,} times"] if item.runs > 1 else []
    with st.container(border=True, gap="xsmall"):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.badge(badge.title, icon=badge.icon, color=badge.colour)
            st.caption(escape(" · ".join(facts)))
        show_plain(shorten(run.question, 400), style="question")
        if run.delivered_round is not None:
            attempt = run.rounds[run.delivered_round].answer
            show_plain(shorten("Withheld: " * bool(run.fallback) + attempt, 400), muted=True)
        if account := what_went_wrong(project, run):
            st.markdown(f"**What went wrong:** {escape(shorten(account, 400))}")
        with st.container(horizontal=True, vertical_alignment="center"):
            save_as_case(project, run, "inbox")
            action(
                "Dismiss",
                partial(dismiss, project, case_hash=item.case_hash, wanted=wanted),
                on=item,
                then=partial(_offer_undo, 1),
            )
            st.space("stretch")
            page_link("log", "Open this run", **whole_query() | {"run": run.run_id})


def _offer_undo(total: int, moment: datetime) -> None:
    kept()["dismissed"] = total, moment


def _show_undo(project: Project) -> None:
    if last := kept().get("dismissed"):
        total, moment = last
        with st.container(horizontal=True, vertical_alignment="center"):
            st.caption(f"Dismissed {count(total, 'question')}.", width="content")
            undo = partial(restore, project, moment)
            action("Undo", undo, on=moment, then=lambda _: kept().pop("dismissed"), type="tertiary")


def _show_next_steps(project: Project) -> None:
    """Once there are saved cases: mend the variant, test it, then try it on live traffic."""
    name, variant = last_saved(project) or ("", "")
    if suite := find_suite(project, name):
        with st.container(border=True, gap="xsmall"):
            st.markdown(
                f"**{escape(suite.name)}** has {count(suite.size, 'case')}. Change the variant, "
                "test it on them, and then try it on real users."
            )
            with st.container(horizontal=True):
                page_link("suites", "See the cases", suite=suite.name)
                page_link("variants", f"Change {escape(shorten(variant, 30))}", variant=variant)
                page_link("compare", "Run the suite", new=1, suite=suite.name)
                page_link("experiments", "Start an experiment", baseline=variant)
