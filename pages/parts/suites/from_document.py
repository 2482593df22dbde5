"""Having a model write cases from a document, which a person edits before they are saved."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from parts.shared.actions import action
from parts.shared.attachments import read_upload
from parts.shared.form import Form
from parts.shared.models import model_picker
from parts.shared.progress import show_ending, watch_job
from parts.shared.text import count, escape, show_error
from parts.suites.grid import edit_cases, read_grid
from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.core.records import Case
from redraft.evals.document_cases.writing import MOST_CASES, Writing
from redraft.models.choice import preview
from redraft.runs.attachments.attaching import DOCUMENT_TYPES


def write_cases(project: Project, form: Form) -> tuple[Writing, Callable[[], list[Case]]] | None:
    """Once there are cases: where they came from, and a way to read them as they now stand."""
    if "writing" not in form.notes:
        try:
            _offer_to_write(project, form)
        except RedraftError as error:
            show_error(error)
        return None
    writing, job = form.notes["writing"]
    if not job.done:
        watch_job(project, job.key)
        return None
    if job.state.status != "finished":
        show_ending("The writing", job.state.status, job.state.detail)
    st.markdown(escape(writing.report))
    if writing.undone:
        st.caption(escape("\n".join(job.progress.failures)))
    with st.container(horizontal=True):
        if writing.undone and "grid" not in form.notes:
            label = f"Try {count(len(writing.undone), 'section')} again"
            action(label, lambda: _start(project, form, writing), on=job.key)
        form.discard_button("Start again", also=True)
    if not writing.cases:
        return None
    st.caption(
        "Read them before you save: a model can misread a rule. Double-click a cell to change it. "
        "To remove cases, tick them on the left and press Delete."
    )
    columns, rows = edit_cases(form, writing.cases, [], always=[])
    return writing, lambda: read_grid(columns, rows, need_question=True)


def _offer_to_write(project: Project, form: Form) -> None:
    file = form.file("A policy or manual: PDF, Word, text or Markdown", type=DOCUMENT_TYPES)
    if file is None:
        st.caption("A model writes questions over its sections, each with what a good answer says.")
        return
    if not (document := read_upload(project, form, file)):
        return
    left, right = st.columns(2)
    with left:
        wanted = form.number("How many cases", 20, least=1, most=MOST_CASES)
    with right:
        model = model_picker(form, "The model that writes them", role="utility")
    writing = Writing(document, wanted, preview("utility", model))
    st.markdown(escape(f"{document.summary}. {writing.estimate}"))
    start = partial(_start, project, form, writing)
    form.action("Write cases", start, keep=True, on=document.attachment, type="primary")


def _start(project: Project, form: Form, writing: Writing) -> None:
    form.notes["writing"] = writing, writing.job(project).start()
