"""The audit trail of the `constitution` strategy."""

from collections.abc import Iterator

from redraft.core.project import Project
from redraft.store.connection import read
from redraft.store.database import Row
from redraft.store.paging import pages

AUDIT_COLUMNS = [
    "run_id", "variant", "variant_version", "principle", "status", "broken_by_revision",
    "round", "result", "reason",
]  # fmt: skip


def run_audit(project: Project, run_id: str) -> list[Row]:
    """Each principle's status in a finished run."""
    with read(project) as db:
        return db.rows("SELECT * FROM principle_audit WHERE run_id = ? ORDER BY position", [run_id])


def audit_counts(project: Project, variant: str) -> list[Row]:
    """`principle`, `status` and `runs`, over every version of a variant."""
    with read(project) as db:
        return db.rows(
            "SELECT principle, status, count(*) AS runs FROM principle_audit WHERE variant = ? "
            "GROUP BY principle, status ORDER BY min(position), principle",
            [variant],
        )


def audit_trail(project: Project, variant: str, run_id: str | None = None) -> Iterator[Row]:
    """Every check of a variant's runs, or of one of them, beside the principle's final status."""
    query = (
        "SELECT run_id, variant, variant_version, a.principle, status, broken_by_revision, "
        "round, result, c.reason "
        "FROM principle_audit a JOIN principle_checks c USING (run_id, position) "
        "WHERE a.variant = ? AND run_id = coalesce(?, run_id) ORDER BY run_id, position, round"
    )
    for page in pages(project, query, [variant, run_id]):
        yield from page
