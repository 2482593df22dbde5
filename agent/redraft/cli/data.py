"""`redraft data`: back up, restore and delete."""

from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from redraft.cli.common import JsonFlag, print_json, say, show
from redraft.core.errors import RedraftError, checked
from redraft.core.privacy import Privacy, change_privacy, load_privacy
from redraft.core.project import Project
from redraft.core.settings import home
from redraft.core.wording import count
from redraft.projects.backup import making, restoring
from redraft.projects.deletion import removal
from redraft.projects.deletion.retention import delete_expired, preview_expiry
from redraft.runs.selection import Selection

app = typer.Typer(help="Back up, restore or delete history.")


@app.command("backup")
def back_up(file: Path, as_json: JsonFlag = False) -> None:
    """Write every project, but no key, to a new zip file. The app can go on running."""
    size = making.back_up(file)
    if as_json:
        print_json({"file": str(file), "bytes": size})
    else:
        show(f"Backed up to {file} ({size / 1e6:,.1f} MB). Keys are not in it.")


@app.command()
def restore(file: Path, as_json: JsonFlag = False) -> None:
    """Fill an empty data folder, named by REDRAFT_HOME, from a backup."""
    restored = restoring.restore(file)
    if as_json:
        print_json({"folder": str(home())} | restored._asdict())
    else:
        show(restored.sentence)


@app.command()
def delete(
    run: Annotated[
        list[str] | None, typer.Option(help="A run's id. May be repeated.", metavar="ID")
    ] = None,
    before: Annotated[
        datetime | None,
        typer.Option(formats=["%Y-%m-%d"], help="All runs that began before this day, in UTC."),
    ] = None,
    user: Annotated[
        list[str] | None,
        typer.Option(help="All of a live user's runs and outcomes. May be repeated.", metavar="ID"),
    ] = None,
    import_id: Annotated[
        str | None, typer.Option("--import", help="All that one import added.", metavar="ID")
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Don't ask first.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Delete runs for good, with the copies of their text, which are listed first."""
    if not run and not user and not import_id and before is None:
        raise RedraftError(
            "Say what to delete, with --run ID, --user ID, --import ID or --before YYYY-MM-DD."
        )
    chosen = [Selection(run_ids=run or ()), Selection(users=user or ())]
    chosen += [Selection(before=before)] if before else []
    chosen += [Selection(import_id=import_id)] if import_id else []
    project = Project.chosen()
    done = planned = removal.preview_deletion(project, *chosen)
    if not planned.is_empty:
        _list("These go too:", planned.copies)
        _list("These stay:", planned.stays)
        if not yes:
            typer.confirm(f"Delete {planned.subject} for good?", abort=True, err=True)
        say("Writing the history afresh.")
        done = removal.delete_runs(project, *chosen, agreed=None if yes else planned)
    if done.still_going:
        say(f"Kept {count(done.still_going, 'run')} still in progress.")
    if as_json:
        counts = {"deleted": done.runs, "still_going": done.still_going}
        print_json(counts | {"copies": list(done.copies), "stays": list(done.stays)})
    else:
        show(f"Deleted {done.subject}.")


@app.command()
def privacy(
    keep_days: Annotated[
        int | None, typer.Option(help="Delete runs after so many days. 0 keeps them.", metavar="N")
    ] = None,
    mask: Annotated[
        bool | None,
        typer.Option(
            "--mask/--no-mask", help="Mask e-mail addresses, phone and card numbers from now on."
        ),
    ] = None,
    phone_region: Annotated[
        list[str] | None,
        typer.Option(help="A country whose local numbers to mask, such as DE. May be repeated."),
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Don't ask before old runs go.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Show or set what the project keeps, and delete the runs that have expired."""
    given = {"keep_days": keep_days, "mask": mask, "phone_regions": phone_region or None}
    changes: dict[str, object] = {name: value for name, value in given.items() if value is not None}
    project = Project.chosen(make=bool(changes))
    if keep_days == 0:
        changes["keep_days"] = None
    elif keep_days and not yes:
        checked(Privacy, changes, "That")
        if not (planned := preview_expiry(project, keep_days)).is_empty:
            _list("These go too:", planned.copies)
            typer.confirm(f"Delete {planned.subject} for good?", abort=True, err=True)
    kept = change_privacy(project.folder, **changes) if changes else load_privacy(project.folder)
    deleted = delete_expired(project)
    if as_json:
        print_json(kept.model_dump() | {"deleted": deleted.runs})
        return
    show(f"Runs are kept for {count(kept.keep_days, 'day') if kept.keep_days else 'good'}.")
    show(f"E-mail addresses, phone and card numbers are {'masked' if kept.mask else 'stored'}.")
    if deleted.runs:
        show(f"Deleted {deleted.subject}.")


def _list(heading: str, lines: tuple[str, ...]) -> None:
    if lines:
        say("\n- ".join([heading, *lines]))
