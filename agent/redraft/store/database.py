"""A thin layer over a DuckDB cursor: typed rows, times in UTC, and fast batch inserts."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from datetime import UTC
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar, get_type_hints

from redraft.store.encoding import encode_row, naive_utc, without_keys
from redraft.store.masking import mask_of, masked_row

if TYPE_CHECKING:
    import duckdb
    import pandas as pd

Parameters = Sequence[Any] | Mapping[str, Any]
Statement = tuple[str, Parameters]
Keeper = Callable[["Database", list[Statement]], AbstractContextManager[None]]
"""Wraps the commit of a transaction, and is given the statements that wrote."""

Kind = TypeVar("Kind")
"""A TypedDict, NamedTuple or dataclass, whose fields are a query's columns."""

_WRITES = re.compile(r"\s*(INSERT|UPDATE|DELETE|MERGE)\b")


class _Table(NamedTuple):
    batch: str
    keep: str
    key: list[str]


class Database:
    """Queries on the open history. JSON columns go in and come out as dicts and lists."""

    def __init__(
        self,
        cursor: "duckdb.DuckDBPyConnection",
        keeper: Keeper | None = None,
        folder: Path | None = None,
    ) -> None:
        """Rows that are added are masked as the project in `folder` asks."""
        self.cursor = cursor
        self._folder = folder
        self.in_transaction = False
        self._keeper = keeper
        self._writes: list[Statement] = []
        self._tables: dict[str, _Table] = {}

    def execute(self, sql: str, parameters: Parameters = ()) -> "duckdb.DuckDBPyConnection":
        if isinstance(parameters, Mapping):
            parameters = {name: naive_utc(value) for name, value in parameters.items()}
        else:
            parameters = [naive_utc(value) for value in parameters]
        result = self.cursor.execute(sql, parameters)
        if self._keeper and self.in_transaction and _WRITES.match(sql):
            self._writes.append((sql, parameters))
        return result

    def select(self, kind: type[Kind], sql: str, parameters: Parameters = ()) -> list[Kind]:
        """The query must give exactly the fields of `kind`, even when it finds nothing."""
        result = self.execute(sql, parameters)
        check_columns(kind, [column[0] for column in result.description])
        return [kind(**row) for row in _decoded(result)]

    def first(self, kind: type[Kind], sql: str, parameters: Parameters = ()) -> Kind | None:
        return next(iter(self.select(kind, sql, parameters)), None)

    def only(self, kind: type[Kind], sql: str, parameters: Parameters = ()) -> Kind:
        """For a query that always gives one row, such as a total."""
        [row] = self.select(kind, sql, parameters)
        return row

    def mapping(self, sql: str, parameters: Parameters = ()) -> dict[Any, Any]:
        """A query of two columns, as the second by the first."""
        rows = (tuple(row.values()) for row in self.dicts(sql, parameters))
        return {row[0]: row[1] for row in rows}

    def dicts(self, sql: str, parameters: Parameters = ()) -> list[dict[str, Any]]:
        """Only for code that takes whatever columns a table has."""
        return _decoded(self.execute(sql, parameters))

    def column(self, sql: str, parameters: Parameters = ()) -> list[Any]:
        return [next(iter(row.values())) for row in self.dicts(sql, parameters)]

    def value(self, sql: str, parameters: Parameters = ()) -> Any:
        return next(iter(self.column(sql, parameters)), None)

    def frame(self, sql: str, parameters: Parameters = ()) -> "pd.DataFrame":
        return self.execute(sql, parameters).df()

    def checkpoint(self) -> None:
        """Move what is in DuckDB's log into the file itself."""
        self.execute("CHECKPOINT")

    @contextmanager
    def atomically(self) -> Iterator[None]:
        if self.in_transaction:
            yield
            return
        self.cursor.begin()
        self.in_transaction = True
        try:
            yield
            keeper = self._keeper if self._writes else None
            with keeper(self, self._writes) if keeper else nullcontext():
                self.cursor.commit()
        except BaseException:
            # A failed commit has rolled back already, and its error is the one worth seeing.
            with suppress(Exception):
                self.cursor.rollback()
            raise
        finally:
            self.in_transaction, self._writes = False, []

    def insert(self, table: str, rows: Iterable[Mapping[str, Any]]) -> None:
        """Add rows to `store.<table>`. A column that a row lacks is NULL."""
        mask = mask_of(self._folder) if self._folder else None
        lines = without_keys([encode_row(row) for row in rows])
        self.insert_encoded(table, [masked_row(table, line, mask) for line in lines])

    def insert_encoded(self, table: str, lines: list[bytes]) -> None:
        """Add rows in one statement, since a row at a time is fifty times slower.

        A table's comment, `keep first: KEY` or `keep last: KEY`, says which row stays when two
        share a key. That gives uniqueness without an index, which would slow each open and close.
        """
        if not lines:
            return
        table = table.removeprefix("store.")
        batch, keep, key = self._describe(table)
        text = b"\n".join(_one_per_key(lines, key, keep) if key else lines).decode()
        same = " AND ".join(f'old."{name}" IS NOT DISTINCT FROM new."{name}"' for name in key)
        unseen = f"ANTI JOIN store.{table} old ON {same}" if keep == "keep first" else ""
        with self.atomically():
            if keep == "keep last":
                self.execute(f"DELETE FROM store.{table} old USING {batch} WHERE {same}", [text])
            self.execute(f"INSERT INTO store.{table} SELECT new.* FROM {batch} {unseen}", [text])

    def _describe(self, table: str) -> _Table:
        if table not in self._tables:
            columns = self.dicts(f"DESCRIBE store.{table}")
            comment = self.value(
                "SELECT comment FROM duckdb_tables() "
                f"WHERE schema_name = 'store' AND table_name = '{table}'"
            )
            keep, _, key = (comment or "").partition(":")
            self._tables[table] = _Table(
                _batch_query({column["column_name"]: column["column_type"] for column in columns}),
                keep,
                [name.strip() for name in key.split(",")] if keep.startswith("keep ") else [],
            )
        return self._tables[table]


