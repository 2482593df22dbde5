"""The button that turns any run into a case."""

from functools import partial

import streamlit as st

from parts.shared.navigation import page_link
from parts.shared.text import count, escape, show_error
from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.core.records import Run
from redraft.insights.queries.regressions import last_saved, saved_in
from redraft.insights.regressions import (
    DEFAULT_SUITE,
    case_from_run,
    has_own_system_prompt,
    save_run_as_case,
    what_went_wrong,
)
from redraft.library.queries.suites import list_suites


def save_as_case(project: Project, run: Run, key: str = "") -> None:
    """One button. Its form is filled in from the run, and is built only when it is opened."""
    key = f"save-case-{key}{run.run_id}"
    if message := st.session_state.pop(f"{key}-saved", None):
        st.toast(escape(message), icon=":material/check:")
    popover = st.popover(
        "Save as a case", icon=":material/playlist_add:", key=key, on_change="rerun"
    )
    if popover.open:
        with popover:
            _show_form(project, run, key)


def _show_form(project: Project, run: Run, key: str) -> None:
    if suite := saved_in(project, run.run_id):
        page_link("suites", f"Already in {escape(suite)}. Saving again updates it.", suite=suite)
    usual = (last_saved(project) or [DEFAULT_SUITE])[0]
    names = list(dict.fromkeys([suite or usual, *(each.name for each in list_suites(project))]))
    with st.form(f"{key}-form", border=False, width=460):
        st.text_area(
            "What should a good answer do?",
            run.case.expected_behaviour or "",
            key=f"{key}-behaviour",
            height=80,
            placeholder="Says that refunds end after 30 days, and offers store credit.",
            help="The expected behaviour, which a judge checks when the suite runs. If the case "
            "would have nothing else to test, it becomes: avoid what went wrong.",
        )
        st.text_area(
            "What went wrong?", what_went_wrong(project, run), key=f"{key}-wrong", height=80
        )
        with st.container(horizontal=True):
            st.text_input(
                "Expected answer, if there is one", run.case.expected or "", key=f"{key}-expected"
            )
            st.selectbox("Suite", names, key=f"{key}-suite", accept_new_options=True)
        if run.variant.system.strip():
            st.checkbox(
                "Keep the system prompt as the case's instructions",
                has_own_system_prompt(project, run),
                key=f"{key}-system",
                help="Every variant is then given it. Leave it off to compare system prompts.",
            )
        if error := st.session_state.pop(f"{key}-error", None):
            show_error(error)
        st.form_submit_button(
            "Save case", type="primary", on_click=partial(_save, project), args=(run, key)
        )


def _save(project: Project, run: Run, key: str) -> None:
    state = st.session_state
    expected = state[f"{key}-expected"]
    # A one-line box drops line breaks, so an untouched answer is taken from the run.
    untouched = "".join(expected.split()) == "".join((run.case.expected or "").split())
    try:
        case = case_from_run(
            project,
            run,
            state[f"{key}-behaviour"],
            state[f"{key}-wrong"],
            expected=None if untouched else expected,
            keep_system_prompt=state.get(f"{key}-system", False),
        )
        saved = save_run_as_case(project, run, case, state[f"{key}-suite"] or DEFAULT_SUITE)
    except RedraftError as error:
        state[f"{key}-error"] = str(error)
        return
    state[key] = False
    state[f"{key}-saved"] = f"Saved to {saved.name}, which now has {count(saved.size, 'case')}."
