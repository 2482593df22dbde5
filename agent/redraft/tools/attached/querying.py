"""The tools that query attached tables, and chart what a query gives. Only SQL is run."""

import asyncio
import math
import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any

from pydantic import Field, field_validator

from redraft.core.details import ChartChoices, ChartKind, QueryRows
from redraft.core.wording import count, shorten
from redraft.tables.errors import listed, quoted
from redraft.tables.sandbox.process import run_select
from redraft.tables.sandbox.result import QueryResult
from redraft.tools.attached.contents import NamedTable, Shelf
from redraft.tools.tool import Arguments, Tool, ToolError, ToolResult

QUERY, CHART = "query_table", "chart"
WRITE_SQL = "First, write one DuckDB query whose result answers the question. Reply in JSON."
KEPT_ROWS, MOST_POINTS, MOST_SERIES = 200, 2000, 12
_KEPT_BYTES, _LONGEST_CELL = 500_000, 500
_SHOWN_ROWS, _SHOWN_CHARACTERS = 50, 5000
# A query has a limit of its own. This allows for the wait for its turn, in an eval.
_PATIENCE_SECONDS = 600


class Query(Arguments):
    sql: str = Field(min_length=1, description="One SELECT, in DuckDB's SQL.")


class ShortQuery(Arguments):
    sql: str = Field(json_schema_extra={"maxLength": 1000})


class Chart(Query):
    kind: ChartKind = "bar"
    x: str = Field(default="", description="A column of the result. By default, the first.")
    y: list[str] = Field(default=[], description="Columns of numbers. By default, all the others.")
    series: str = Field(default="", description="A column whose values each get a colour.")
    title: str = Field(default="", max_length=200)

    @field_validator("y", mode="before")
    @classmethod
    def _one_or_several(cls, value: object) -> object:
        return [value] * bool(value) if isinstance(value, str) else value


@contextmanager
def query_result(
    shelf: Shelf, tables: Sequence[NamedTable], sql: str, **limits: Any
) -> Iterator[QueryResult]:
    """`limits` are as for `run_select`. The result can be read until the block ends."""
    with shelf.scratch() as folder:
        yield run_select(sql, nullcontext([each.mounted for each in tables]), folder, **limits)


def table_tools(shelf: Shelf, tables: Sequence[NamedTable]) -> list[Tool]:
    async def select(sql: str, most: int) -> QueryRows:
        def work() -> QueryRows:
            with query_result(shelf, tables, sql, first=(most, _KEPT_BYTES), stop=stop) as result:
                rows = [list(map(_kept, row)) for row in result.rows()]
                return QueryRows(sql=sql, columns=result.columns, rows=rows, more=result.truncated)

        stop = threading.Event()
        try:
            return await asyncio.to_thread(work)
        finally:
            stop.set()

    async def query(arguments: Query) -> ToolResult:
        result = await select(arguments.sql, KEPT_ROWS)
        return ToolResult(_as_text(result), rows=result)

    async def chart(arguments: Chart) -> ToolResult:
        result = await select(arguments.sql, MOST_POINTS)
        result["chart"] = _choices(arguments, result)
        said = "The chart is drawn, and is shown with your answer. Don't link to it. Its data:"
        return ToolResult(f"{said}\n{_as_text(result)}", rows=result)

    queries = f"Run SQL on the attached tables. It gives up to {_SHOWN_ROWS} rows, so aggregate."
    charts = "Draw a chart of what a query of the attached tables gives, for the person to see."
    return [
        Tool.typed(QUERY, queries, Query, query, timeout=_PATIENCE_SECONDS),
        Tool.typed(CHART, charts, Chart, chart, timeout=_PATIENCE_SECONDS),
    ]


def _kept(value: Any) -> Any:
    """As JSON can hold it, and without binary noise such as 0.30000000000000004."""
    if isinstance(value, float):
        return float(f"{value:.15g}") if math.isfinite(value) else None
    if value is None or isinstance(value, int):
        return value
    return text if len(text := str(value)) <= _LONGEST_CELL else f"{text[:_LONGEST_CELL]}…"


def _as_text(result: QueryRows) -> str:
    rows, lines = result["rows"], [shorten(" | ".join(result["columns"]), _SHOWN_CHARACTERS // 2)]
    room = _SHOWN_CHARACTERS - len(lines[0])
    for row in rows[:_SHOWN_ROWS]:
        line = " | ".join("NULL" if each is None else " ".join(str(each).split()) for each in row)
        if (room := room - len(line) - 1) < 0:
            break
        lines.append(line)
    size = "more than " * result["more"] + count(len(rows), "row")
    if result["more"] or len(lines) - 1 < len(rows):
        size = f"only {len(lines) - 1} of {size}: don't add these up, but aggregate in SQL"
    return "\n".join([*lines, f"({size})"])


def _choices(asked: Chart, result: QueryRows) -> ChartChoices:
    """A chart that would leave rows out, or hide some behind others, is refused."""
    columns, rows = result["columns"], result["rows"]
    if result["more"] or not rows:
        raise ToolError(f"A chart takes from 1 to {MOST_POINTS:,} rows. Aggregate or filter them.")

    def column(name: str) -> str:
        if found := [each for each in columns if each.casefold() == name.strip('"').casefold()]:
            return found[0]
        raise ToolError(f"The result has no column {quoted(name)}. It has {listed(columns)}.")

    values = dict(zip(columns, zip(*rows, strict=True), strict=True))
    numeric = [
        name
        for name, cells in values.items()
        if {type(each) for each in cells} - {type(None)} in ({int}, {float}, {int, float})
    ]
    x, series = column(asked.x) if asked.x else columns[0], asked.series and column(asked.series)
    y = list(dict.fromkeys(map(column, asked.y))) or [n for n in numeric if n not in (x, series)]
    if not y or set(y) - set(numeric):
        raise ToolError(f"y must be columns of numbers. Those are: {listed(numeric) or 'none'}.")
    groups = values[series] if series else [""] * len(rows)
    if len(set(groups)) * len(y) > MOST_SERIES:
        raise ToolError(f"A chart takes up to {MOST_SERIES} series. Group the smaller ones.")
    [((place, _), times)] = Counter(zip(values[x], groups, strict=True)).most_common(1)
    if times > 1 and asked.kind != "scatter":
        raise ToolError(
            f"{times:,} rows have {quoted(str(place))} as x. Group by x, or name a series."
        )
    return ChartChoices(kind=asked.kind, title=asked.title, x=x, y=y, series=series)
