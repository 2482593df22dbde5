"""`redraft import`: runs from a log, an export or a table."""

from pathlib import Path
from typing import Annotated

import typer

from redraft.cli.common import JsonFlag, print_json, print_table, say, show
from redraft.cli.progress import ProgressLine
from redraft.cli.sheet_options import AUTOMATIC, SheetChoices, sheet_options
from redraft.core.project import Project
from redraft.importers.traffic.importing import import_traffic, preview
from redraft.importers.traffic.reading import Traffic
from redraft.importers.traffic.rows import ROLES
from redraft.jobs.progress import Progress

app = typer.Typer()
_SKIPS_SHOWN = 10


@app.command()
@sheet_options(**{role: f"this: {title}" for role, (title, _) in ROLES.items()})
def import_(
    file: Path,
    variant: Annotated[
        str | None, typer.Option(help="A name for all of its runs' variant.")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show how it is read, and store nothing.")
    ] = False,
    as_json: JsonFlag = False,
    reading: SheetChoices = AUTOMATIC,
) -> None:
    """Import chats, a Langfuse or LangSmith export, OTLP traces or any table as runs."""
    traffic, project, progress = Traffic(file, reading), Project.chosen(make=True), Progress()
    if dry_run:
        found = preview(project, traffic, variant, whole=True)
    else:
        with ProgressLine(lambda: progress):
            found = import_traffic(project, traffic, variant, progress)
    if as_json:
        print_json(found.as_dict())
        return
    show(f"{found.sentence} {found.contents}".strip())
    if dry_run:
        print_table(*found.table)
    for line, reason in found.skipped[:_SKIPS_SHOWN]:
        say(f"Skipped {traffic.log.unit} {line:,}: {reason}")
    if len(found.skipped) > _SKIPS_SHOWN:
        say("With --json, every skipped record is listed.")
    for note in found.notes:
        say(note)
    if found.import_id:
        say(f"Score them: redraft score --import {found.import_id} --judge helpfulness")
        say(f"Undo it: redraft data delete --import {found.import_id}")
