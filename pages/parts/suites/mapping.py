"""Saying which column of a sheet is which, with a preview of its cases."""

from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import NamedTuple

import streamlit as st

from parts.shared.form import Form
from parts.shared.session import remembered
from parts.shared.text import count, escape, show_error
from parts.shared.upload import reading_choices
from parts.suites.grid import (
    FIELD_HELP,
    show_cases,
)
from redraft.core.errors import RedraftError
from redraft.core.records import Case, fingerprint
from redraft.scorers.checks import parse_check
from redraft.tables import Table
from redraft.tables.cases.fields import FIELD_TITLES, candidates
from redraft.tables.cases.shapes.reshape import reshape
from redraft.tables.cases.sheet import CaseSheet
from redraft.tables.errors import listed

UPLOAD_LABEL = (
    "A sheet with one question in each row. Expected answers and other columns are optional."
)
PREVIEWED = 50
_NO_QUESTION = "(none: my prompts use other columns)"
_MAIN_FIELDS = ("input", "expected", "context")


@dataclass(frozen=True)
class _Preview:
    first: list[Case]
    size: int
    notes: list[str]


class Mapped(NamedTuple):
    """`signature` changes with the content, and with each choice of how it is read."""

    sheet: CaseSheet
    signature: str


def show_mapping(form: Form, table: Table) -> Mapped | None:
    """None until the sheet reads as cases. `form` is the one that `open_table` was given."""
    form = form.part(reading_choices(form))
    try:
        # Finding the shape reads every row.
        table = remembered("sheet's shape", form.name, partial(reshape, table))
    except RedraftError as error:
        show_error(error)
        return None
    mapping = _choose_columns(form, table)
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
    if as_variables := form.entered("no choices", False):
        chosen["choices"] = None
    sheet, signature = None, fingerprint([form.name, chosen])
    try:
        sheet = CaseSheet(table, chosen, need_question=need_question, validate_check=parse_check)
        preview = remembered("sheet's preview", signature, partial(_preview, sheet))
    except RedraftError as error:
        show_error(error)
        return None
    finally:
        if as_variables or (sheet and sheet.choices):
            form.check(
                "This isn't multiple choice",
                key="no choices",
                help="Keep the options as variables, and don't add them to the question.",
            )
    shown = f", of which the first {PREVIEWED} are shown" if preview.size > PREVIEWED else ""
    variables = ", ".join("{{" + column + "}}" for column in sheet.variables[:20])
    usable = f" A prompt can use the other columns: {variables}." if variables else ""
    st.markdown(f"**{count(preview.size, 'case')}**{shown}. {escape(usable)}")
    show_cases(preview.first)
    for note in preview.notes:
        st.caption(f":material/info: {escape(note)}")
    return Mapped(sheet, signature)


def _usual_columns(table: Table, field: str) -> list[str]:
    if column := table.chosen.get(field):
        return [column]
    if found := candidates(table, field):
        return found
    if field == "input" and table.has_objects:
        return [_NO_QUESTION]
    return table.columns[:1] if field == "input" and table.columns[:1] == ["Column 1"] else []


def _choose_columns(form: Form, table: Table) -> dict[str, str | None]:
    def choose(field: str) -> str | None:
        found = _usual_columns(table, field)
        options = [*table.columns, _NO_QUESTION] if field == "input" else table.columns
        return form.optional_choice(
            FIELD_TITLES.get(field, "Variables"),
            options,
            found[0] if len(found) == 1 else None,
            key=field,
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


def _preview(sheet: CaseSheet) -> _Preview:
    with st.spinner("Checking every row", show_time=True):
        cases = iter(sheet)
        first = list(islice(cases, PREVIEWED))
        return _Preview(first, len(first) + sum(1 for _ in cases), sheet.notes)
