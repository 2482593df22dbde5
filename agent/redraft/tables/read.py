"""Open any sheet: work out its format, encoding, separator, sheet and header."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Literal, get_args

from redraft.core.decoding import CODE_PAGES
from redraft.core.wording import count
from redraft.tables.errors import (
    MAX_COLUMNS,
    MAX_ROWS,
    ChoiceNeeded,
    TableError,
    check_size,
    listed,
    quoted,
    too_many,
    too_wide,
)
from redraft.tables.formats.delimited import (
    ONE_COLUMN,
    SEPARATORS,
    declared_separator,
    delimited_rows,
)
from redraft.tables.formats.json_rows import json_layout, json_records
from redraft.tables.formats.source import Source
from redraft.tables.grid.header import (
    Header,
    RawRow,
    column_key,
    extent,
    find_header,
    header_at,
    is_blank,
    is_title,
    lettered_names,
    take_sample,
)
from redraft.tables.grid.table import Row, Table

HiddenRows = Literal["skip", "include"]

_OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an old (.xls) or password-protected Excel file",
    b"%PDF-": "a PDF",
    b"\x1f\x8b": "compressed with gzip",
    b"PAR1\x15": "a Parquet file",
    b"{\\rtf": "rich text",
    b"<!doctype html": "a web page",
    b"<html": "a web page",
    b"<?xml": "XML",
}
_BINARY = re.compile(rb"[\x00-\x08\x0e-\x19]")
_YAML_START = re.compile(r"(?:\s++|#.*+|---)*+(?:- )?\w+:\s")
_YAML_TESTS = re.compile(
    r"^[ -]*(vars|assert|tests|prompts|providers|cases): *([\[{].*)?\r?$", re.M
)


def read_table(
    file: str | Path | bytes,
    *,
    name: str | None = None,
    hints: Iterable[str] = (),
    sheet: str | None = None,
    header_row: int | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    hidden_rows: HiddenRows | None = None,
    max_rows: int = MAX_ROWS,
) -> Table:
    """Open CSV, TSV, xlsx, JSON or JSONL, given as a path or as bytes with a `name`.

    `hints` are column names to expect; they find the header under a title and the sheet in a
    workbook. `header_row` counts from 1, and 0 means that there is no header. A workbook with
    hidden rows is read only once `hidden_rows` says what to do with them.
    """
    if hidden_rows not in (None, *get_args(HiddenRows)):
        raise TableError(f'hidden_rows is "skip" or "include", not {hidden_rows!r}.')
    source = Source.of(file, name)
    keys = {column_key(hint) for hint in hints} - {""}
    start = source.start(16)
    for mark, kind in _OTHER_FORMATS.items():
        if start.lower().startswith(mark.lower()):
            raise TableError(f"{source.name} is {kind}. Save it as xlsx or CSV.")
    if start.startswith(b"PK\x03\x04"):
        return _workbook_table(source, keys, sheet, header_row, hidden_rows, max_rows)

    chosen, encoding = encoding, source.encoding(encoding)
    if not chosen and encoding in ("utf-8", *CODE_PAGES):
        _refuse_binary(source)
    source.require_text(encoding)
    if layout := json_layout(source, encoding):
        records = partial(json_records, source, encoding, layout)
        table = records_table(
            source.name, records, "line" if layout == "jsonl" else "item", max_rows
        )
    else:
        _refuse_yaml(source, encoding)
        separator = separator or declared_separator(source, encoding)
        separator = separator or _find_separator(source, encoding, keys, header_row)
        rows = partial(delimited_rows, source, encoding, separator)
        table = _grid_table(source.name, rows, keys, header_row, max_rows, separator)
    if not chosen and encoding in CODE_PAGES:
        table.notes.insert(
            0,
            f"The file was read as {CODE_PAGES[encoding]}. If letters look wrong, choose its "
            "encoding (--encoding), or save it as CSV UTF-8.",
        )
    return table


def _refuse_binary(source: Source) -> None:
    start = source.start(4096)
    if control := _BINARY.search(start):
        line = start.count(b"\n", 0, control.start()) + 1
        raise TableError(
            f"{source.name} is damaged or is not a sheet: line {line} holds the control character "
            f"{control[0][0]:#04x}. Use CSV, TSV, xlsx, JSON or JSONL."
        )


def _refuse_yaml(source: Source, encoding: str) -> None:
    """Each of its lines would pass for a question."""
    with source.text(encoding) as stream:
        text = stream.read(5000)
    if source.suffix in (".yaml", ".yml") or (_YAML_START.match(text) and _YAML_TESTS.search(text)):
        raise TableError(
            f"{source.name} is YAML, which Redraft doesn't read as a sheet. Save promptfoo's tests "
            "as JSON or CSV: their vars and assertions are read from those."
        )


def _header(sample: list[RawRow], keys: set[str], header_row: int | None) -> Header | None:
    if not header_row and "choices" in keys and (names := lettered_names(sample)):
        return header_at([(0, names), *sample], 0, keys)
    if header_row is None:
        return find_header(sample, keys)
    if header_row == 0:
        width = max(extent(cells) for _, cells in sample)
        names = [f"Column {i + 1}" for i in range(width)]
        return replace(header_at([(0, names), *sample], 0, keys), matches=0)
    numbers = [number for number, _ in sample]
    return header_at(sample, numbers.index(header_row), keys) if header_row in numbers else None


def _find_separator(source: Source, encoding: str, keys: set[str], header_row: int | None) -> str:
    """The one that shows most hinted names, and then makes the rows most even."""
    ranks: dict[str, tuple[int, float, bool, int]] = {}
    titles: set[int] = set()
    for separator in (*SEPARATORS, ONE_COLUMN):
        sample, error = take_sample(delimited_rows(source, encoding, separator))
        if error and not sample and "columns" in str(error):
            raise error
        header = _header(sample, keys, header_row) if sample else None
        if header and separator == ONE_COLUMN:
            matches = 0 if header.number in titles else header.matches
            ranks[separator] = matches, 1.0 if matches else 0.3, False, 1
        elif header and len(header.cells) > 1:
            titles |= {
                number for index, (number, _) in enumerate(sample) if is_title(sample, index)
            }
            # With no header, commas in a pasted list of questions are only punctuation.
            fit = header.fit if header_row != 0 or separator == "\t" or header.fit == 1 else 0
            ranks[separator] = header.matches, fit, separator == "\t", len(header.cells)
    return max(ranks, key=ranks.__getitem__, default=",")


def _grid_table(
    name: str,
    raw_rows: Callable[[], Iterator[RawRow]],
    keys: set[str],
    header_row: int | None,
    max_rows: int,
    separator: str | None = None,
) -> Table:
    sample, error = take_sample(raw_rows())
    if error or not sample:
        raise error or TableError(f"{name} is empty.")
    header = _header(sample, keys, header_row)
    if header is None:
        raise TableError(f"{name} has no header in row {header_row}.")
    places, repeated = _name_columns(header.cells)

    kept_at, width = list(places.values()), len(header.cells)

    def read_lists() -> Iterator[RawRow]:
        for seen, (number, cells) in enumerate(raw_rows()):
            if seen > MAX_ROWS + header.number:
                raise too_many(name, MAX_ROWS)
            if number <= header.number or (cells == header.cells and len(places) > 1):
                continue
            if not len(cells) == width == len(kept_at):
                if separator and not is_blank(cells[width:]):
                    mark = SEPARATORS.get(separator, separator)
                    raise TableError(
                        f"{name}, row {number:,} has {extent(cells)} cells, but the header has "
                        f'{width}. If a cell holds a {mark}, put quotes (") around that cell.'
                    )
                cells = [cells[at] if at < len(cells) else "" for at in kept_at]
            if not is_blank(cells):
                yield number, cells

    def read_rows() -> Iterator[Row]:
        for kept, (number, cells) in enumerate(read_lists(), 1):
            check_size(name, kept, len(places), max_rows)
            yield Row(number, dict(zip(places, cells, strict=True)))

    notes = _layout_notes(sample, header, set(places.values()), separator)
    table = Table(name, list(places), read_rows, notes=notes, separator=separator)
    return replace(table, repeated_names=repeated, read_lists=read_lists)


def _name_columns(cells: list[str]) -> tuple[dict[str, int], dict[str, str]]:
    """Each named column's position. A name that is used again gets a number."""
    places: dict[str, int] = {}
    repeated: dict[str, str] = {}
    for index, cell in enumerate(cells):
        if given := " ".join(cell.replace("\ufeff", "").split()):
            column = given
            while column in places:
                column = f"{column} ({index + 1})"
                repeated[column] = given
            places[column] = index
    return places, repeated


