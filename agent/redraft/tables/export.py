"""Cases as a file that reads back as the same cases."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from redraft.records import Case
from redraft.tables.cases import OPTIONAL_TEXTS, CaseSheet
from redraft.tables.cells import checks_cell, turns_cell
from redraft.tables.errors import MAX_CELLS, MAX_COLUMNS, MAX_NAME_CHARACTERS, TableError, quoted
from redraft.tables.fields import VERBATIM, field_for
from redraft.tables.header import column_key
from redraft.tables.options import could_hold_options
from redraft.tables.shapes import shapes_a_sheet
from redraft.tables.table import Row, Table
from redraft.tables.unpacking import is_packed
from redraft.tables.write import (
    XLSX_CELL_CHARACTERS,
    XLSX_TYPE,
    fits_xlsx_cell,
    write_csv,
    write_xlsx,
)

FORMATS = {
    "xlsx": XLSX_TYPE,
    "csv": "text/csv",
    "tsv": "text/tab-separated-values",
    "json": "application/json",
    "jsonl": "application/x-ndjson",
}
_ORDER = ("id", "input", "expected", "context", "instructions", "turns", "checks",
          "expected_behaviour", "went_wrong", "vars")  # fmt: skip


def write_cases(cases: Sequence[Case], format: str) -> bytes:
    if format not in FORMATS:
        raise TableError(f"There is no format {quoted(format)}. Use {', '.join(FORMATS)}.")
    question = VERBATIM if any(is_packed(case.input) for case in cases) else "input"
    if format in ("json", "jsonl"):
        records = [case_record(case, question) for case in cases]
        if format == "json":
            return json.dumps(records, indent=2, ensure_ascii=False).encode()
        return "".join(json.dumps(each, ensure_ascii=False) + "\n" for each in records).encode()
    columns, rows = _file_grid(cases)
    columns = [question if name == "input" else name for name in columns]
    rows = [dict(zip(columns, row.values(), strict=True)) for row in rows]
    if format != "xlsx":
        return write_csv(columns, rows, separator="," if format == "csv" else "\t")
    if case := too_long_for_xlsx(cases):
        raise TableError(
            f"The case {quoted(case.id)} has a text longer than the {XLSX_CELL_CHARACTERS:,} "
            "characters that an xlsx cell holds. Export CSV or JSON instead."
        )
    return write_xlsx(columns, rows, sheet="Cases")


def too_long_for_xlsx(cases: Sequence[Case]) -> Case | None:
    """The first case that would be cut, if any."""
    rows = zip(cases, _file_grid(cases)[1], strict=True)
    return next((case for case, row in rows if not all(map(fits_xlsx_cell, row.values()))), None)


def case_grid(
    cases: Sequence[Case], always: Iterable[str] = ()
) -> tuple[list[str], list[dict[str, str]]]:
    """Columns and rows of text. A field that no case uses has no column, unless in `always`."""
    return _grid(cases, always, _variable_columns(cases))


def _file_grid(cases: Sequence[Case]) -> tuple[list[str], list[dict[str, str]]]:
    """A file is read by its shape, so no variable may look like an option, a task or an id."""
    variables = _variable_columns(cases)
    if any(shapes_a_sheet(name) or could_hold_options(name) for name in variables):
        variables = []
    return _grid(cases, ["id"] if "name" in map(column_key, variables) else [], variables)


def _grid(
    cases: Sequence[Case], always: Iterable[str], variables: list[str]
) -> tuple[list[str], list[dict[str, str]]]:
    rows = [_row(case, spread_vars=bool(variables)) for case in cases]
    used = {"input", *always} | {name for row in rows for name, text in row.items() if text}
    columns = [name for name in _ORDER if name in used] + variables
    return columns, [{name: row.get(name, "") for name in columns} for row in rows]


def grid_cases(
    columns: Sequence[str],
    rows: Iterable[Mapping[str, object]],
    *,
    need_question: bool,
    validate_check: Callable[[str], object] | None = None,
) -> CaseSheet:
    """The reverse of `case_grid`, after someone has edited it. An empty cell may be None."""
    texts = [
        {name: text if isinstance(text := row.get(name), str) else "" for name in columns}
        for row in rows
    ]
    filled = [Row(at, row) for at, row in enumerate(texts, 1) if "".join(row.values()).strip()]
    table = Table("The grid", list(columns), lambda: iter(filled))
    mapping = {field: field if field in columns else None for field in _ORDER} | {"choices": None}
    return CaseSheet(table, mapping, need_question=need_question, validate_check=validate_check)


def _own_id(case: Case) -> str:
    """A hash is left blank, so that it follows the content when someone edits the file."""
    return "" if case.id == case.content_hash else case.id


def case_record(case: Case, question: str = "input") -> dict[str, Any]:
    own = {"id": case.id} if _own_id(case) else {}
    rest = case.model_dump(exclude={"id", "input"}, exclude_defaults=True)
    return own | {question: case.input} | rest


def _row(case: Case, spread_vars: bool) -> dict[str, str]:
    row = {name: getattr(case, name) or "" for name in ("input", *OPTIONAL_TEXTS)}
    row |= {"id": _own_id(case), "turns": turns_cell(case.turns)}
    row["checks"] = checks_cell(case.checks)
    if spread_vars:
        return row | case.vars
    return row | {"vars": json.dumps(case.vars, ensure_ascii=False) if case.vars else ""}


def _variable_columns(cases: Sequence[Case]) -> list[str]:
    """A column for each variable, if all cases have the same ones and their names allow it."""
    names = list(cases[0].vars) if cases else []
    fine = (
        len(names) + len(_ORDER) < min(MAX_COLUMNS, MAX_CELLS / max(len(cases), 1))
        and all(case.vars.keys() == cases[0].vars.keys() for case in cases)
        and all(can_name_a_variable(name) for name in names)
    )
    return names if fine else []


def can_name_a_variable(name: str) -> bool:
    """Whether a column of this name would be read as a variable of the same name."""
    plain = (
        0 < len(name) <= MAX_NAME_CHARACTERS
        and name.isprintable()
        and name == " ".join(name.split())
    )
    special = field_for(name) or column_key(name).startswith("__") or name == "assert"
    return plain and not special
