"""Training sets and tuning jobs, each kept as one JSON document."""

from collections.abc import Sequence
from datetime import datetime

from redraft.history.connection import read, transaction
from redraft.history.database import Row
from redraft.history.writer import append


def save_job(job_id: str, created_at: datetime, state: Row) -> None:
    append({"tuning_jobs": [{"job_id": job_id, "created_at": created_at, "state": state}]})


def find_job(job_id: str) -> Row | None:
    """The job with this id, or the newest for `last`."""
    with read() as db:
        return db.value(
            "SELECT state FROM store.tuning_jobs WHERE $id IN (job_id, 'last') "
            "ORDER BY created_at DESC LIMIT 1",
            {"id": job_id},
        )


def list_jobs(kinds: Sequence[str]) -> list[Row]:
    with read() as db:
        return db.column(
            "SELECT state FROM store.tuning_jobs WHERE list_contains(?, state ->> 'kind') "
            "ORDER BY created_at DESC",
            [list(kinds)],
        )


def save_set(set_id: str, created_at: datetime, definition: Row) -> None:
    row = {"set_id": set_id, "created_at": created_at, "definition": definition}
    append({"training_sets": [row]})


def list_sets() -> list[Row]:
    with read() as db:
        return db.column("SELECT definition FROM store.training_sets ORDER BY created_at DESC")


def delete_set(set_id: str) -> None:
    with transaction() as db:
        db.execute("DELETE FROM store.training_sets WHERE set_id = ?", [set_id])
