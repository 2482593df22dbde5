"""What `redraft push` and `redraft pull` share."""

from typing import Annotated

import typer

from redraft.cli.common import print_json, say, show
from redraft.core.wording import count
from redraft.library.folder.syncing import Direction, Step

Names = Annotated[
    list[str] | None, typer.Argument(metavar="[NAME]...", help="By default, all that have a file.")
]
Force = Annotated[bool, typer.Option("--force", help="Overwrite the other side's changes too.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Only show the differences.")]


def report(steps: list[Step], direction: Direction, dry_run: bool, as_json: bool) -> None:
    refused = [each for each in steps if each.action == "refused"]
    taken = [each for each in steps if each.action in ("new", "changed")]
    if as_json:
        items = [
            {"kind": each.kind.noun, "name": each.name, "file": str(each.file)}
            | {"action": each.action, "diff": each.diff}
            for each in steps
        ]
        print_json({"done": not (refused or dry_run), "items": items})
    else:
        for each in [*taken, *refused]:
            show(f"{each.diff}\n")
    here, other = ("the app", "pull") if direction == "push" else ("its file", "push")
    for each in (each for each in steps if each.action == "left"):
        say(f"Left as it is: the {each.key} is newer in {here}. Run: redraft {other}")
    for each in refused:
        say(
            f"Refused: the {each.key} has a change in {here} that this would overwrite. Take what "
            f"you want of it into {each.file}, and then run: redraft push --force {each.name}"
        )
    if refused:
        say("Nothing was changed.")
        raise typer.Exit(1)
    done = f"Would {direction}" if dry_run else f"{direction.capitalize()}ed"
    say(f"{done} {count(len(taken), 'change')}." if taken else f"Nothing to {direction}.")
