"""Output that every subcommand shares."""

import json
import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import date, time
from decimal import Decimal
from itertools import chain, islice
from typing import Annotated, Any

import typer

JsonFlag = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def print_json(document: object) -> None:
    """One JSON document on standard output. An undefined number is null."""
    typer.echo(json.dumps(_jsonable(document), indent=2, allow_nan=False))


def print_json_list(items: Iterable[object]) -> None:
    """`print_json` for a list of any length, with an item on each line."""
    encode = json.JSONEncoder(allow_nan=False).encode
    typer.echo("[", nl=False)
    for number, some in enumerate(_in_groups(encode(_jsonable(item)) for item in items)):
        typer.echo(("," if number else "") + "\n  " + ",\n  ".join(some), nl=False)
    typer.echo("\n]")


def printable(text: str) -> str:
    """The text with nothing in it that could drive a terminal."""
    return _CONTROL.sub("", text)


def show(text: str) -> None:
    """Text on standard output."""
    typer.echo(printable(text))


def say(text: str) -> None:
    """Progress, warnings and errors, which go to standard error."""
    typer.echo(printable(text), err=True)


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]], width: int = 60) -> None:
    """Aligned columns, with each cell on one line and cut at `width`."""
    print_long_table(columns, list(rows).__iter__, width)


def print_long_table(
    columns: Sequence[str], read_rows: Callable[[], Iterable[Sequence[object]]], width: int = 60
) -> None:
    """`print_table` for rows too many to hold. They are read twice, first to measure them."""

    def cell(value: object) -> str:
        text = printable(" ".join(("" if value is None else str(value)).split()))
        return text if len(text) <= width else f"{text[: width - 1]}…"

    widths = [len(cell(name)) for name in columns]
    for row in read_rows():
        widths = list(map(max, widths, map(len, map(cell, row))))
    rows = chain([columns, ["-" * each for each in widths]], read_rows())
    lines = ("  ".join(map(str.ljust, map(cell, row), widths)).rstrip() for row in rows)
    for some in _in_groups(lines):
        typer.echo("\n".join(some))


def _in_groups(lines: Iterator[str]) -> Iterator[list[str]]:
    """Each echo flushes, which a line at a time would take most of the time."""
    return iter(lambda: list(islice(lines, 100)), [])


def _jsonable(value: Any) -> Any:
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float | Decimal):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, Mapping):
        return {str(key): _jsonable(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_jsonable(each) for each in value]
    if isinstance(value, date | time):
        return value.isoformat()
    if hasattr(value, "model_dump"):
        return _jsonable(value.model_dump())
    if hasattr(value, "__dataclass_fields__"):
        return {name: _jsonable(getattr(value, name)) for name in value.__dataclass_fields__}
    return _jsonable(value.tolist()) if hasattr(value, "tolist") else str(value)