def _layout_notes(
    sample: list[RawRow], header: Header, named: set[int], separator: str | None
) -> list[str]:
    notes = []
    if not header.number and header.matches:
        notes.append(
            "There is no header. Each row is a question, its options and the right letter."
        )
    if sample[0][0] < header.number:
        title = quoted(" ".join(sample[0][1]))
        notes.append(f"Row {header.number} is the header. What is above it ({title}) is left out.")
    unnamed = {
        index + 1
        for number, cells in sample
        for index, cell in enumerate(cells[: len(header.cells)] if separator else cells)
        if number > header.number and index not in named and cell.strip()
    }
    if unnamed:
        numbers = ", ".join(map(str, sorted(unnamed)[:10]))
        notes.append(f"Columns with no name in the header are left out: column {numbers}.")
    return notes


def _workbook_table(
    source: Source,
    keys: set[str],
    sheet: str | None,
    header_row: int | None,
    hidden_rows: HiddenRows | None,
    max_rows: int,
) -> Table:
    from redraft.tables.formats.workbook.book import Workbook

    book = Workbook(source)
    notes = []
    if sheet is not None:
        named = [each for each in book.sheets if column_key(each) == column_key(sheet)]
        if not named:
            message = f"{source.name} has no sheet {quoted(sheet)}. It has {listed(book.visible)}."
            raise ChoiceNeeded(message, "sheet", book.visible)
        sheet = sheet if sheet in named else named[0]
    else:
        matches, faults = {}, []
        for each in book.visible:
            sample, error = take_sample(book.rows(each))
            faults += [error] if error else []
            if sample:
                matches[each] = find_header(sample, keys).matches
        if not matches:
            raise faults[0] if faults else TableError(f"{source.name} is empty.")
        likely = [each for each, found in matches.items() if found * 2 >= max(matches.values())]
        if len(likely) > 1:
            raise ChoiceNeeded(
                f"{source.name} has several sheets that could be meant: {listed(likely)}. "
                "Choose one (--sheet), or save it as a file of its own.",
                "sheet",
                likely,
            )
        sheet = likely[0]
        if len(matches) > 1:
            notes.append(f"Sheet {quoted(sheet)} was read, since it has the expected columns.")
    table = _grid_table(source.name, partial(book.rows, sheet), keys, header_row, max_rows)
    table = replace(table, notes=notes + table.notes, sheet=sheet, sheets=book.visible)
    return (
        table if hidden_rows == "include" else _shown(table, book.hidden_rows(sheet), hidden_rows)
    )


