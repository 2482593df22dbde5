"""The Ask screen once there is a run: earlier turns, the run itself, and the next question."""

from functools import partial
from typing import Any, Literal

import streamlit as st

from parts.shared.actions import action
from parts.shared.attachments import choose_attachments, uploads
from parts.shared.form import Form
from parts.shared.models import show_destinations, show_model_notice
from parts.shared.navigation import page_link, run_link, set_address
from parts.shared.run.live import show_live
from parts.shared.run.view import show_answer, show_question, show_workings
from parts.shared.session import kept
from parts.shared.text import show_error, show_plain, show_text
from redraft.core.project import Project
from redraft.core.records import UNFINISHED, Run
from redraft.runs.conversation import follow_up, start_asking
from redraft.runs.live import LiveRun, find_run
from redraft.runs.queries.records import load_run
from redraft.strategies.template import uses_input

SEND_BUTTON: dict[str, Any] = {"type": "primary", "icon": ":material/send:"}


def current_id(kind: Literal["run", "grid"]) -> str | None:
    """The address outlasts a refresh, and the session outlasts a visit to another screen."""
    if kind in st.query_params or "variant" in st.query_params:
        kept()[f"ask {kind}"] = st.query_params.get(kind)
    elif kept().get(f"ask {kind}"):
        st.query_params[kind] = kept()[f"ask {kind}"]
    return kept().get(f"ask {kind}")


def open_run(live: LiveRun) -> None:
    set_address(run=live.run.run_id)


def start_afresh(kind: Literal["run", "grid"]) -> None:
    kept()[f"ask {kind}"] = None
    set_address(view="side" if kind == "grid" else None)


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
        st.caption("Web tools were off, as this question has a context or files.")
    if run.stop_reason:
        _ask_next(project, run)
    show_model_notice(run.variant)
    show_workings(project, run)
    page_link("compare", "One answer proves little: try prompts on a sheet of questions", new=1)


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
    if run.stop_reason in UNFINISHED:
        again = partial(start_asking, project, run.variant, run.case, run.follows)
        action("Try again", again, on=run.run_id, then=open_run, icon=":material/refresh:")
    if not uses_input(run.variant) or (run.answer is None and not run.case.turns):
        return
    form = Form("follow up", run.run_id)
    row = st.container(horizontal=True, vertical_alignment="bottom", key="rd-send")
    with st.expander("Attach a file to the follow-up", bool(uploads(form)), type="compact"):
        files = choose_attachments(project, form)
    with row:
        question = form.area(
            "Follow-up question",
            placeholder="Ask a follow-up question",
            label_visibility="collapsed",
            height=68,
        )
        follows = run.follows if run.answer is None else run.run_id
        form.action(
            "Follow up",
            lambda: start_asking(project, run.variant, follow_up(run, question, files), follows),
            on=files,
            then=open_run,
            **SEND_BUTTON,
        )
    offline = run.details.get("tools_off") or (files and not run.variant.web_with_context)
    show_destinations(run.variant.model_copy(update={"tools": []}) if offline else run.variant)
