"""Long work on any screen: its progress, and how to carry on when it has left something undone."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from parts.shared.actions import action
from parts.shared.form import Form
from parts.shared.limits import choose_limits
from parts.shared.navigation import page_link
from parts.shared.text import count, escape, show_error
from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.jobs.background import Job, cancel_job, state_of
from redraft.jobs.pacing import Limits
from redraft.jobs.progress import Progress
from redraft.jobs.state import JobState, forget_state

_ENDINGS = {
    "cancelled": "{} was cancelled.",
    "interrupted": "{} was interrupted when Redraft was closed.",
    "stopped": "{} stopped early.",
    "failed": "{} failed.",
}


def show_progress(progress: Progress) -> None:
    with st.container(gap="xsmall"):
        if progress.is_measured:
            st.progress(progress.share, escape(progress.sentence))
        else:
            st.caption(escape(progress.sentence))
        if progress.failures:
            st.caption(escape("\n".join(progress.failures)))


@st.fragment(run_every=1)
def watch_job(project: Project, key: str, cancel: Callable[[], None] | None = None) -> None:
    """Follow a job of any process, and rerun the page when it ends."""
    state = state_of(project, key)
    if state is None or state.status != "running":
        st.rerun()
    with st.container(border=True):
        show_progress(state.progress)
        with st.container(horizontal=True, vertical_alignment="center"):
            pressed = st.button("Cancel", f"cancel-{key}", icon=":material/stop:")
            st.caption("It carries on if you close this tab.")
    if pressed:
        try:
            cancel() if cancel else cancel_job(project, key)
            st.toast("Cancelling")
        except RedraftError as error:
            st.toast(escape(error), duration="long")


def show_ending(what: str, status: str, detail: str) -> None:
    """Why `what`, such as "This eval", did not finish."""
    st.warning(escape(f"{_ENDINGS[status].format(what)} {detail}"), icon=":material/pause:")


def offer_to_resume(
    key: str,
    limits: Limits,
    resume: Callable[[dict[str, Any]], Job],
    *,
    label: str = "Resume",
    stopped: bool = False,
    dismiss: Callable[[], None] | None = None,
) -> None:
    """`resume` makes the job, given the limits as they are then set."""
    form = Form("resume", key)
    at_hand = stopped and limits.max_spend is not None
    with st.expander("Speed and spend cap", at_hand, type="compact"):
        chosen = choose_limits(form, limits)
    with st.container(horizontal=True, vertical_alignment="center"):
        look: dict[str, Any] = {"type": "primary", "icon": ":material/play_arrow:"}
        form.action(label, lambda: resume(chosen).start(), on=limits, **look)
        if dismiss:
            action("Dismiss", dismiss, on=key)
        if stopped:
            page_link("settings", "Keys, models and prices are in Settings")


def show_judging(
    project: Project, key: str, state: JobState, resume: Callable[[dict[str, Any]], Job]
) -> None:
    """A judge's job while it runs, or what it has left undone."""
    if state.status == "running":
        watch_job(project, key)
        return
    progress, finished = state.progress, state.status == "finished"
    with st.container(border=True, gap="xsmall"):
        if finished:
            show_error(f"The judge failed on {count(progress.errors, progress.noun)}.")
        else:
            show_ending("The judging", state.status, state.detail)
        st.caption(escape("\n".join([progress.tally, *progress.failures])))
        offer_to_resume(
            key,
            state.limits,
            resume,
            label=f"Retry {count(progress.errors, progress.noun)}" if finished else "Resume",
            stopped=state.status == "stopped",
            dismiss=lambda: forget_state(project, key),
        )