def _shown(table: Table, hidden: set[int], choice: HiddenRows | None) -> Table:
    """A filter may be a selection, or only someone's last view of the sheet, so we ask."""
    read_lists = table.read_lists
    assert read_lists
    numbers = [number for number, _ in read_lists() if number in hidden] if hidden else []
    if not numbers:
        return table
    found = f"{table.name} has {count(len(numbers), 'hidden row')}, from row {numbers[0]:,}"
    if choice is None:
        raise ChoiceNeeded(
            f"{found}. Read only the rows that show with --hidden-rows skip, or all of them with "
            "--hidden-rows include.",
            "hidden_rows",
            get_args(HiddenRows),
        )
    return replace(
        table,
        read_rows=lambda: (row for row in table if row.number not in hidden),
        read_lists=lambda: (row for row in read_lists() if row[0] not in hidden),
        notes=[*table.notes, f"{found}. Hidden rows are left out."],
    )


def records_table(
    name: str, records: Callable[[], Iterator[tuple[int, dict[str, str]]]], unit: str, max_rows: int
) -> Table:
    """A table with a column for each key that any of the numbered records has."""
    columns: dict[str, None] = {}
    for seen, (_, record) in enumerate(records(), 1):
        columns |= dict.fromkeys(record)
        if len(columns) > MAX_COLUMNS:
            raise too_wide(name)
        check_size(name, seen, len(columns), max_rows)
    if not columns:
        raise TableError(f"{name} is empty.")
    blanks = dict.fromkeys(columns, "")

    def read_rows() -> Iterator[Row]:
        for number, record in records():
            if not is_blank(list(record.values())):
                yield Row(number, blanks | record)

    return Table(name, list(columns), read_rows, unit)
