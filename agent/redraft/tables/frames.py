"""A DataFrame or a list of dicts as a table, so that it is read just as its file would be."""

import math
from collections.abc import Iterable, Mapping
from datetime import datetime, time
from itertools import islice
from typing import Any

from pydantic import BaseModel

from redraft.tables.errors import MAX_CASES, TableError, check_size, quoted
from redraft.tables.formats.json_rows import record_cells
from redraft.tables.grid.table import Table
from redraft.tables.read import records_table


def frame_records(frame: Any) -> list[dict[str, Any]]:
    """A DataFrame's rows. An index with a name, such as `id`, is a column like any other."""
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index()
    if frame.columns.has_duplicates:
        twice = str(frame.columns[frame.columns.duplicated()][0])
        raise TableError(f"The DataFrame has two columns called {quoted(twice)}. Rename one.")
    # As a float32 is widened, 0.1 becomes 0.10000000149.
    narrow = frame.select_dtypes("float32").columns
    frame = frame.astype(dict.fromkeys(narrow, str)).astype(dict.fromkeys(narrow, float))
    return frame.astype(object).where(frame.notna(), math.nan).to_dict("records")


def table_of(name: str, given: Iterable[object]) -> Table:
    """A text alone is a question."""
    records = []
    for number, each in enumerate(islice(given, MAX_CASES + 1), 1):
        if not isinstance(each, str | Mapping):
            raise TableError(f"{name}, row {number:,} is not a question, a dict or a Case.")
        records.append(_plain({"input": each} if isinstance(each, str) else each))
    check_size(name, len(records), 1, MAX_CASES)
    for column in {key for record in records for key, value in record.items() if _is_nan(value)}:
        _restore_integers(records, column)
    cells = [
        (number, record_cells({k: _cell(v) for k, v in record.items()}, f"{name}, row {number:,}"))
        for number, record in enumerate(records, 1)
    ]
    return records_table(name, lambda: iter(cells), "row", MAX_CASES)


def _restore_integers(records: list[dict[str, Any]], column: str) -> None:
    """One blank makes pandas hold a column of integers as floats, and 144 is not "144.0"."""
    filled = [r for r in records if isinstance(r.get(column), float) and not _is_nan(r[column])]
    if all(record[column].is_integer() for record in filled):
        for record in filled:
            record[column] = int(record[column])


def _is_nan(value: object) -> bool:
    return isinstance(value, float) and math.isnan(value)


def _cell(value: object) -> object:
    """True is written as a sheet would show it, not as JSON does."""
    return None if _is_nan(value) else str(value) if isinstance(value, bool) else value


def _plain(value: Any) -> Any:
    """The value in the types that JSON has."""
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json")
    if isinstance(value, Mapping):
        return {str(key): _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    if hasattr(value, "tolist"):
        return _plain(value.tolist())
    if value is None or isinstance(value, str | int | float):
        return value
    if str(value) in ("<NA>", "NaT"):
        return math.nan
    return str(value.date() if isinstance(value, datetime) and value.time() == time() else value)
