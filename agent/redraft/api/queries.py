"""What the API looks up, in pieces of a bounded size."""

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import NamedTuple

from redraft.core.project import Project
from redraft.store.connection import read, transaction

_KEYS_AT_ONCE = 10_000


class Assigned(NamedTuple):
    experiment: str
    user_id: str


def latest_assignments(project: Project, experiments: Sequence[str], limit: int) -> list[Assigned]:
    """Experiments and their users, newest first."""
    with read(project) as db:
        return db.select(
            Assigned,
            "SELECT experiment, user_id FROM store.assignments "
            "WHERE list_contains(?::VARCHAR[], experiment) "
            f"ORDER BY assigned_at DESC LIMIT {limit:d}",
            [list(experiments)],
        )


def has_assignment(project: Project, experiment: str, user: str) -> bool:
    with read(project) as db:
        query = "SELECT count(*) > 0 FROM store.assignments WHERE experiment = ? AND user_id = ?"
        return db.value(query, [experiment, user])


def keep_receipts_since(
    project: Project, oldest: datetime, note_key: Callable[[str], None]
) -> None:
    """Drop the receipts from before then, and hand over the key of each of the rest."""
    with transaction(project) as db:
        db.execute("DELETE FROM store.api_receipts WHERE received_at < ?", [oldest])
        keys = db.execute("SELECT key_hash FROM store.api_receipts")
        while some := keys.fetchmany(_KEYS_AT_ONCE):
            for (key,) in some:
                note_key(key)
