"""Cases in a grid, to read or to edit."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import streamlit as st

from parts.shared.form import Form
from parts.shared.text import escape, show_error
from redraft.core.records import Case, new_id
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
    "attachments": "One on each line. Copy a line to give another case that file.",
    "tool_results": 'What a tool gives without being run, such as {"refund": "Refunded."}.',
    "vars": "Variables, as a JSON object.",
}


def show_cases(cases: Sequence[Case]) -> None:
    columns, rows = case_grid(cases)
    st.dataframe(
        rows, column_config=_config(columns), hide_index=True, height=_height(len(rows), 6)
    )


@dataclass(frozen=True)
class _Grid:
    """`rows` as the grid was drawn, and the `changes` that Streamlit has reported since."""

    key: str
    columns: list[str]
    rows: list[dict[str, Any]]
    changes: Mapping[str, Any] = field(default_factory=dict)

    @property
    def edited_rows(self) -> list[dict[str, Any]]:
        edits, gone = self.changes.get("edited_rows", {}), self.changes.get("deleted_rows", [])
        rows = [row | edits.get(at, {}) for at, row in enumerate(self.rows) if at not in gone]
        rows += self.changes.get("added_rows", [])
        return [{name: row.get(name) or "" for name in self.columns} for row in rows]


def is_edited(form: Form) -> bool:
    return "grid" in form.notes


def edit_cases(
    form: Form,
    cases: Sequence[Case],
    extra: Sequence[str],
    *,
    blank_rows: int = 0,
    always: Sequence[str] = ("expected",),
) -> tuple[list[str], list[dict[str, Any]]]:
    """An editable grid's columns and rows, as they now stand. `extra` are columns to add."""
    import pandas as pd

    grid: _Grid | None = form.notes.get("grid")
    if grid is None:
        columns, rows = case_grid(cases, always=[*always, *extra])
        columns, rows = list(dict.fromkeys([*columns, *extra])), [*rows, *[{}] * blank_rows]
        grid = _Grid(form.widget_key("grid", [columns, rows]), columns, rows)
    elif grid.key not in st.session_state or not set(extra) <= set(grid.columns):
        # A grid that is drawn anew has forgotten its changes, so they go into its rows.
        columns = list(dict.fromkeys([*grid.columns, *extra]))
        grid = form.notes["grid"] = _Grid(f"grid-{new_id()}", columns, grid.edited_rows)
    drawn, turn = grid, form.widget_key("grid", None)

    def keep() -> None:
        if turn == form.widget_key("grid", None):
            form.notes["grid"] = replace(drawn, changes=deepcopy(dict(st.session_state[drawn.key])))

    frame = pd.DataFrame(grid.rows, columns=grid.columns).fillna("").astype(object)
    st.data_editor(
        frame,
        column_config=_config(grid.columns),
        num_rows="dynamic",
        hide_index=True,
        height=_height(len(frame) + 1, 13),
        placeholder="",
        key=grid.key,
        on_change=keep,
    )
    return grid.columns, grid.edited_rows


def read_grid(columns: list[str], rows: list[dict[str, Any]], *, need_question: bool) -> list[Case]:
    if not any(isinstance(cell, str) and cell.strip() for row in rows for cell in row.values()):
        return []
    return list(grid_cases(columns, rows, need_question=need_question, validate_check=parse_check))


def choose_extra_columns(form: Form) -> list[str]:
    titles = {
        name: title for name, title in FIELD_TITLES.items() if name not in ("input", "expected")
    }
    chosen = form.several(
        "Add columns",
        list(titles),
        format_func=lambda name: titles.get(name, name),
        accept_new_options=True,
        placeholder="Add a column, or name a variable",
        label_visibility="collapsed",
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
            width={"input": 380, "expected_behaviour": 280, "id": 100}.get(name, 180),
        )
        for name in columns
    }


def _height(rows: int, most: int) -> int | Literal["content"]:
    return "content" if rows <= most else 35 * (most + 1)
