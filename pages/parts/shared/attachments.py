"""Attaching files to a question, and showing what was read from each."""

from collections.abc import Sequence

import streamlit as st
from streamlit.typing import UploadedFile

from parts.shared.form import Form
from parts.shared.text import escape, show_error, show_plain
from parts.shared.upload import choose_hidden_rows, reading_choices, reading_controls, show_question
from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.core.records import Attachment
from redraft.runs.attachments.attaching import attach, together
from redraft.tables import ChoiceNeeded
from redraft.tables.choices import SheetChoices
from redraft.tools.attached.contents import Attached, named_tables

_KINDS = {"BIGINT": "number", "DOUBLE": "number", "DECIMAL": "number", "VARCHAR": "text"}
_KINDS |= {"TIMESTAMP": "date and time", "BOOLEAN": "true or false"}
_HELP = "CSV, Excel, Parquet, JSON, PDF, Word, text or Markdown. A table is queried, never pasted."


def uploads(form: Form) -> dict[str, UploadedFile]:
    """They are taken out of the picker, which would forget them once its screen is left."""
    return form.notes.setdefault("uploads", {})


def choose_attachments(project: Project, form: Form) -> list[Attachment]:
    """While one can't be read, the form's actions do nothing."""
    files, key = uploads(form), form.widget_key("picker", None)

    def take() -> None:
        files.update({each.file_id: each for each in st.session_state.get(key) or []})
        form.discard("picker")

    def drop(file_id: str) -> None:
        files.pop(file_id, None)

    st.file_uploader(
        "Files to answer from", accept_multiple_files=True, key=key, on_change=take, help=_HELP
    )
    attachments = []
    for file_id, file in list(files.items()):
        with st.container(border=True, gap="xsmall"):
            with st.container(horizontal=True, vertical_alignment="center"):
                title = st.container()
                st.button(
                    "Remove", f"drop-{file_id}", on_click=drop, args=[file_id], type="tertiary"
                )
            attached = read_upload(project, form, file)
            summary = f" &nbsp; :gray[{attached.summary}]" if attached else ""
            title.markdown(f"**{escape(file.name)}**{summary}")
            attachments += [attached.attachment] if attached else []
    try:
        return together(attachments)
    except RedraftError as error:
        form.refuse(str(error))
        return []


def read_upload(project: Project, form: Form, file: UploadedFile) -> Attached | None:
    """With its preview or its fault, and controls to overrule how a sheet was read."""
    own = form.part(file.file_id)
    given, attached = reading_choices(own), None
    # What was read is kept on disk. A refusal is kept here, or each click would wait for it again.
    fault = form.notes.get(tried := ("refused", file.file_id, repr(given)))
    try:
        with st.spinner(escape(f"Reading {file.name}"), show_time=True):
            attached = (
                None
                if fault
                else attach(project, file.getvalue(), SheetChoices(**given), file.name)
            )
    except RedraftError as error:
        fault = form.notes[tried] = error.with_traceback(None)
    if isinstance(fault, ChoiceNeeded):
        show_question(fault)
    elif fault:
        show_error(fault)
    if isinstance(fault, ChoiceNeeded) or "hidden_rows" in given:
        choose_hidden_rows(own)
    if attached:
        show_preview(attached)
    else:
        form.refuse(f"{file.name} has not been read. Mend that, or remove it.")
    if file.name.lower().endswith((".csv", ".tsv", ".txt", ".xlsx", ".xlsm")):
        reading_controls(own, is_text=".xls" not in file.name.lower())
    return attached


def show_preview(attached: Attached) -> None:
    if attached.notes:
        st.caption(escape("\n".join(attached.notes[:10])))
    with st.expander("Preview", type="compact"):
        _show_start(attached)


def show_attached(files: Sequence[Attached]) -> None:
    for each in files:
        label = f"{escape(each.name)} · {each.summary}"
        with st.expander(label, icon=":material/attach_file:", type="compact"):
            if each.notes:
                st.caption(escape("\n".join(each.notes)))
            _show_start(each)


def _show_start(attached: Attached) -> None:
    for name, _, table in named_tables([attached])[:10]:
        st.caption(escape(f"The table {name}. A model is sent these rows, and queries the rest."))
        kinds = (kind.partition("(")[0] for kind in table.columns.values())
        titles = [
            f"{c} ({_KINDS.get(k, k.lower())})" for c, k in zip(table.columns, kinds, strict=True)
        ]
        st.dataframe([dict(zip(titles, row, strict=True)) for row in table.sample], placeholder="")
    if first := next(filter(None, attached.contents.pages), ""):
        show_plain(first if len(first) < 700 else f"{first[:700]}…", muted=True)
