"""`redraft data`: back up, restore and delete."""

from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from redraft.cli.common import JsonFlag, print_json, say, show
from redraft.history import backup, deletion
from redraft.records import RedraftError
from redraft.settings import home
from redraft.words import count

app = typer.Typer(help="Back up, restore or delete history.")


@app.command("backup")
def back_up(file: Path, as_json: JsonFlag = False) -> None:
    """Write all but the keys to a new zip file. The app can go on running."""
    size = backup.back_up(file)
    if as_json:
        print_json({"file": str(file), "bytes": size})
    else:
        show(f"Backed up to {file} ({size / 1e6:,.1f} MB). Keys are not in it.")


@app.command()
def restore(file: Path, as_json: JsonFlag = False) -> None:
    """Fill an empty data folder, named by REDRAFT_HOME, from a backup."""
    runs = backup.restore(file)
    if as_json:
        print_json({"folder": str(home()), "runs": runs})
    else:
        show(f"Restored {count(runs, 'run')} into {home()}. Enter your keys again in Settings.")


@app.command()
def delete(
    run: Annotated[
        list[str] | None, typer.Option(help="A run's id. May be repeated.", metavar="ID")
    ] = None,
    before: Annotated[
        datetime | None,
        typer.Option(formats=["%Y-%m-%d"], help="All runs that began before this day, in UTC."),
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Don't ask first.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Delete runs for good, with their text and cached replies."""
    if not run and before is None:
        raise RedraftError("Say what to delete, with --run ID or --before YYYY-MM-DD.")
    if not yes and (planned := deletion.preview_deletion(run or (), before)).runs:
        typer.confirm(f"Delete {count(planned.runs, 'run')} for good?", abort=True, err=True)
    done = deletion.delete_runs(run or (), before)
    if done.still_going:
        say(f"Kept {count(done.still_going, 'run')} still in progress.")
    if as_json:
        print_json({"deleted": done.runs, "still_going": done.still_going})
    else:
        show(f"Deleted {count(done.runs, 'run')}.")
