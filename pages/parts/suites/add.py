"""Making a suite from a file, from pasted cells, in a grid or from a document."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path

import streamlit as st

from parts.shared.form import Form
from parts.shared.text import count, escape
from parts.shared.upload import FILE_TYPES, open_table
from parts.suites.editor import open_saved
from parts.suites.from_document import write_cases
from parts.suites.grid import (
    choose_extra_columns,
    edit_cases,
    read_grid,
)
from parts.suites.mapping import UPLOAD_LABEL, show_mapping
from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.core.records import Case, fingerprint
from redraft.jobs.progress import Progress
from redraft.library.queries.suites import SuiteInfo
from redraft.library.suites import add_cases, save_suite
from redraft.tables import column_key, csv_lines, read_table
from redraft.tables.cases.fields import CASE_HINTS
from redraft.tables.errors import MAX_CASES

UPLOAD, PASTE, TYPE = "Upload a file", "Paste from a spreadsheet", "Type in a grid"
DOCUMENT = "Write from a document"
_EXAMPLE = [["What is 12 times 12?", "144"], ["Which is the largest planet?", "Jupiter"]]


def show_add_suite(project: Project, suites: Mapping[str, SuiteInfo]) -> None:
    with st.container(border=True):
        st.subheader("Add a suite", anchor=False)
        ways = {UPLOAD: _upload, PASTE: _paste, TYPE: _type, DOCUMENT: _from_document}
        way = Form("add a suite").switch("How", ways)
        ways[way](project, Form("add a suite", way), suites)


def _upload(project: Project, form: Form, suites: Mapping[str, SuiteInfo]) -> None:
    file = form.file(UPLOAD_LABEL, type=FILE_TYPES)
    if file is None:
        example = b"".join(csv_lines(["Question", "Expected answer"], _EXAMPLE))
        st.download_button(
            "Download an example",
            example,
            "example.csv",
            icon=":material/download:",
            type="tertiary",
        )
        return
    reading = form.part(file.file_id)
    table = open_table(reading, file.getvalue(), file.name, CASE_HINTS, MAX_CASES)
    if table and (mapped := show_mapping(reading, table)):
        _show_save(project, form, Path(file.name).stem, suites, lambda: mapped.sheet)


def _paste(project: Project, form: Form, suites: Mapping[str, SuiteInfo]) -> None:
    label = "Copy cells in your spreadsheet and paste them here. A list of questions works too."
    text = form.area(label, height=160)
    if not text.strip():
        st.button("Read the cells")  # Leaving the box is what sends its text.
        return
    has_names = form.field(st.toggle, "The first row holds column names", _starts_with_names(text))
    reading = form.part(fingerprint(text), has_names)
    defaults = {} if has_names else {"header_row": 0}
    data = text.encode(errors="replace")
    table = open_table(reading, data, "The pasted text", CASE_HINTS, MAX_CASES, **defaults)
    if table and (mapped := show_mapping(reading, table)):
        _show_save(project, form, "", suites, lambda: mapped.sheet)


def _type(project: Project, form: Form, suites: Mapping[str, SuiteInfo]) -> None:
    columns, rows = edit_cases(form, [], choose_extra_columns(form), blank_rows=4)
    asked = any(row["input"] for row in rows)
    _show_save(project, form, "", suites, lambda: read_grid(columns, rows, need_question=asked))


def _from_document(project: Project, form: Form, suites: Mapping[str, SuiteInfo]) -> None:
    if written := write_cases(project, form):
        writing, cases = written
        name = Path(writing.document.name).stem
        _show_save(project, form, name, suites, cases, writing.description)


def _starts_with_names(text: str) -> bool:
    try:
        table = read_table(text.encode(errors="replace"), hints=CASE_HINTS)
    except RedraftError:
        return True
    return any(column_key(column) in map(column_key, CASE_HINTS) for column in table.columns)


def _show_save(
    project: Project,
    form: Form,
    name: str,
    suites: Mapping[str, SuiteInfo],
    cases: Callable[[], Iterable[Case]],
    description: str = "",
) -> None:
    with st.container(horizontal=True):
        name = form.text("Name", name, max_chars=200, width=300).strip()
        typed = form.text("Description (optional)", description).strip()
    adding = False
    if existing := suites.get(name):
        size = count(existing.size, "case")
        adding = form.choice(
            escape(f"{name} already has {size}. Its old versions are kept."),
            [False, True],
            key="adding",
            widget=st.radio,
            format_func=lambda add: "Add these to them" if add else "Replace them with these",
            horizontal=True,
        )
    save = add_cases if adding else save_suite
    # What was only suggested doesn't replace the description of a suite that is added to.
    description = "" if adding and typed == description else typed
    form.action(
        "Save suite",
        lambda: save(project, name, cases(), description or None),
        on=existing and existing.version,
        then=partial(open_saved, existing),
        progress=Progress("Saving"),
        type="primary",
    )
