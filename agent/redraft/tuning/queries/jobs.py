"""Training sets and tuning jobs, each kept as one JSON document; the faults a search reads."""

from collections.abc import Sequence
from datetime import datetime

from redraft.store.connection import read, transaction
from redraft.store.database import Row
from redraft.store.writer import append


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


def issues_found_at(variant: str, address: str, most_runs: int) -> list[Row]:
    """A row for each of the latest runs whose first draft a critic at `address` faulted."""
    with read() as db:
        return db.rows(
            """
            WITH recent AS (
                SELECT run_id FROM store.run_facts SEMI JOIN store.issues USING (run_id)
                SEMI JOIN (
                    SELECT run_id FROM store.calls WHERE role = 'critic' AND endpoint = $address
                ) USING (run_id)
                WHERE variant = $variant ORDER BY run_id DESC LIMIT $most
            ), found AS (
                SELECT run_id, list([category, problem, coalesce(fix, '')] ORDER BY position) issues
                FROM store.issues SEMI JOIN recent USING (run_id) WHERE round = 0 GROUP BY run_id
            )
            SELECT case_definition, issues FROM store.run_starts JOIN found USING (run_id)
            ORDER BY run_id DESC
            """,
            {"variant": variant, "address": address, "most": most_runs},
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
