"""Cases in a grid, to read or to edit."""

from collections.abc import Sequence
from typing import Any, Literal

import streamlit as st

from parts.shared.text import escape, show_error
from redraft.core.records import Case
from redraft.scorers.checks import parse_check
from redraft.tables.cases.export import can_name_a_variable, case_grid, grid_cases
from redraft.tables.cases.fields import FIELD_TITLES

FIELD_HELP = {
    "input": "What is asked. A prompt template places it with {{input}}.",
    "expected": "The right answer, for checks and judges. The author never sees it.",
    "id": "Your own name for the case. Left blank, it is made from the content.",
    "context": "A document or facts that the answer should rest on.",
    "instructions": "Added to every variant's system prompt for this case.",
    "turns": 'The conversation so far. Start each turn with "User:" or "Assistant:".',
    "checks": "One on each line, such as max_words:150 or contains:refund.",
    "expected_behaviour": "What a good answer does, in words. A judge checks it.",
    "went_wrong": "A note for people. No model sees it.",
    "vars": "Variables, as a JSON object.",
}


def show_cases(cases: Sequence[Case]) -> None:
    columns, rows = case_grid(cases)
    st.dataframe(
        rows, column_config=_config(columns), hide_index=True, height=_height(len(rows), 6)
    )


def is_edited(key: str) -> bool:
    return any((st.session_state.get(f"{key}:grid") or {}).values())


def edit_cases(
    cases: Sequence[Case], key: str, extra: Sequence[str], *, blank_rows: int = 0
) -> tuple[list[str], list[dict[str, Any]]]:
    """An editable grid's columns and rows, as they now stand. `extra` are columns to add."""
    import pandas as pd

    columns, rows = case_grid(cases, always=["expected", *extra])
    columns += [name for name in extra if name not in columns]
    frame = pd.DataFrame([*rows, *[{}] * blank_rows], columns=columns).fillna("").astype(object)
    edited = st.data_editor(
        frame,
        column_config=_config(columns),
        num_rows="dynamic",
        hide_index=True,
        height=_height(len(frame) + 1, 13),
        placeholder="",
        key=f"{key}:grid",
    )
    return columns, [{str(k): v for k, v in row.items()} for row in edited.to_dict("records")]


def read_grid(columns: list[str], rows: list[dict[str, Any]], *, need_question: bool) -> list[Case]:
    if not any(isinstance(cell, str) and cell.strip() for row in rows for cell in row.values()):
        return []
    return list(grid_cases(columns, rows, need_question=need_question, validate_check=parse_check))


def choose_extra_columns(key: str, *, disabled: bool) -> list[str]:
    """Adding a column redraws the grid, so it is disabled while the grid has unsaved edits."""
    titles = {
        name: title for name, title in FIELD_TITLES.items() if name not in ("input", "expected")
    }
    chosen = st.multiselect(
        "Add columns",
        list(titles),
        format_func=lambda name: titles.get(name, name),
        accept_new_options=True,
        placeholder="Add a column, or name a variable",
        label_visibility="collapsed",
        disabled=disabled,
        key=f"{key}:columns",
    )
    names = [" ".join(name.split()) for name in chosen]
    for name in names:
        if name not in titles and not can_name_a_variable(name):
            show_error(f'"{name}" is read as one of a case\'s own fields. Choose another name.')
    return [name for name in names if name in titles or can_name_a_variable(name)]


def _config(columns: Sequence[str]) -> dict[str, Any]:
    return {
        name: st.column_config.TextColumn(
            FIELD_TITLES.get(name, name),
            help=escape(FIELD_HELP.get(name) or f"A variable: {{{{{name}}}}} in a prompt."),
            width=380 if name == "input" else 100 if name == "id" else 180,
        )
        for name in columns
    }


def _height(rows: int, most: int) -> int | Literal["content"]:
    return "content" if rows <= most else 35 * (most + 1)
