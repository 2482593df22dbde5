"""The audit trail of the `constitution` strategy."""

from collections.abc import Iterator
from typing import Literal, TypedDict

from redraft.core.project import Project
from redraft.store.connection import read
from redraft.store.paging import pages

Status = Literal["passed", "fixed", "still violated", "unchecked"]


class PrincipleStatus(TypedDict):
    position: int
    principle: str
    status: Status
    broken_by_revision: bool
    reason: str | None


class StatusCount(TypedDict):
    principle: str
    status: Status
    runs: int


class PrincipleCheck(TypedDict):
    run_id: str
    variant: str
    variant_version: int | None
    principle: str
    status: Status
    broken_by_revision: bool
    round: int
    result: str
    reason: str | None


AUDIT_COLUMNS = list(PrincipleCheck.__annotations__)


def run_audit(project: Project, run_id: str) -> list[PrincipleStatus]:
    """Each principle's status in a finished run."""
    with read(project) as db:
        return db.select(
            PrincipleStatus,
            "SELECT position, principle, status, broken_by_revision, reason FROM principle_audit "
            "WHERE run_id = ? ORDER BY position",
            [run_id],
        )


def audit_counts(project: Project, variant: str) -> list[StatusCount]:
    """Over every version of a variant."""
    with read(project) as db:
        return db.select(
            StatusCount,
            "SELECT principle, status, count(*) AS runs FROM principle_audit WHERE variant = ? "
            "GROUP BY principle, status ORDER BY min(position), principle",
            [variant],
        )


def audit_trail(
    project: Project, variant: str, run_id: str | None = None
) -> Iterator[PrincipleCheck]:
    """Every check of a variant's runs, or of one of them, beside the principle's final status."""
    query = (
        "SELECT run_id, variant, variant_version, a.principle, status, broken_by_revision, "
        "round, result, c.reason "
        "FROM principle_audit a JOIN principle_checks c USING (run_id, position) "
        "WHERE a.variant = ? AND run_id = coalesce(?, run_id) ORDER BY run_id, position, round"
    )
    for page in pages(project, PrincipleCheck, query, [variant, run_id]):
        yield from page
