"""A run in progress: its step, the text as it is written, and the rounds so far."""

from dataclasses import replace

import streamlit as st

from parts.shared.progress import show_progress
from parts.shared.run.findings import show_tool_calls
from parts.shared.run.rounds import show_rounds
from parts.shared.text import escape, format_seconds, show_text
from redraft.core.project import Project
from redraft.core.records import now
from redraft.runs.live import LiveRun
from redraft.runs.queries.records import load_run


def show_live(live: LiveRun) -> None:
    """Follow a run of this process, and rerun the page when it ends."""
    with st.container(border=True, key="rd-answer-live"):
        step, stop = st.columns([8, 1])
        with step:
            _show_step(live)
        # Outside the part that is redrawn, so that it stays put and no click is lost to a redraw.
        stop.button("Stop", icon=":material/stop_circle:", on_click=live.cancel, width="stretch")
    _show_rounds_so_far(live)


@st.fragment(run_every=2)
def wait_for_end(project: Project, run_id: str) -> None:
    """Rerun the page when a run that is made elsewhere, such as in an eval, ends."""
    if load_run(project, run_id).stop_reason:
        st.rerun()


@st.fragment(run_every=0.3)
def _show_step(live: LiveRun) -> None:
    if live.done:
        st.rerun()
    progress, answers = live.progress, live.run.answers
    with st.container(horizontal=True):
        st.markdown(f"**:shimmer[{escape(progress.step or 'Starting')}…]**", width="stretch")
        waited = round((now() - live.run.started_at).total_seconds())
        st.caption(format_seconds(waited) if waited >= 10 else f"{waited} s", width="content")
    if progress.note:
        show_progress(replace(progress, step=""))
    if text := live.partial or (answers[-1].answer if answers else ""):
        show_text(text)
    calls = (call for call in list(live.run.calls) if call.round == len(live.run.rounds))
    show_tool_calls(live.run.case, calls, "step")


@st.fragment(run_every=1)
def _show_rounds_so_far(live: LiveRun) -> None:
    # A copy, as the run's own thread adds to the list while this one draws it.
    run = live.run.model_copy(update={"rounds": list(live.run.rounds)})
    if len(run.answers) > 1 or any(each.critique for each in run.answers):
        st.subheader("So far", anchor=False)
        show_rounds(run, "live")
