"""The `redraft` command. A subcommand's module is imported only when it is used."""

import atexit
import errno
import gc
import logging
import os
import sys
import traceback
from importlib import import_module
from typing import Any

import typer
from typer.core import TyperCommand, TyperGroup

from redraft.cli.common import printable, say
from redraft.cli.stopping import discard_output, stop_as_ctrl_c_does

_COMMANDS = {
    "ui": "Open the app in a browser. This is what `redraft` alone does.",
    "ask": "Answer one question, with critique and revision.",
    "revise": "Overrule the critic of a run, and have it revised.",
    "cases": "Show how a sheet of cases is read.",
    "eval": "Run variants on cases and score their answers.",
    "compare": "Say whether variants differ from a baseline.",
    "import": "Bring in runs from a log, an export or a table.",
    "score": "Score stored runs where they are.",
    "insights": "Say whether reflection pays, and what goes wrong most.",
    "calibrate": "Measure a judge against people's labels.",
    "experiment": "Run and read live A/B experiments.",
    "tune": "Search for a better prompt, or fine-tune a model.",
    "tools": "List, add and remove your own tools.",
    "push": "Save a folder's variants, judges and suites in the app.",
    "pull": "Write the app's variants, judges and suites to a folder.",
    "doctor": "Check what works with your models.",
    "sql": "Query history, read-only.",
    "data": "Back up, restore or delete history.",
}


class _Commands(TyperGroup):
    listing = False

    def list_commands(self, ctx: Any) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name not in _COMMANDS:
            return None
        if self.listing:
            return TyperCommand(cmd_name, short_help=_COMMANDS[cmd_name])
        subcommand = import_module(f"redraft.cli.{cmd_name}").app
        subcommand._add_completion = False
        subcommand.rich_markup_mode = None
        command = typer.main.get_command(subcommand)
        command.name = cmd_name
        return command

    def format_help(self, ctx: Any, formatter: Any) -> None:
        self.listing = True
        try:
            super().format_help(ctx, formatter)
        finally:
            self.listing = False

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        first = args[0] if args else ""
        own = 2 if first == "--project" else int(first.startswith("--project="))
        project, rest = args[:own], args[own:]
        wants_app = not rest or (rest[0].startswith("-") and rest[0] not in ("--help", "--version"))
        if wants_app and len(project) == own:
            rest = ["ui", *rest]
        return super().parse_args(ctx, [*project, *rest])

    def invoke(self, ctx: Any) -> Any:
        from redraft.core.errors import RedraftError
        from redraft.core.settings import redact

        try:
            return super().invoke(ctx)
        except RedraftError as error:
            say(f"Error: {redact(str(error))}")
            raise typer.Exit(2) from None


app = typer.Typer(
    cls=_Commands, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False
)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"redraft {version('redraft')}")
        raise typer.Exit


@app.callback()
def _redraft(
    version: bool = typer.Option(
        False, "--version", callback=_print_version, is_eager=True, help="Show the version."
    ),
    project: str | None = typer.Option(
        None, metavar="NAME", help="The project to work in. A command that writes makes it."
    ),
) -> None:
    """Did the critique help? Which prompt is better? Can I trust the judge?"""
    if project is not None:
        from redraft.core.project import VARIABLE

        if not project.strip():
            raise typer.BadParameter("Give a project's name.", param_hint="--project")
        # In the environment, where the app and a user's own agent find it too.
        os.environ[VARIABLE] = project
        from redraft.projects.example.naming import NOTE, names_the_example

        if names_the_example(project):
            say(NOTE)


class _PlainLog(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return printable(super().format(record))


def _explain(error: Exception) -> None:
    from redraft.core.settings import redact

    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        # Output that is waiting for room would fail again as Python ends.
        discard_output([1])
        say("Error: The disk is full. Free some space and try again.")
    else:
        say(redact("".join(traceback.format_exception(error)).rstrip()))


def main() -> None:
    # Imports make half a million objects that never die. By default they are scanned again and
    # again, and once more on the way out.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        # A console that lacks a character must not lose the whole answer.
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    if logging.lastResort:
        logging.lastResort.setFormatter(_PlainLog())
    stop_as_ctrl_c_does()
    try:
        app(prog_name="redraft")
    except Exception as error:
        _explain(error)
        sys.exit(1)
