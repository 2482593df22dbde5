"""The button that turns any run into a case."""

from collections.abc import Callable

import streamlit as st

from parts.shared.form import Form
from parts.shared.navigation import page_link
from parts.shared.session import kept
from parts.shared.text import count, escape
from redraft.core.project import Project
from redraft.core.records import Run
from redraft.insights.queries.regressions import last_saved, saved_in
from redraft.insights.regressions import (
    DEFAULT_SUITE,
    case_from_run,
    case_so_far,
    has_own_system_prompt,
    save_run_as_case,
)
from redraft.library.queries.suites import SuiteInfo, list_suites


def save_as_case(project: Project, run: Run, key: str = "") -> None:
    """One button. Its form is filled in from the run, and is built only when it is opened."""
    saves = kept().get("cases saved", 0)
    key = f"save-case-{key}{run.run_id}-{saves}"
    popover = st.popover(
        "Save as a case", icon=":material/playlist_add:", key=key, on_change="rerun"
    )
    if popover.open:
        with popover, st.container(width=460):
            _show_form(project, run, then=lambda _: kept().update({"cases saved": saves + 1}))


def _show_form(project: Project, run: Run, then: Callable[[SuiteInfo], object]) -> None:
    if holder := saved_in(project, run.run_id):
        page_link("suites", f"Already in {escape(holder)}. Saving updates it.", suite=holder)
    usual = (last_saved(project) or [DEFAULT_SUITE])[0]
    names = dict.fromkeys([holder or usual, *(each.name for each in list_suites(project))])
    form, where = Form("case from", run.run_id, saved=True), Form("suite for", run.run_id)
    fields = st.container()
    suite = where.choice("Suite", names, accept_new_options=True) or DEFAULT_SUITE
    so_far = case_so_far(project, run, suite)
    with fields:
        behaviour = form.area(
            "What should a good answer do?",
            so_far.expected_behaviour or "",
            height=80,
            placeholder="Says that refunds end after 30 days, and offers store credit.",
            help="The expected behaviour, which a judge checks when the suite runs. If the case "
            "would have nothing else to test, it becomes: avoid what went wrong.",
        )
        fault = form.area("What went wrong?", so_far.went_wrong or "", height=80)
        expected = form.area("Expected answer, if there is one", so_far.expected or "", height=68)
    keep_system = bool(run.variant.system.strip()) and where.check(
        "Keep the system prompt as the case's instructions",
        has_own_system_prompt(project, run) or so_far.instructions != run.case.instructions,
        help="Every variant is then given it. Leave it off to compare system prompts.",
    )

    def save() -> SuiteInfo:
        case = case_from_run(
            project, run, behaviour, fault,
            expected=expected, keep_system_prompt=keep_system, suite=suite,
        )  # fmt: skip
        return save_run_as_case(project, run, case, suite)

    form.action(
        "Save case",
        save,
        then=then,
        done=lambda saved: f"Saved to {saved.name}, which now has {count(saved.size, 'case')}.",
        type="primary",
    )
