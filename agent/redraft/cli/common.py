"""Output that every subcommand shares."""

import json
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import date, time
from decimal import Decimal
from typing import Annotated, Any

import typer

JsonFlag = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def print_json(document: object) -> None:
    """One JSON document on standard output. An undefined number is null."""
    typer.echo(json.dumps(_jsonable(document), indent=2, allow_nan=False))


def show(text: str) -> None:
    """Text on standard output, with nothing in it that could drive the terminal."""
    typer.echo(_CONTROL.sub("", text))


def say(text: str) -> None:
    """Progress and warnings, which go to standard error."""
    typer.echo(_CONTROL.sub("", text), err=True)


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]], width: int = 60) -> None:
    """Aligned columns, with each cell on one line and cut at `width`."""

    def cell(value: object) -> str:
        text = " ".join(("" if value is None else str(value)).split())
        return text if len(text) <= width else f"{text[: width - 1]}…"

    lines = [[cell(value) for value in row] for row in (columns, *rows)]
    widths = [max(len(line[at]) for line in lines) for at in range(len(columns))]
    lines.insert(1, ["-" * each for each in widths])
    for line in lines:
        show("  ".join(text.ljust(each) for text, each in zip(line, widths, strict=True)).rstrip())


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
