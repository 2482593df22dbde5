"""`redraft push`."""

import typer

from redraft.cli.common import JsonFlag
from redraft.cli.syncing import DryRun, Force, Names, report
from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.library.folder.config import CONFIG, Folder
from redraft.library.folder.syncing import sync

app = typer.Typer()


@app.command()
def push(
    names: Names = None, force: Force = False, dry_run: DryRun = False, as_json: JsonFlag = False
) -> None:
    """Save this folder's variants, judges and suites in the app, as new versions."""
    if (folder := Folder.find()) is None:
        raise RedraftError(f"There is no {CONFIG} here. Start a folder with: redraft pull --all")
    project = Project.chosen(make=True)
    steps = sync(project, folder, "push", names or (), force=force, dry_run=dry_run)
    report(steps, "push", dry_run, as_json)
