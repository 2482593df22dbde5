"""Output that every subcommand shares."""

import inspect
import json
import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import date, time
from decimal import Decimal
from itertools import chain, islice
from typing import Annotated, Any, TypeVar

import typer

Item = TypeVar("Item")
JsonFlag = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def with_parameters(
    command: Callable[..., None], parameters: Sequence[inspect.Parameter]
) -> Callable[..., None]:
    """Typer reads a command's flags from its signature and annotations."""
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {each.name: each.annotation for each in parameters}
    return command


def print_json(document: object) -> None:
    """One JSON document on standard output. An undefined number is null."""
    typer.echo(json.dumps(_jsonable(document), indent=2, allow_nan=False))


def print_json_list(items: Iterable[object]) -> None:
    """`print_json` for a list of any length, with an item on each line."""
    encode = json.JSONEncoder(allow_nan=False).encode
    typer.echo("[", nl=False)
    lines = (encode(_jsonable(item)) for item in items)
    for number, some in enumerate(_in_groups(lines, 100)):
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
    """Aligned columns, with each cell on one line. One longer than `width` ends in "…".

    Rows may be too many to hold, so each thousand is a table of its own.
    """
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    def cell(value: object) -> Text:
        """rich reads markup and emoji codes in a str, but not in a Text."""
        text = Text(printable(" ".join(("" if value is None else str(value)).split())))
        text.truncate(width, overflow="ellipsis")
        return text

    # With less room than this, rich would squeeze columns, down to nothing.
    console = Console(width=(width + 3) * len(columns), legacy_windows=False)
    pages = _in_groups(iter(rows), 1000)
    for page in chain([next(pages, [])], pages):
        headers = (Column(cell(name)) for name in columns)
        table = Table(
            *headers, box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 1, 0, 0), pad_edge=False
        )
        for row in page:
            table.add_row(*map(cell, row))
        lines = console.render_lines(table, pad=False)
        typer.echo("\n".join("".join(part.text for part in line).rstrip() for line in lines))


def _in_groups(items: Iterator[Item], size: int) -> Iterator[list[Item]]:
    """Each echo flushes, which a line at a time would take most of the time."""
    return iter(lambda: list(islice(items, size)), [])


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
