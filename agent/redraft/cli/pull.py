"""`redraft pull`."""

from pathlib import Path
from typing import Annotated

import typer

from redraft.cli.common import JsonFlag
from redraft.cli.syncing import DryRun, Force, Names, report
from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.library.folder.config import CONFIG, Config, Folder
from redraft.library.folder.syncing import sync

app = typer.Typer()


@app.command()
def pull(
    names: Names = None,
    everything: Annotated[
        bool, typer.Option("--all", help="Also all that you have made in the app and has no file.")
    ] = False,
    force: Force = False,
    dry_run: DryRun = False,
    as_json: JsonFlag = False,
) -> None:
    """Write the app's variants, judges and suites to this folder."""
    if (folder := Folder.find()) is None and not (names or everything):
        raise RedraftError(f"There is no {CONFIG} here. To start a folder, give names or --all.")
    folder = folder or Folder(Path(), Config())
    how = {"everything": everything, "force": force, "dry_run": dry_run}
    report(sync(Project.chosen(), folder, "pull", names or (), **how), "pull", dry_run, as_json)
