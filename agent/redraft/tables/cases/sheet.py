"""A sheet's rows as cases."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from redraft.core.errors import RedraftError, check_length
from redraft.core.records import LONGEST_LINE, Case
from redraft.tables.cases.cells import (
    read_attachments,
    read_checks,
    read_tool_results,
    read_turns,
    read_vars,
)
from redraft.tables.cases.duplicates import Duplicates
from redraft.tables.cases.fields import CASE_HINTS, map_columns
from redraft.tables.cases.shapes import promptfoo
from redraft.tables.cases.shapes.multiple_choice import find_options
from redraft.tables.cases.shapes.reshape import reshape
from redraft.tables.cases.suite_file import suite_file
from redraft.tables.choices import AUTOMATIC, SheetChoices
from redraft.tables.errors import (
    MAX_CASES,
    MAX_NAME_CHARACTERS,
    MAX_ROW_CHARACTERS,
    TableError,
    listed,
    quoted,
)
from redraft.tables.formats.json_rows import parse_json
from redraft.tables.grid.header import column_key
from redraft.tables.grid.table import Row, Table

OPTIONAL_TEXTS = ("expected", "context", "instructions", "expected_behaviour", "went_wrong")

_CELL_READERS: dict[str, Callable[[str], Any]] = {
    "turns": read_turns,
    "checks": read_checks,
    "vars": read_vars,
    "attachments": read_attachments,
    "tool_results": read_tool_results,
}
_FORMULA_ERROR = re.compile(r"#(N/A|NAME\?|REF!|VALUE!|DIV/0!|NUM!|NULL!|SPILL!|ERROR!)")
_VISIBLE = re.compile(r"[^\s\u200b-\u200f\u2060\ufeff]")
# What UTF-8 looks like after being read as Windows-1252 and saved again.
_GARBLED = re.compile("\ufffd|Ã[\xa0-\xbc]|â€[™œ“”˜¦]|â‚¬")


def has_text(text: str | None) -> bool:
    return bool(text and _VISIBLE.search(text))


class CaseSheet:
    """A sheet's cases, read one at a time. `notes` is complete once they have all been read.

    The table's cells are plain: see `reshape`. `columns` names the column for a field where its
    name doesn't say. `validate_check` raises a RedraftError for a check that is written wrongly.
    """

    def __init__(
        self,
        table: Table,
        columns: Mapping[str, str | None] | None = None,
        *,
        need_question: bool = True,
        validate_check: Callable[[str], object] | None = None,
    ) -> None:
        self.table = table = replace(table, chosen={**table.chosen, **(columns or {})})
        # An object's fields may be all that a template needs.
        self._need_question = need_question and not table.has_objects
        chosen = {role: name for role, name in table.chosen.items() if role != "choices"}
        self.mapping = map_columns(table, chosen, need_question=self._need_question)
        self._validate_check = validate_check
        rest = [column for column in table.columns if column not in self.mapping.values()]
        self.choices = None
        if "input" in self.mapping:
            self.choices = find_options(table, rest, self.mapping.get("expected"))
        if self.choices:
            rest = [column for column in rest if column not in self.choices.columns]
        if column_key(self.mapping.get("id", "")) == "name" and not table.has_objects:
            rest.append(self.mapping["id"])  # A template may well greet {{name}}.
        self._assertions = [column for column in rest if promptfoo.is_assertion_column(column)]
        self._assertions += ["assert"] if "assert" in rest else []
        self._settings = [column for column in rest if promptfoo.is_setting_column(column)]
        labels = [column for column in rest if promptfoo.is_label_column(column)]
        special = {*self._assertions, *self._settings, *labels}
        self.variables = [column for column in rest if column not in special]
        if long := [name for name in self.variables if len(name) > MAX_NAME_CHARACTERS]:
            raise TableError(
                f"{table.name} has a column, {quoted(long[0])}, whose name is longer than the "
                f"limit of {MAX_NAME_CHARACTERS} characters. Is its header row missing?"
            )
        for column in table.repeated_names.keys() & self.variables:
            table.find(table.repeated_names[column])  # Raises, since {{name}} could mean either.
        self._first_notes = table.notes + (
            [f"These promptfoo columns are left out: {listed(labels)}."] if labels else []
        )
        self.notes = list(self._first_notes)

    def __iter__(self) -> Iterator[Case]:
        if next(iter(self.table), None) is None:
            raise TableError(
                f"{self.table.name} has no cases, only a header: {listed(self.table.columns)}."
            )
        duplicates = Duplicates(self.table.name, self.table.unit)
        garbled, previous, footer = None, 0, None
        for row in self.table:
            alone = len(row.cells) > 1 and sum(bool(text) for text in row.cells.values()) == 1
            set_apart = self.table.unit == "row" and 0 < previous < row.number - 1
            footer = (footer or (row if set_apart else None)) if alone else None
            previous = row.number
            case = self._case(row)
            if garbled is None and (found := _GARBLED.search(case.input)):
                garbled = f"{self.table.where(row)} has {quoted(found[0])} in its question"
            if duplicates.admit(case, row.number):
                yield case
        self.notes = self._first_notes + duplicates.notes()
        if footer:
            self.notes.append(
                f"{self.table.where(footer)} ({quoted(''.join(footer.cells.values()))}) was read "
                "as a case, but stands apart like a footnote. Delete it if it is one."
            )
        if garbled:
            self.notes.append(f"{garbled}, as if it was once saved in the wrong encoding.")

    def _case(self, row: Row) -> Case:
        fields: dict[str, Any] = {}
        column = None
        try:
            for field, column in self.mapping.items():
                if text := row[column]:
                    if field in ("input", "expected") and _FORMULA_ERROR.fullmatch(text):
                        raise TableError(f"It holds the spreadsheet error {text}. Mend the cell.")
                    fields[field] = _CELL_READERS.get(field, str)(row.cells[column])
                    self._validate(fields["checks"] if field == "checks" else [])
            fields["vars"] = {name: row.cells[name] for name in self.variables} | fields.get(
                "vars", {}
            )
            for column in self._settings:
                if row[column]:
                    raise TableError("Redraft has no such setting. Remove the column.")
            assertions = promptfoo.Assertions(row.cells)
            for column in self._assertions:
                checked = len(assertions.checks)
                if column == "assert" and row[column]:
                    assertions.add_objects(parse_json(row[column], "It"))
                elif row[column]:
                    assertions.add_cell(row[column])
                self._validate(assertions.checks[checked:])
            for column in row.cells if self._assertions else ():
                if row[column].startswith("file://"):
                    raise TableError("Redraft doesn't load files named in a cell. Paste the text.")
        except RedraftError as error:
            raise TableError(f"{self.table.where(row, column)}: {error}") from None
        if self._assertions:
            fields["checks"] = fields.get("checks", []) + assertions.checks
            fields.setdefault("expected", assertions.expected)
            behaviours = [fields.get("expected_behaviour"), *assertions.rubrics]
            fields["expected_behaviour"] = "\n".join(filter(None, behaviours)) or None
        self._require_question(row, fields)
        if self.choices and fields["input"]:
            fields |= self.choices.ask(row, fields["input"])
        case = Case(**fields)
        try:
            check_case_size(case)
        except RedraftError as error:
            raise TableError(f"{self.table.where(row)}: {error}") from None
        return case

    def _validate(self, checks: list[str]) -> None:
        if self._validate_check:
            for check in checks:
                self._validate_check(check)

    def _require_question(self, row: Row, fields: dict[str, Any]) -> None:
        if has_text(fields.get("input")):
            return
        fields["input"] = ""
        if self._need_question or not any(map(has_text, fields["vars"].values())):
            raise TableError(
                f"{self.table.where(row, self.mapping.get('input'))}: the question is empty. "
                f"Fill it in, or delete the {self.table.unit}."
            )


def check_case_size(case: Case) -> None:
    check_length("The id", len(case.id), LONGEST_LINE)
    texts = [case.input, *(getattr(case, name) or "" for name in OPTIONAL_TEXTS), *case.checks]
    texts += [
        *case.vars.values(),
        *case.tool_results.values(),
        *(turn.content for turn in case.turns),
    ]
    check_length("The case", sum(map(len, texts)), MAX_ROW_CHARACTERS)


def open_cases(
    file: str | Path | bytes,
    reading: SheetChoices = AUTOMATIC,
    *,
    name: str | None = None,
    need_question: bool = True,
    validate_check: Callable[[str], object] | None = None,
) -> CaseSheet:
    """A file's cases, ready to be read one at a time."""
    if suite := suite_file(file, name):
        table = replace(suite.table, chosen=reading.columns)
    else:
        table = reading.read(file, CASE_HINTS, name=name, max_rows=MAX_CASES)
    return CaseSheet(reshape(table), need_question=need_question, validate_check=validate_check)
