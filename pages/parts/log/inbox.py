"""The cards and buttons of the regression inbox."""

from functools import partial
from typing import Literal, NamedTuple

import streamlit as st

from parts.shared.navigation import page_link, run_link
from parts.shared.save_case import save_as_case
from parts.shared.text import count, escape, format_when, shorten, show_plain
from redraft.core.project import Project
from redraft.core.records import Run
from redraft.core.wording import source_label
from redraft.insights.queries.regressions import (
    InboxItem,
    Reason,
    decision_counts,
    dismiss,
    last_saved,
    restore,
)
from redraft.insights.regressions import what_went_wrong
from redraft.library.queries.suites import find_suite


class Badge(NamedTuple):
    title: str
    icon: str
    colour: Literal["orange", "red", "violet"]


REASONS: dict[Reason, Badge] = {
    "thumbs_down": Badge("Thumbs-down", ":material/thumb_down:", "orange"),
    "bad_outcome": Badge("Poor outcome", ":material/sentiment_dissatisfied:", "orange"),
    "failed_scorer": Badge("Failed a scorer", ":material/gavel:", "violet"),
    "error": Badge("Error", ":material/error:", "red"),
}
_OUTCOMES = {"csat": "low satisfaction", "escalated": "escalated", "resolved": "not resolved"}


def show_item(project: Project, item: InboxItem, run: Run) -> None:
    badge = REASONS[item.reason]
    facts = [format_when(item.last_seen), run.variant.name, source_label(run.source)]
    facts += [_OUTCOMES[metric] for metric in item.outcomes]
    facts += [f"went wrong {item.runs:,} times"] if item.runs > 1 else []
    with st.container(border=True, gap="xsmall"):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.badge(badge.title, icon=badge.icon, color=badge.colour)
            st.caption(escape(" · ".join(facts)))
        show_plain(shorten(run.question, 400), style="question")
        if run.answer is not None:
            show_plain(shorten(run.answer, 400), muted=True)
        if account := what_went_wrong(project, run):
            st.markdown(f"**What went wrong:** {escape(shorten(account, 400))}")
        with st.container(horizontal=True, vertical_alignment="center"):
            save_as_case(project, run, "inbox")
            st.button(
                "Dismiss",
                key=f"dismiss-{item.case_hash}",
                on_click=partial(_dismiss, project),
                args=(1, item.case_hash, None),
            )
            st.space("stretch")
            run_link(run.run_id)


def show_dismiss_all(project: Project, reason: Reason | None, total: int) -> None:
    if total > 1:
        label = f"Dismiss all {total:,}"
        st.button(
            label, type="tertiary", on_click=partial(_dismiss, project), args=(total, None, reason)
        )


def show_undo(project: Project) -> None:
    if last := st.session_state.pop("inbox-dismissed", None):
        total, moment = last
        with st.container(horizontal=True, vertical_alignment="center"):
            st.caption(f"Dismissed {count(total, 'question')}.", width="content")
            st.button("Undo", type="tertiary", on_click=partial(restore, project), args=(moment,))


def show_restore(project: Project) -> None:
    if dismissed := decision_counts(project).get("dismissed"):
        label = f"Bring back {count(dismissed, 'dismissed question')}"
        st.button(
            label, icon=":material/undo:", type="tertiary", on_click=partial(restore, project)
        )


def show_next_steps(project: Project) -> None:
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
                page_link("evals", "Run the suite", suite=suite.name)
                page_link("experiments", "Start an experiment", baseline=variant)


def _dismiss(project: Project, total: int, case_hash: str | None, reason: Reason | None) -> None:
    st.session_state["inbox-dismissed"] = (
        total,
        dismiss(project, case_hash=case_hash, reason=reason),
    )