def check_columns(kind: type, columns: Sequence[str]) -> None:
    if sorted(columns) != sorted(_fields(kind)):
        raise TypeError(f"{kind.__name__} has {_fields(kind)}, and its query {list(columns)}")


def narrowed(kind: Callable[..., Kind], row: Mapping[str, Any]) -> Kind:
    """A row without the columns that only said where it belongs, such as its key."""
    return kind(**{name: row[name] for name in _fields(kind)})


@cache
def _fields(kind: Callable[..., object]) -> list[str]:
    return list(get_type_hints(kind))


def _decoded(result: "duckdb.DuckDBPyConnection") -> list[dict[str, Any]]:
    columns = [(column[0], str(column[1])) for column in result.description]
    names = [name for name, _ in columns]
    rows = [dict(zip(names, values, strict=True)) for values in result.fetchall()]
    for name, held in columns:
        if held in ("JSON", "TIMESTAMP"):
            for row in rows:
                if (value := row[name]) is not None:
                    row[name] = json.loads(value) if held == "JSON" else value.replace(tzinfo=UTC)
    return rows


def _batch_query(types: dict[str, str]) -> str:
    """Lines of JSON as typed rows. from_json would turn a bad value into NULL; a cast fails."""
    structure = {
        name: kind if kind == "JSON" or kind.endswith(("]", ")")) else "VARCHAR"
        for name, kind in types.items()
    }
    casts = ", ".join(f'CAST(r."{name}" AS {kind}) AS "{name}"' for name, kind in types.items())
    return (
        f"(SELECT {casts} FROM (SELECT from_json(line, '{json.dumps(structure)}') AS r "
        "FROM unnest(string_split(?, chr(10))) t(line))) new"
    )


def _one_per_key(lines: list[bytes], key: list[str], keep: str) -> list[bytes]:
    kept: dict[tuple[Any, ...], bytes] = {}
    for line in lines:
        row = json.loads(line)
        identity = tuple(row.get(name) for name in key)
        if keep == "keep last" or identity not in kept:
            kept[identity] = line
    return list(kept.values())
