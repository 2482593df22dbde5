"""Numbering the versions of a name, in one way for variants, suites and judges."""

from collections.abc import Mapping
from datetime import datetime
from typing import Literal, NamedTuple

from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.core.records import now
from redraft.store.connection import transaction

_NUMBER_COLUMN = {"variants": "version", "suites": "version", "judges": "edit"}


class Added(NamedTuple):
    number: int
    created_at: datetime


def require_seen(kind: str, name: str, seen: int | None, latest: int | None) -> None:
    """Refuse a save over a version that the person didn't see. A `seen` of 0 is for a new name."""
    if seen is None or seen == (latest or 0):
        return
    if not seen:
        raise RedraftError(f'There is already a {kind} called "{name}". Choose another name.')
    raise RedraftError(
        f'Someone has just changed the {kind} "{name}", so nothing was saved. Your changes are '
        "still here: look at theirs, and save again."
    )


def add_version(
    project: Project,
    table: Literal["variants", "suites", "judges"],
    name: str,
    fields: Mapping[str, object],
    *,
    unstored: int = 0,
) -> Added:
    """Store the next version of `name`, whose first `unstored` versions have no row.

    It takes history's lock, as the spool can't keep a number unique. A deleted version keeps its
    number, so that no old reference comes to mean something else.
    """
    column = _NUMBER_COLUMN[table]
    with transaction(project) as db:
        last = db.value(f"SELECT max({column}) FROM store.{table} WHERE name = ?", [name])
        added = Added((last or unstored) + 1, now())
        numbering = {"name": name, column: added.number, "created_at": added.created_at}
        db.insert(table, [{**fields, **numbering}])
    return added
