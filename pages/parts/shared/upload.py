"""The one way to hand Redraft a sheet. It asks whatever the file leaves open."""

from collections.abc import Iterable
from typing import Any

import streamlit as st

from parts.shared.form import Form
from parts.shared.text import escape, show_error
from redraft.core.decoding import CODE_PAGES
from redraft.tables import ChoiceNeeded, Table, TableError, read_table
from redraft.tables.errors import MAX_ROWS
from redraft.tables.formats.delimited import ONE_COLUMN, SEPARATORS

FILE_TYPES = ["csv", "tsv", "txt", "xlsx", "xlsm", "json", "jsonl", "ndjson"]
_SEPARATOR_NAMES = {**SEPARATORS, ONE_COLUMN: "none: a single column"}
_ENCODINGS = {
    "utf-8": "UTF-8",
    **CODE_PAGES,
    "cp950": "Windows-950 (Traditional Chinese)",
    "cp850": "DOS (Western European)",
}
_HIDDEN_ROWS = {"skip": "Only the rows that show", "include": "All rows, hidden ones too"}
_QUESTIONS = {
    "sheet": "This workbook has several sheets. Which one should be read?",
    "hidden_rows": "Some rows of this sheet are hidden, perhaps by a filter. Should they be read?",
}


def upload_table(
    form: Form, label: str, *, hints: Iterable[str] = (), show_notes: bool = True
) -> Table | None:
    """A file picker. None until there is a file that can be read; faults are shown in place."""
    file = form.file(label, type=FILE_TYPES)
    if file is None:
        return None
    table = open_table(form.part(file.file_id), file.getvalue(), file.name, hints, MAX_ROWS)
    if table and show_notes:
        for note in table.notes:
            st.caption(escape(note))
    return table


def open_table(
    form: Form, data: bytes, name: str, hints: Iterable[str], max_rows: int, **defaults: Any
) -> Table | None:
    """Read a sheet, with controls to overrule what was worked out. `form` is for this content."""
    given = defaults | reading_choices(form)
    table, asked = None, None
    try:
        table = read_table(data, name=name, hints=hints, max_rows=max_rows, **given)
    except ChoiceNeeded as question:
        asked = question
        show_question(question)
    except TableError as error:
        show_error(error)
    if table or (asked and asked.option == "sheet"):
        form.notes["sheets", form.name] = asked.choices if asked else table and table.sheets
    has_hidden_rows = "hidden_rows" in given or bool(asked and asked.option == "hidden_rows")
    if len(sheets := form.notes.get(("sheets", form.name)) or []) > 1:
        placeholder = table.sheet if table else "Choose a sheet"
        form.optional_choice("Sheet", sheets, key="sheet", placeholder=placeholder)
    if has_hidden_rows:
        choose_hidden_rows(form)
    if table is None or table.unit == "row":
        reading_controls(form, is_text=not (sheets or has_hidden_rows))
    return table


def reading_choices(form: Form) -> dict[str, Any]:
    """What the person has chosen in the controls of `open_table`."""
    chosen = {
        each: form.entered(each) for each in ("sheet", "separator", "encoding", "hidden_rows")
    }
    if (row := form.entered("header_row")) is not None and row >= 0 and not row % 1:
        chosen["header_row"] = int(row)
    return {option: value for option, value in chosen.items() if value is not None}


def choose_hidden_rows(form: Form) -> None:
    form.optional_choice(
        "Rows to read",
        _HIDDEN_ROWS,
        widget=st.radio,
        format_func=_HIDDEN_ROWS.__getitem__,
        key="hidden_rows",
        horizontal=True,
    )


def show_question(question: ChoiceNeeded) -> None:
    st.info(_QUESTIONS.get(question.option) or escape(question), icon=":material/help:")


def reading_controls(form: Form, is_text: bool) -> None:
    with st.expander("Not read correctly?", type="compact"), st.container(horizontal=True):
        form.optional_number(
            "Row with the column names",
            key="header_row",
            step=1,
            least=0,
            placeholder="Automatic",
            help="0 if the sheet has no column names.",
        )
        if is_text:
            for option, names in (("separator", _SEPARATOR_NAMES), ("encoding", _ENCODINGS)):
                form.optional_choice(
                    option.title(),
                    names,
                    format_func=names.__getitem__,
                    key=option,
                    placeholder="Automatic",
                )
