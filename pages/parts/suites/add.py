"""Making a suite from a file, from pasted cells or in a grid."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

import streamlit as st

from parts.shared.text import count, escape, show_error
from parts.shared.upload import FILE_TYPES, open_table, reading_choices
from parts.suites.grid import (
    FIELD_HELP,
    choose_extra_columns,
    edit_cases,
    is_edited,
    read_grid,
    show_cases,
)
from parts.suites.view import open_saved
from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.core.records import Case, fingerprint
from redraft.library.queries.suites import SuiteInfo
from redraft.library.suites import add_cases, save_suite
from redraft.scorers.checks import parse_check
from redraft.tables import Table, column_key, csv_lines, read_table
from redraft.tables.cases.fields import CASE_HINTS, FIELD_TITLES, candidates
from redraft.tables.cases.shapes.reshape import reshape
from redraft.tables.cases.sheet import CaseSheet
from redraft.tables.errors import MAX_CASES, listed

UPLOAD, PASTE, TYPE = "Upload a file", "Paste from a spreadsheet", "Type in a grid"
PREVIEWED = 50
_NO_QUESTION = "(none: my prompts use other columns)"
_MAIN_FIELDS = ("input", "expected", "context")
_EXAMPLE = [["What is 12 times 12?", "144"], ["Which is the largest planet?", "Jupiter"]]


@dataclass(frozen=True)
class _Preview:
    first: list[Case]
    size: int
    notes: list[str]


def show_add_suite(project: Project, suites: Mapping[str, SuiteInfo]) -> None:
    with st.container(border=True):
        st.subheader("Add a suite", anchor=False)
        way = st.segmented_control(
            "How",
            [UPLOAD, PASTE, TYPE],
            default=UPLOAD,
            required=True,
            label_visibility="collapsed",
        )
        {
            UPLOAD: partial(_upload, project),
            PASTE: partial(_paste, project),
            TYPE: partial(_type, project),
        }[way or UPLOAD](suites)


def _upload(project: Project, suites: Mapping[str, SuiteInfo]) -> None:
    file = st.file_uploader(
        "A sheet with one question in each row. Expected answers and other columns are optional.",
        type=FILE_TYPES,
        key="suite-file",
    )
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
    key = f"suite-file:{file.file_id}"
    if table := open_table(file.getvalue(), file.name, key, CASE_HINTS, MAX_CASES):
        _show_sheet(project, table, key, Path(file.name).stem, suites)


def _paste(project: Project, suites: Mapping[str, SuiteInfo]) -> None:
    text = st.text_area(
        "Copy cells in your spreadsheet and paste them here. A list of questions works too.",
        height=160,
        key="suite-pasted",
    )
    if not text.strip():
        st.button("Read the cells")  # Leaving the box is what sends its text.
        return
    has_names = st.toggle("The first row holds column names", _starts_with_names(text))
    key = f"suite-pasted:{fingerprint(text)}:{has_names}"
    defaults = {} if has_names else {"header_row": 0}
    data = text.encode(errors="replace")
    if table := open_table(data, "The pasted text", key, CASE_HINTS, MAX_CASES, **defaults):
        _show_sheet(project, table, key, "", suites)


def _type(project: Project, suites: Mapping[str, SuiteInfo]) -> None:
    key = "suite-typed"
    extra = choose_extra_columns(key, disabled=is_edited(key))
    columns, rows = edit_cases([], key, extra, blank_rows=4)
    asked = any(row["input"] for row in rows)
    _show_save(project, key, "", suites, lambda: read_grid(columns, rows, need_question=asked))


def _starts_with_names(text: str) -> bool:
    try:
        table = read_table(text.encode(errors="replace"), hints=CASE_HINTS)
    except RedraftError:
        return True
    return any(column_key(column) in map(column_key, CASE_HINTS) for column in table.columns)


def _show_sheet(
    project: Project, table: Table, key: str, name: str, suites: Mapping[str, SuiteInfo]
) -> None:
    if sheet := show_mapping(table, key):
        _show_save(project, key, name, suites, lambda: sheet)


def show_mapping(table: Table, key: str) -> CaseSheet | None:
    """The choice of columns and a preview. None until the sheet reads as cases.

    `key` is the one that `open_table` was given, and so changes with the content.
    """
    key = f"{key}:{fingerprint(reading_choices(key))}"
    try:
        table = _reshaped(table, key)
    except RedraftError as error:
        show_error(error)
        return None
    mapping = _choose_columns(table, key)
    if mapping["input"] is None:
        st.info(
            escape(f"Which column holds the questions? This sheet has {listed(table.columns)}."),
            icon=":material/help:",
        )
        return None
    for field, column in mapping.items():
        tied = [each for each in candidates(table, field) if each not in mapping.values()]
        if column is None and len(tied) > 1:
            title = FIELD_TITLES[field].lower()
            text = (
                f"Which column holds the {title}? Until you choose, {listed(tied)} are variables."
            )
            st.info(escape(text), icon=":material/help:")
    need_question = mapping["input"] != _NO_QUESTION
    chosen = {
        field: None if column == _NO_QUESTION else column for field, column in mapping.items()
    }
    if as_variables := st.session_state.get(f"{key}:no-choices", False):
        chosen["choices"] = None
    sheet = None
    try:
        sheet = CaseSheet(table, chosen, need_question=need_question, validate_check=parse_check)
        preview = _preview(sheet, fingerprint([key, chosen]))
    except RedraftError as error:
        show_error(error)
        return None
    finally:
        if as_variables or (sheet and sheet.choices):
            st.checkbox(
                "This isn't multiple choice",
                key=f"{key}:no-choices",
                help="Keep the options as variables, and don't add them to the question.",
            )
    shown = f", of which the first {PREVIEWED} are shown" if preview.size > PREVIEWED else ""
    variables = ", ".join("{{" + column + "}}" for column in sheet.variables[:20])
    usable = f" A prompt can use the other columns: {variables}." if variables else ""
    st.markdown(f"**{count(preview.size, 'case')}**{shown}. {escape(usable)}")
    show_cases(preview.first)
    for note in preview.notes:
        st.caption(f":material/info: {escape(note)}")
    return sheet


def _reshaped(table: Table, key: str) -> Table:
    """Finding the shape reads every row, so the result is kept."""
    kept = st.session_state.get("suite-shape")
    if kept is None or kept[0] != key:
        kept = st.session_state["suite-shape"] = key, reshape(table)
    return kept[1]


def _usual_columns(table: Table, field: str) -> list[str]:
    if column := table.chosen.get(field):
        return [column]
    if found := candidates(table, field):
        return found
    if field == "input" and table.has_objects:
        return [_NO_QUESTION]
    return table.columns[:1] if field == "input" and table.columns[:1] == ["Column 1"] else []


def _choose_columns(table: Table, key: str) -> dict[str, str | None]:
    def choose(field: str) -> str | None:
        found = _usual_columns(table, field)
        options = [*table.columns, _NO_QUESTION] if field == "input" else table.columns
        state = f"{key}:{field}"
        if state not in st.session_state:
            st.session_state[state] = found[0] if len(found) == 1 else None
        return st.selectbox(
            FIELD_TITLES.get(field, "Variables"),
            options,
            None,
            key=state,
            placeholder="Choose a column" if field == "input" or found else "None",
            help=escape(FIELD_HELP[field]),
        )

    main = {}
    for field, column in zip(_MAIN_FIELDS, st.columns(3), strict=True):
        with column:
            main[field] = choose(field)
    with st.expander("More kinds of column", type="compact"), st.container(horizontal=True):
        rest = {}
        for field in FIELD_TITLES:
            if field not in main:
                with st.container(width=260):
                    rest[field] = choose(field)
    return main | rest


def _preview(sheet: CaseSheet, signature: str) -> _Preview:
    """Every row is checked, which takes seconds for a large sheet, so the result is kept."""
    kept = st.session_state.get("suite-preview")
    if kept is None or kept[0] != signature:
        with st.spinner("Checking every row", show_time=True):
            cases = iter(sheet)
            first = list(islice(cases, PREVIEWED))
            size = len(first) + sum(1 for _ in cases)
        kept = st.session_state["suite-preview"] = signature, _Preview(first, size, sheet.notes)
    return kept[1]


def _show_save(
    project: Project,
    key: str,
    name: str,
    suites: Mapping[str, SuiteInfo],
    cases: Callable[[], Iterable[Case]],
) -> None:
    with st.container(horizontal=True):
        name = st.text_input("Name", name, key=f"{key}:name", max_chars=200, width=300).strip()
        description = st.text_input("Description (optional)", key=f"{key}:description").strip()
    adding = False
    if existing := suites.get(name):
        adding = st.radio(
            escape(
                f"{name} already has {count(existing.size, 'case')}. Its old versions are kept."
            ),
            [False, True],
            format_func=lambda add: "Add these to them" if add else "Replace them with these",
            horizontal=True,
        )
    if st.button("Save suite", type="primary"):
        try:
            with st.spinner("Saving", show_time=True):
                save = partial(add_cases, project) if adding else partial(save_suite, project)
                saved = save(name, cases(), description or None)
        except RedraftError as error:
            show_error(error)
        else:
            open_saved(saved, existing)
