"""The flags of every command that reads a table.

    @app.command()
    @sheet_options(user="users", value="outcomes")      # or @sheet_options(**CASE_ROLES)
    def report(file: Path, reading: SheetChoices = AUTOMATIC) -> None:
        table = reading.read(file, hints=("user", "value"))    # or resolve_suite(cases, reading)
        users = table.require_role("user", "user_id")          # obeys --user-column

`reading.flags` lists the flags that were given, for a command that must refuse them.
"""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

import typer

from redraft.cli.common import with_parameters
from redraft.tables.choices import AUTOMATIC, SheetChoices
from redraft.tables.read import HiddenRows

__all__ = ["AUTOMATIC", "CASE_ROLES", "SheetChoices", "sheet_options"]

Command = Callable[..., None]

CASE_ROLES = {
    "input": "questions",
    "expected": "expected answers",
    "id": "ids",
    "context": "contexts",
    "instructions": "instructions",
    "turns": "earlier turns",
    "choices": "options to choose from",
    "checks": "checks",
    "expected_behaviour": "expected behaviours",
    "went_wrong": "notes on what went wrong",
    "vars": "variables as JSON",
}


def _flag(name: str, kind: Any, help: str, **more: Any) -> inspect.Parameter:
    option = typer.Option(help=help, show_default=False, **more)
    return inspect.Parameter(
        name,
        inspect.Parameter.KEYWORD_ONLY,
        default=None,
        annotation=Annotated[kind | None, option],
    )


def sheet_options(**roles: str) -> Callable[[Command], Command]:
    """Turn a command's `reading` parameter into flags. Each role says what its column holds."""
    general = [
        _flag("sheet", str, "The sheet of a workbook.", metavar="NAME"),
        _flag("header_row", int, "The header's row; 0 if there is none.", metavar="N", min=0),
        _flag("encoding", str, "The file's encoding, such as cp1250.", metavar="NAME"),
        _flag("hidden_rows", HiddenRows, "What to do with a workbook's hidden rows."),
    ]
    columns = {
        role: _flag(f"{role}_column", str, f"The column of {holds}.", metavar="NAME")
        for role, holds in roles.items()
    }

    def decorate(command: Command) -> Command:
        @wraps(command)
        def with_flags(**given: Any) -> None:
            named = {role: given.pop(flag.name) for role, flag in columns.items()}
            reading = SheetChoices(
                **{flag.name: given.pop(flag.name) for flag in general},
                columns={role: name for role, name in named.items() if name is not None},
            )
            command(**given, reading=reading)

        own = [p for p in inspect.signature(command).parameters.values() if p.name != "reading"]
        return with_parameters(with_flags, [*own, *general, *columns.values()])

    return decorate
