"""Loading cells into DuckDB as text, and giving each column the type that all its cells have."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from redraft.core.settings import REDACTED, secret_forms
from redraft.core.wording import count
from redraft.tables.errors import TableError, quoted
from redraft.tables.typed.numbers import Example, Numbers, StaysText, reading_of

if TYPE_CHECKING:
    import duckdb
    import pyarrow as pa

SAMPLE_ROWS = 5
_TRIED_FIRST, _MOST_SHAPES = 200, 5000
_MISSING = "('-', '–', '—', 'na', 'n/a', '#n/a', 'nan', 'null', 'none', '\\n')"
_PADDING = " \t\r\n\u00a0"
_TIMES = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
_DAYS = {
    "day first": ("%d/%m/%Y", "%d.%m.%Y", "%d-%m-%Y"),
    "month first": ("%m/%d/%Y", "%m-%d-%Y"),
    "named": (
        "%Y/%m/%d", "%d %b %Y", "%d-%b-%Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y", "%b %d %Y",
    ),
}  # fmt: skip
_ISO = r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d.*)?"
_VERSION = r"[-./]\d$|^(\d\.\d+|\d+\.\d)\.\d\d$"
_SUBTOTAL = r"(?i)(sub-?|grand )?totals?( for .*)?:?|.* (sub)?total"


@dataclass(frozen=True)
class TypedTable:
    """`stored` is its name in its file. `notes` say what was assumed or left out."""

    stored: str
    sheet: str
    rows: int
    columns: dict[str, str]
    sample: list[list[str | None]]
    notes: list[str]


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _literal(text: object) -> str:
    return "'" + str(text).replace("'", "''") + "'"


@contextmanager
def loading(file: Path, name: str) -> Iterator["Loader"]:
    """Makes `file`. What it needs meanwhile goes in the same folder, and doesn't stay."""
    import duckdb

    cells = file.with_name("cells.duckdb")
    config: dict[str, Any] = {"memory_limit": "200MB", "threads": 2}
    config |= {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    try:
        with duckdb.connect(cells, config=config) as connection:
            connection.execute(
                "SET TimeZone = 'UTC'; SET enable_progress_bar = false; "
                f"ATTACH {_literal(file)} AS kept "
                "(STORAGE_VERSION 'v1.4.0', BLOCK_SIZE 16384, ROW_GROUP_SIZE 32768)"
            )
            yield Loader(connection)
    except duckdb.OutOfMemoryException:
        raise TableError(
            f"{name} has rows too large to load. Remove its longest columns."
        ) from None
    except (duckdb.IOException, duckdb.TransactionException) as error:
        raise OSError(0, str(error)) from error
    finally:
        cells.unlink(missing_ok=True)


class Loader:
    def __init__(self, connection: "duckdb.DuckDBPyConnection") -> None:
        self._connection = connection
        self._made = 0

    def add_text(
        self,
        names: Sequence[str],
        batches: Iterable["pa.RecordBatch"],
        separator: str | None,
        notes: list[str],
        sheet: str = "",
    ) -> TypedTable:
        """A batch has `row`, the rows' numbers, and then c0, c1 and so on."""
        self._stage(batches, [f"c{at}" for at in range(len(names))])
        columns = [_Column(self._connection, f"c{at}", name) for at, name in enumerate(names)]
        marks = {mark for each in columns if each.numbers for mark in each.numbers.marks}
        values = [each.value(separator, marks) for each in columns]
        notes = notes + [note for each in columns for note in each.notes]
        return self._keep(names, values, sheet, notes + self._subtotals(len(names)))

    def add_typed(self, reader: "pa.RecordBatchReader") -> TypedTable:
        from pyarrow import types

        names = reader.schema.names
        self._connection.register("given", reader)
        listed = ", ".join(f"c{at}" for at in range(len(names)))
        self._connection.execute(f"CREATE OR REPLACE VIEW cells({listed}) AS FROM given")
        values = [
            _without_keys(f"c{at}")
            if types.is_string(kind) or types.is_large_string(kind)
            else f"c{at}"
            for at, kind in enumerate(reader.schema.types)
        ]
        return self._keep(names, values, "", [])

    def _stage(self, batches: Iterable["pa.RecordBatch"], columns: list[str]) -> None:
        run = self._connection.execute
        run(f"CREATE OR REPLACE TABLE cells (row INTEGER, {' VARCHAR, '.join(columns)} VARCHAR)")
        trimmed = ", ".join(f"nullif(trim({each}, '{_PADDING}'), '')" for each in columns)
        run("BEGIN")
        for batch in batches:
            self._connection.register("batch", batch)
            run(f"INSERT INTO cells SELECT row, {trimmed} FROM batch")
        run("COMMIT")

    def _subtotals(self, width: int) -> list[str]:
        """These stay, since a row of data can have such a name."""
        label = f"coalesce({', '.join(f'c{at}' for at in range(min(width, 3)))})"
        [(found, row, text)] = self._connection.execute(
            f"SELECT count(*), min(row), arg_min({label}, row) FROM cells "
            f"WHERE {label} ILIKE '%total%' AND regexp_full_match({label}, ?)",
            [_SUBTOTAL],
        ).fetchall()
        if not found:
            return []
        return [
            f"{count(found, 'row')} may hold totals of other rows, such as row {row:,} "
            f"({quoted(text)}). A sum must leave those out."
        ]

    def _keep(
        self, names: Sequence[str], values: list[str], sheet: str, notes: list[str]
    ) -> TypedTable:
        run, self._made = self._connection.execute, self._made + 1
        table = f"t{self._made}"
        pairs = zip(values, names, strict=True)
        select = ", ".join(f"{value} AS {identifier(name or 'column')}" for value, name in pairs)
        # DuckDB numbers a name that differs from another only in its capitals.
        [(rows,)] = run(f"CREATE TABLE kept.{table} AS SELECT {select} FROM cells").fetchall()
        columns = {row[0]: row[1] for row in run(f"DESCRIBE kept.{table}").fetchall()}
        first = f"SELECT left(COLUMNS(*)::VARCHAR, 200) FROM kept.{table} LIMIT {SAMPLE_ROWS}"
        return TypedTable(
            table, sheet, rows, columns, list(map(list, run(first).fetchall())), notes
        )


def _without_keys(value: str) -> str:
    for key in secret_forms():
        value = f"replace({value}, {_literal(key)}, {_literal(REDACTED)})"
    return value


class _Column:
    """One that could be read in two ways, or that has a cell which doesn't fit, stays text."""

    def __init__(self, connection: "duckdb.DuckDBPyConnection", column: str, name: str) -> None:
        self._connection, self._column, self._name = connection, column, quoted(name)
        self._cell = f"if(length({column}) < 5 AND lower({column}) IN {_MISSING}, NULL, {column})"
        self._cells = f"(SELECT row, {self._cell} AS v FROM cells WHERE v IS NOT NULL)"
        self._first = f"(FROM {self._cells} LIMIT {_TRIED_FIRST})"
        self._sample = [text for (text,) in self._rows(f"SELECT left(v, 500) FROM {self._first}")]
        self.notes: list[str] = []
        self.numbers: Numbers | None = None
        self._is_numeric = sum(map(bool, map(reading_of, self._sample))) * 2 > len(self._sample)
        with self._noting():
            self.numbers = Numbers.of(self._shapes()) if self._is_numeric else None

    def value(self, separator: str | None, marks: set[str]) -> str:
        """The SQL that gives it from the staged text."""
        typed = None
        with self._noting():
            if self.numbers:
                typed = self._number(self.numbers, self.numbers.mark(separator, marks))
            elif self._sample and not self._is_numeric:
                typed = self._boolean() or self._date()
        if typed is None:
            return _without_keys(self._column)
        marked = f"SELECT count(*), min({self._column}) FROM cells WHERE {self._cell} IS NULL"
        [(blanks, mark)] = self._rows(f"{marked} AND {self._column} IS NOT NULL")
        if blanks:
            cells = count(blanks, "cell")
            self.notes.append(
                f"Column {self._name} has {cells} like {quoted(mark)}, read as blank."
            )
        return typed

    @contextmanager
    def _noting(self) -> Iterator[None]:
        try:
            yield
        except StaysText as why:
            self.notes += [f"Column {self._name} is text, as {why}."] if str(why) else []

    def _rows(self, query: str) -> list[tuple[Any, ...]]:
        return self._connection.execute(query).fetchall()

    def _shapes(self) -> dict[str, Example]:
        """Each digit becomes a 1, but for a 0 at the start."""
        found = self._rows(
            "SELECT translate(left(v, 500), '023456789', '111111111'), "
            "regexp_matches(v, '^[^0-9]*0'), min(row), arg_min(v, row) "
            f"FROM {self._cells} GROUP BY 1, 2 ORDER BY 3 LIMIT {_MOST_SHAPES}"
        )
        if len(found) == _MOST_SHAPES:
            raise StaysText("")
        return {
            shape.replace("1", "0", zero_first): Example(row, text)
            for shape, zero_first, row, text in found
        }

    def _number(self, numbers: Numbers, mark: str) -> str:
        kind, text = numbers.kind(mark), self._cell
        if numbers.unit:
            unit = "holds fractions: 50% is 0.5" if numbers.unit == "%" else f"is in {numbers.unit}"
            self.notes.append(f"Column {self._name} {unit}.")
        if not (numbers.is_plain and mark == "."):
            signed = f"translate(lower({text}), '(−–', '---')"
            text = f"replace(regexp_replace({signed}, '[^-0-9e{mark}]', '', 'g'), ',', '.')"
        value = f"TRY_CAST({text} AS {kind})"
        if numbers.unit == "%":
            value = f"TRY_CAST({value} * 0.01 AS {kind})"
        self._require_all(value, "a number")
        return value

    def _boolean(self) -> str | None:
        if not {text.lower() for text in self._sample} <= {"true", "false"}:
            return None
        value = f"CASE lower({self._cell}) WHEN 'true' THEN true WHEN 'false' THEN false END"
        self._require_all(value, "true or false")
        return value

    def _date(self) -> str | None:
        ways = {name: way for name in ("iso", *_DAYS) if (way := self._as_date(name))}
        if not ways:
            return None
        fitting = [way for way in ways.values() if not self._misfit(way)]
        if not fitting:
            self._require_all(next(iter(ways.values())), "a date like the others")
        value, other = fitting[0], fitting[-1]
        differing = f"SELECT {self._column} FROM cells WHERE {value} <> {other} LIMIT 1"
        for (text,) in self._rows(differing) if len(fitting) > 1 else ():
            raise StaysText(f"{quoted(text)} could have the day or the month first")
        timed = f"SELECT 1 FROM cells WHERE {value}::TIME <> TIME '00:00' LIMIT 1"
        return value if self._rows(timed) else f"{value}::DATE"

    def _as_date(self, way: str) -> str | None:
        """SQL for one way of writing dates, if most of the first cells are written so."""
        if sum(any(map(str.isdigit, text)) for text in self._sample) * 2 <= len(self._sample):
            return None
        if way == "iso":
            value = f"if(regexp_full_match({{0}}, '{_ISO.replace('{4}', '{{4}}')}'), "
            value += "TRY_CAST({0} AS TIMESTAMPTZ)::TIMESTAMP, NULL)"
        else:
            # Two digits first, as %Y would read 24 as that year.
            days = [each for day in _DAYS[way] for each in (day.replace("%Y", "%y"), day)]
            formats = [day + time for time in _TIMES for day in days if not day.startswith("%y")]
            value = f"try_strptime({{0}}, {formats})"
            other = "false" if way == "named" else f"regexp_matches({{0}}, '{_VERSION}')"
            value = f"if(year({value}) > 999 AND NOT {other}, {value}, NULL)"
        [(fits,)] = self._rows(f"SELECT count({value.format('v')}) FROM {self._first}")
        return value.format(self._column) if fits * 2 > len(self._sample) else None

    def _misfit(self, value: str) -> Example | None:
        found = self._rows(
            f"SELECT row, {self._column} FROM cells "
            f"WHERE {self._cell} IS NOT NULL AND {value} IS NULL LIMIT 1"
        )
        return Example(*found[0]) if found else None

    def _require_all(self, value: str, kind: str) -> None:
        if misfit := self._misfit(value):
            raise StaysText(f"row {misfit.row:,} has {quoted(misfit.text)}, which is not {kind}")
