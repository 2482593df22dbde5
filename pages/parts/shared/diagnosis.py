"""Checking a model, and showing what works."""

import streamlit as st

from parts.shared.progress import show_progress
from parts.shared.session import kept
from parts.shared.text import escape, show_error
from redraft.jobs.background import run_sync
from redraft.jobs.progress import Progress
from redraft.models import ModelChoice
from redraft.models.doctor import Diagnosis, examine

_MARKS = {
    "works": ":green[:material/check_circle:]",
    "limited": ":orange[:material/info:]",
    "fails": ":red[:material/error:]",
}
_KEPT = "diagnosis-on-connecting"


def examined(choice: ModelChoice) -> Diagnosis:
    progress = st.empty()

    def on_status(text: str, fraction: float | None) -> None:
        with progress:
            show_progress(Progress(note=text, fraction=fraction))

    with st.spinner("Calling the model", show_time=True):
        diagnosis = run_sync(examine(choice, on_status))
    progress.empty()
    return diagnosis


def show_diagnosis(diagnosis: Diagnosis) -> None:
    if not diagnosis.answers:
        show_error(diagnosis.sentence)
        return
    with st.container(border=True, gap="xsmall"):
        st.markdown(f"**{escape(diagnosis.sentence)}**")
        for each in diagnosis.findings:
            st.markdown(f"{_MARKS[each.state]} **{each.check}.** {escape(each.text)}")


def keep_diagnosis(diagnosis: Diagnosis | None) -> None:
    """For after the rerun that follows a save."""
    kept()[_KEPT] = diagnosis


def show_kept_diagnosis() -> None:
    if diagnosis := kept().pop(_KEPT, None):
        show_diagnosis(diagnosis)
