"""A log's records, whatever file holds them. One that can't be read doesn't stop the rest."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from redraft.tables import Table, TableError
from redraft.tables.choices import SheetChoices
from redraft.tables.formats.json_rows import json_layout, json_values
from redraft.tables.formats.source import Source

Record = Mapping[str, Any]
Numbered = tuple[int, Record | TableError]


class Log(NamedTuple):
    """`table` is for a sheet, whose cells are all text."""

    name: str
    unit: str
    records: Callable[[], Iterator[Numbered]]
    table: Table | None = None


def open_log(
    file: str | Path | bytes, name: str | None, reading: SheetChoices, hints: list[str]
) -> Log:
    source = Source.of(file, name)
    start = source.start(4)
    if start == b"PAR1":
        return Log(source.name, "row", partial(_parquet, source))
    if not start.startswith((b"PK", b"\x1f\x8b")):
        encoding = source.encoding(reading.encoding)
        source.require_text(encoding)
        if layout := json_layout(source, encoding):
            layout = "jsonl" if _has_lines(source, encoding) else layout
            unit = "line" if layout == "jsonl" else "item"
            return Log(source.name, unit, partial(_objects, source, encoding, layout))
    # Columns are chosen later, and only if this turns out to be no other tool's export.
    chosen = [*hints, *filter(None, reading.columns.values())]
    table = replace(reading, columns={}).read(source.content, chosen, name=source.name)
    return Log(table.name, "row", lambda: ((row.number, row.cells) for row in table), table)


def _has_lines(source: Source, encoding: str) -> bool:
    """A log that was cut or rotated can begin with half a line."""
    with source.text(encoding) as stream:
        first = stream.readline(100).strip().lstrip("\ufeff")
    return source.suffix in (".jsonl", ".ndjson") and first not in ("", "{") and first[0] != "["


def _objects(source: Source, encoding: str, layout: str) -> Iterator[Numbered]:
    for number, value in json_values(source, encoding, layout):
        known = isinstance(value, dict | TableError)
        yield number, value if known else TableError("It is not a JSON object.")


def _parquet(source: Source) -> Iterator[Numbered]:
    import pyarrow as pa
    from pyarrow.parquet import ParquetFile

    try:
        with source.open() as stream:
            batches = ParquetFile(stream).iter_batches(200)
            yield from enumerate((row for batch in batches for row in batch.to_pylist()), 1)
    except (pa.ArrowException, OSError) as error:
        raise TableError(f"{source.name} is a damaged Parquet file: {error}") from None
