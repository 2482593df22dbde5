"""Cases as a file that reads back as the same cases."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from redraft.core.files import replacing
from redraft.core.records import Case
from redraft.core.settings import redactor
from redraft.tables.cases.cells import attachments_cell, checks_cell, turns_cell
from redraft.tables.cases.fields import ATTACHED_FILES, field_for
from redraft.tables.cases.shapes.options import could_hold_options
from redraft.tables.cases.shapes.reshape import shapes_a_sheet
from redraft.tables.cases.shapes.unpacking import is_packed
from redraft.tables.cases.sheet import OPTIONAL_TEXTS, CaseSheet
from redraft.tables.errors import MAX_CELLS, MAX_COLUMNS, MAX_NAME_CHARACTERS, TableError, quoted
from redraft.tables.formats.json_rows import VERBATIM
from redraft.tables.grid.header import column_key
from redraft.tables.grid.table import Row, Table
from redraft.tables.write import (
    XLSX_CELL_CHARACTERS,
    fits_xlsx_cell,
    json_list,
    write_csv,
    write_xlsx,
)

FORMATS = ("xlsx", "csv", "tsv", "json", "jsonl")
_ORDER = ("id", "input", "expected", "context", "instructions", "turns", "checks",
          "expected_behaviour", "went_wrong", "attachments", "tool_results", "vars")  # fmt: skip


@dataclass
class _Survey:
    """What the columns depend on. `shared` names the variables, if every case has the same."""

    cases: int
    packed: bool
    used: set[str]
    shared: list[str]

    @classmethod
    def of(cls, cases: Iterable[Case]) -> "_Survey":
        found = cls(0, False, set(), [])
        for case in cases:
            if not found.cases:
                found.shared = list(case.vars)
            elif case.vars.keys() != set(found.shared):
                found.shared = []
            found.cases += 1
            found.packed = found.packed or is_packed(case.input)
            found.used |= {name for name, text in _row(case, spread_vars=False).items() if text}
        return found

    @property
    def variables(self) -> list[str]:
        """A column for each variable, if all cases have the same ones and their names allow it."""
        fits = len(self.shared) + len(_ORDER) < min(MAX_COLUMNS, MAX_CELLS / max(self.cases, 1))
        return self.shared if fits and all(map(can_name_a_variable, self.shared)) else []

    def columns(self, always: Iterable[str], variables: list[str]) -> list[str]:
        used = {"input", *always} | (self.used - {"vars"} if variables else self.used)
        return [name for name in _ORDER if name in used] + variables


def write_cases(path: Path, read_cases: Callable[[], Iterable[Case]], format: str) -> None:
    """The cases are read twice, to choose the columns and to fill them, and never held together."""
    if format not in FORMATS:
        raise TableError(f"There is no format {quoted(format)}. Use {', '.join(FORMATS)}.")
    survey = _Survey.of(read_cases())
    question = VERBATIM if survey.packed else "input"
    cases = _all_of(read_cases(), survey.cases)
    if format in ("json", "jsonl"):
        records, redact = (case_record(case, question) for case in cases), redactor()
        lines = (json.dumps(each, ensure_ascii=False) + "\n" for each in records)
        with replacing(path) as file:
            for text in json_list(records) if format == "json" else lines:
                file.write(redact(text).encode())
        return
    # A file is read by its shape, so no variable may look like an option, a task or an id.
    variables = survey.variables
    if any(shapes_a_sheet(name) or could_hold_options(name) for name in variables):
        variables = []
    columns = survey.columns(["id"] if "name" in map(column_key, variables) else [], variables)
    header = [{"input": question, "attachments": ATTACHED_FILES}.get(n, n) for n in columns]

    def cells(case: Case) -> list[str]:
        row = _row(case, spread_vars=bool(variables))
        if format == "xlsx" and not all(map(fits_xlsx_cell, row.values())):
            raise TableError(
                f"The case {quoted(case.id)} has a text longer than the {XLSX_CELL_CHARACTERS:,} "
                "characters that an xlsx cell holds. Export CSV or JSON instead."
            )
        return [row.get(name, "") for name in columns]

    if format == "xlsx":
        write_xlsx(path, {"Cases": (header, map(cells, cases))})
    else:
        write_csv(path, header, map(cells, cases), separator="," if format == "csv" else "\t")


def _all_of(cases: Iterable[Case], expected: int) -> Iterator[Case]:
    for case in cases:
        expected -= 1
        yield case
    if expected:
        raise TableError("The suite was changed or deleted while it was being exported.")


def case_grid(
    cases: Sequence[Case], always: Iterable[str] = ()
) -> tuple[list[str], list[dict[str, str]]]:
    """Columns and rows of text. A field that no case uses has no column, unless in `always`."""
    survey = _Survey.of(cases)
    variables = survey.variables
    columns = survey.columns(always, variables)
    rows = (_row(case, spread_vars=bool(variables)) for case in cases)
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
    rest = case.model_dump(exclude={"id", "input", "attachments"}, exclude_defaults=True)
    files = {ATTACHED_FILES: attachments_cell(case.attachments)} if case.attachments else {}
    return own | {question: case.input} | rest | files


def _row(case: Case, spread_vars: bool) -> dict[str, str]:
    row = {name: getattr(case, name) or "" for name in ("input", *OPTIONAL_TEXTS)}
    row |= {"id": _own_id(case), "turns": turns_cell(case.turns)}
    row |= {"checks": checks_cell(case.checks), "attachments": attachments_cell(case.attachments)}
    canned = case.tool_results
    row["tool_results"] = json.dumps(canned, ensure_ascii=False) if canned else ""
    if spread_vars:
        return row | case.vars
    return row | {"vars": json.dumps(case.vars, ensure_ascii=False) if case.vars else ""}


def can_name_a_variable(name: str) -> bool:
    """Whether a column of this name would be read as a variable of the same name."""
    plain = (
        0 < len(name) <= MAX_NAME_CHARACTERS
        and name.isprintable()
        and name == " ".join(name.split())
    )
    special = field_for(name) or column_key(name).startswith("__") or name in ("assert", *_ORDER)
    return plain and not special
