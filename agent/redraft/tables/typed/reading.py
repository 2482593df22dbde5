"""Each table of a file, read as sheets are everywhere, and stored with types."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from redraft.tables import errors
from redraft.tables.choices import SheetChoices
from redraft.tables.errors import MB, TableError, quoted
from redraft.tables.formats.json_rows import cell_text, parse_json
from redraft.tables.formats.source import Source
from redraft.tables.formats.workbook.book import Workbook
from redraft.tables.grid.header import RawRow, take_sample
from redraft.tables.grid.table import Table
from redraft.tables.grid.totals import is_total
from redraft.tables.read import records_table
from redraft.tables.typed.queries import Loader, TypedTable, loading

if TYPE_CHECKING:
    import pyarrow as pa

_CELLS_A_BATCH, _LAST_ROWS = 60_000, 10
_MOST_PARQUET_BYTES = 2_000 * MB


class NoTable(TableError):
    """JSON that has no list of records."""


def store_tables(source: Source, choices: SheetChoices, file: Path) -> list[TypedTable]:
    """One for each sheet that has rows."""
    with loading(file, source.name) as loader:
        made = []
        if source.start(4) == b"PAR1":
            made.append(_add_parquet(loader, source))
        for sheet, table in () if made else _tables(source, choices):
            notes = list(table.notes)
            batches = _batches(table, notes)
            made.append(loader.add_text(table.columns, batches, table.separator, notes, sheet))
    if not (made := [each for each in made if each.rows]):
        raise TableError(f"{source.name} has no rows under its header.")
    return made


def _tables(source: Source, choices: SheetChoices) -> Iterator[tuple[str, Table]]:
    def read(sheet: str | None) -> Table:
        return replace(choices, sheet=sheet).read(source.content, name=source.name)

    if source.start(4) == b"PK\x03\x04" and choices.sheet is None:
        book = Workbook(source)
        several = book.visible if len(book.visible) > 1 else []
        sheets = [name for name in several if any(take_sample(book.rows(name)))]
        if len(sheets) > 1:
            yield from ((name, read(name)) for name in sheets)
            return
    table = read(choices.sheet)
    first = list(islice(table, 2)) if table.unit == "item" else []
    if len(first) == 1 and b"[" not in source.start(64).partition(b"{")[0]:
        yield from _inside(source.name, first[0].cells)
    else:
        yield "", table


def _inside(name: str, cells: dict[str, str]) -> Iterator[tuple[str, Table]]:
    """One JSON object: its lists of records, or the columns as pandas writes them."""
    values: dict[str, Any] = {}
    for key, text in cells.items():
        with suppress(TableError):
            values[key] = parse_json(text, name)
    lists = {
        key: items
        for key, items in values.items()
        if isinstance(items, list) and items and all(isinstance(each, dict) for each in items)
    }
    if len(values) == len(cells) and all(
        isinstance(each, dict) and "".join(each).isdecimal() for each in values.values()
    ):
        index = dict.fromkeys(at for each in values.values() for at in each)
        lists = {"": [{key: each.get(at) for key, each in values.items()} for at in index]}
    if not lists:
        raise NoTable(f"{name} has no list of records.")
    for key, items in lists.items():
        rows = [{k: cell_text(v, name) for k, v in each.items()} for each in items]
        table = records_table(name, lambda rows=rows: enumerate(rows, 1), "item", errors.MAX_ROWS)  # type: ignore[misc]
        if key and (rest := cells.keys() - lists.keys()):
            table.notes.append(
                f"What is outside its lists is left out: {errors.listed(sorted(rest))}."
            )
        yield key if len(lists) > 1 else "", table


def _batches(table: Table, notes: list[str]) -> Iterator["pa.RecordBatch"]:
    """The last rows are held back until it is known that they are no totals or footnotes."""
    import pyarrow as pa

    def batch(rows: list[RawRow]) -> "pa.RecordBatch":
        numbers, cells = zip(*rows, strict=True)
        columns = [pa.array(each, pa.large_string()) for each in zip(*cells, strict=True)]
        names = ["row", *(f"c{at}" for at in range(len(columns)))]
        return pa.record_batch([pa.array(numbers), *columns], names=names)

    lists = table.read_lists or (lambda: ((r.number, list(r.cells.values())) for r in table))
    remaining, size = lists(), max(_CELLS_A_BATCH // len(table.columns), 1)
    held = list(islice(remaining, size + _LAST_ROWS))
    while more := list(islice(remaining, size)):
        yield batch(held[:-_LAST_ROWS])
        held = held[-_LAST_ROWS:] + more
    if table.unit == "row" and len(table.columns) > 1:
        _drop_ending(held, notes)
    if held:
        yield batch(held)


def _drop_ending(rows: list[RawRow], notes: list[str]) -> None:
    def filled(at: int) -> list[str]:
        return [cell for cell in rows[at][1] if cell.strip()]

    end = len(rows)
    for at in reversed(range(max(len(rows) - _LAST_ROWS, 1), len(rows))):
        set_apart = rows[at][0] > rows[at - 1][0] + 1
        lone_text = len(filled(at)) == 1 and bool(rows[at][1][0].strip())
        if is_total(filled(at)[0]) or (lone_text and set_apart):
            end = at
        elif not lone_text:
            break
    for at in range(end, len(rows)):
        what = "a total" if is_total(filled(at)[0]) else "a footnote"
        notes.append(f"Row {rows[at][0]:,} ({quoted(filled(at)[0])}) is {what}, and is left out.")
    del rows[end:]


def _add_parquet(loader: Loader, source: Source) -> TypedTable:
    import duckdb
    import pyarrow as pa

    try:
        with source.open() as stream:
            return loader.add_typed(_parquet(source.name, stream))
    except (pa.ArrowException, OSError, duckdb.ProgrammingError, duckdb.NotSupportedError) as error:
        reason = quoted(str(error), 150)
        raise TableError(f"{source.name} is damaged, or is encrypted Parquet: {reason}") from None


def _parquet(name: str, stream: Any) -> "pa.RecordBatchReader":
    import pyarrow as pa
    from pyarrow import parquet

    file = parquet.ParquetFile(stream, buffer_size=MB)
    facts = file.metadata
    if facts.num_rows > errors.MAX_ROWS:
        raise errors.too_many(name, errors.MAX_ROWS)
    if facts.num_columns > errors.MAX_COLUMNS:
        raise errors.too_wide(name)
    unpacked = sum(facts.row_group(at).total_byte_size for at in range(facts.num_row_groups))
    if unpacked > _MOST_PARQUET_BYTES:
        raise TableError(
            f"{name} unpacks to more than the limit of {_MOST_PARQUET_BYTES // MB:,} MB."
        )
    size = max(_CELLS_A_BATCH // max(facts.num_columns, 1), 1)
    return pa.RecordBatchReader.from_batches(file.schema_arrow, file.iter_batches(size))
