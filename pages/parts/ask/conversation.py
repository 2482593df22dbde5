"""The Ask screen once there is a run: earlier turns, the run itself, and the next question."""

from typing import Literal

import streamlit as st

from parts.shared.models import show_destinations, show_model_notice
from parts.shared.navigation import page_link, run_link
from parts.shared.run.live import show_live
from parts.shared.run.view import show_answer, show_question, show_workings
from parts.shared.text import show_error, show_plain, show_text
from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.core.records import UNFINISHED, Case, Run, Variant
from redraft.runs.conversation import follow_up, start_asking
from redraft.runs.live import LiveRun, find_run
from redraft.runs.queries.records import load_run
from redraft.strategies.template import uses_input


def current_run_id() -> str | None:
    """The address outlasts a refresh, and the session outlasts a visit to another screen."""
    if "run" in st.query_params or "variant" in st.query_params:
        st.session_state["ask_run"] = st.query_params.get("run")
    elif st.session_state.get("ask_run"):
        st.query_params["run"] = st.session_state["ask_run"]
    return st.session_state.get("ask_run")


def begin(project: Project, variant: Variant, case: Case, follows: str | None = None) -> None:
    """Start a run and go to it. If it is refused, say why and leave what was typed in place."""
    try:
        live = start_asking(project, variant, case, follows)
    except RedraftError as error:
        show_error(error)
    else:
        st.query_params.from_dict({"run": live.run.run_id})
        st.rerun()


def start_afresh() -> None:
    st.session_state.update(ask_run=None, ask_question="")
    st.query_params.clear()


def show_conversation(project: Project, run_id: str) -> None:
    live = find_run(project, run_id)
    if live and live.error:
        show_error(f"This run could not be saved. {live.error}")
    going = live is not None and not live.done
    run = live.run if live and (going or live.error) else load_run(project, run_id)
    _show_earlier_turns(run)
    show_question(run, turns=False)
    if live and going:
        show_live(live)
        return
    show_answer(project, run)
    _show_unfinished_text(run, live)
    if run.details.get("tools_off"):
        st.caption("Web tools were off, as this question has a context.")
    if run.stop_reason:
        _ask_next(project, run)
    show_model_notice(run.variant)
    show_workings(project, run)
    page_link("evals", "One answer proves little: try prompts on a sheet of questions", new=1)


def _show_earlier_turns(run: Run) -> None:
    if not run.case.turns:
        return
    # A long conversation scrolls within its box, so that the new answer stays in sight.
    long = len(run.case.turns) > 2 or sum(len(turn.content) for turn in run.case.turns) > 600
    height: int | Literal["content"] = 240 if long else "content"
    with st.container(border=True, key="rd-earlier", height=height, autoscroll=long):
        for turn in run.case.turns:
            with st.container(gap="xxsmall"):
                st.caption("You asked" if turn.role == "user" else "The answer")
                (show_plain if turn.role == "user" else show_text)(turn.content)
        if run.follows:
            run_link(run.follows, "See how that answer was reached")


def _show_unfinished_text(run: Run, live: LiveRun | None) -> None:
    cut_short = live.partial if live and run.stop_reason in (*UNFINISHED, "budget") else ""
    if cut_short.strip():
        with st.expander("What it was writing when it stopped (not saved)", run.answer is None):
            show_text(cut_short)


def _ask_next(project: Project, run: Run) -> None:
    if run.stop_reason in UNFINISHED and st.button("Try again", icon=":material/refresh:"):
        begin(project, run.variant, run.case, run.follows)
    if not uses_input(run.variant) or (run.answer is None and not run.case.turns):
        return
    with (
        st.form(f"follow-up-{run.run_id}", border=False),
        st.container(horizontal=True, vertical_alignment="bottom"),
    ):
        question = st.text_area(
            "Follow-up question",
            placeholder="Ask a follow-up question",
            label_visibility="collapsed",
            height=68,
        )
        sent = st.form_submit_button("Follow up", icon=":material/send:", type="primary")
    offline = run.details.get("tools_off")
    show_destinations(run.variant.model_copy(update={"tools": []}) if offline else run.variant)
    if sent:
        follows = run.follows if run.answer is None else run.run_id
        begin(project, run.variant, follow_up(run, question), follows)
