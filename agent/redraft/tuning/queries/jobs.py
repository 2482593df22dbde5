"""Training sets and tuning jobs, each kept as one JSON document; the faults a search reads."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, TypedDict

from redraft.core.project import Project
from redraft.store.connection import read, transaction
from redraft.store.writer import append

Document = dict[str, Any]
"""A job or a set as JSON, which its own model validates."""


class FaultedRun(TypedDict):
    """Each issue is its category, problem and fix."""

    case_definition: dict[str, Any]
    issues: list[list[str]]


def save_job(project: Project, job_id: str, created_at: datetime, state: Document) -> None:
    append(project, {"tuning_jobs": [{"job_id": job_id, "created_at": created_at, "state": state}]})


def find_job(project: Project, job_id: str) -> Document | None:
    """The job with this id, or the newest for `last`."""
    with read(project) as db:
        return db.value(
            "SELECT state FROM store.tuning_jobs WHERE $id IN (job_id, 'last') "
            "ORDER BY created_at DESC LIMIT 1",
            {"id": job_id},
        )


def list_jobs(project: Project, kinds: Sequence[str]) -> list[Document]:
    with read(project) as db:
        return db.column(
            "SELECT state FROM store.tuning_jobs WHERE list_contains(?, state ->> 'kind') "
            "ORDER BY created_at DESC",
            [list(kinds)],
        )


def issues_found_at(
    project: Project, variant: str, address: str, most_runs: int
) -> list[FaultedRun]:
    """A row for each of the latest runs whose first draft a critic at `address` faulted."""
    with read(project) as db:
        return db.select(
            FaultedRun,
            """
            WITH recent AS (
                SELECT run_id FROM store.run_facts SEMI JOIN store.critics_issues USING (run_id)
                SEMI JOIN (
                    SELECT run_id FROM store.calls WHERE role = 'critic' AND endpoint = $address
                ) USING (run_id)
                WHERE variant = $variant ORDER BY run_id DESC LIMIT $most
            ), found AS (
                SELECT run_id, list([category, problem, coalesce(fix, '')] ORDER BY position) issues
                FROM store.issues SEMI JOIN recent USING (run_id) WHERE round = 0 GROUP BY run_id
            )
            SELECT store.whole(s.case_definition, s.text_id) AS case_definition, issues
            FROM store.run_starts s JOIN found USING (run_id)
            ORDER BY run_id DESC
            """,
            {"variant": variant, "address": address, "most": most_runs},
        )


def save_set(project: Project, set_id: str, created_at: datetime, definition: Document) -> None:
    row = {"set_id": set_id, "created_at": created_at, "definition": definition}
    append(project, {"training_sets": [row]})


def list_sets(project: Project) -> list[Document]:
    with read(project) as db:
        return db.column("SELECT definition FROM store.training_sets ORDER BY created_at DESC")


def delete_set(project: Project, set_id: str) -> None:
    with transaction(project) as db:
        db.execute("DELETE FROM store.training_sets WHERE set_id = ?", [set_id])
