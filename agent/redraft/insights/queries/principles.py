"""What became of each principle in one run, and of each rule over many."""

from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple, TypedDict

from redraft.core.project import Project
from redraft.runs.queries.endings import ANSWERED
from redraft.runs.queries.selection import where_clause
from redraft.runs.selection import RuleStatus as Status
from redraft.runs.selection import Selection
from redraft.store.connection import read
from redraft.store.paging import pages

_AUDITED = "(FROM store.run_facts WHERE {}) JOIN rule_audit USING (run_id)"


class PrincipleStatus(TypedDict):
    position: int
    principle: str
    status: Status
    broken_by_revision: bool
    reason: str | None


class RuleCounts(NamedTuple):
    """Of `runs`, those with each status. `delivered` broke it and reached a user all the same."""

    kind: str
    rule: str
    runs: int
    fixed: int
    violated: int
    unchecked: int
    delivered: int


class Lapse(NamedTuple):
    """A run in which a rule was not met at once."""

    started_at: datetime
    variant: str
    variant_version: int | None
    rule: str
    status: Status
    withheld: bool
    run_id: str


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


def rule_counts(project: Project, wanted: Selection) -> list[RuleCounts]:
    """The most broken first."""
    where, parameters = where_clause(wanted)
    with read(project) as db:
        return db.select(
            RuleCounts,
            f"""
            SELECT
                kind, rule, count(*) AS runs, count(*) FILTER (status = 'fixed') AS fixed,
                count(*) FILTER (status = 'still violated') AS violated,
                count(*) FILTER (status = 'unchecked') AS unchecked,
                count(*) FILTER (
                    list_contains(violations, rule) AND fallback IS NULL AND {ANSWERED}
                ) AS delivered
            FROM {_AUDITED.format(where)}
            GROUP BY kind, rule ORDER BY violated + unchecked DESC, fixed DESC, rule
            """,
            parameters,
        )


def lapses(project: Project, wanted: Selection) -> Iterator[Lapse]:
    where, parameters = where_clause(wanted)
    query = (
        "SELECT started_at, variant, variant_version, rule, status, run_id, "
        f"fallback IS NOT NULL AS withheld FROM {_AUDITED.format(where)} "
        "WHERE status <> 'passed' ORDER BY started_at, run_id, rule"
    )
    for page in pages(project, Lapse, query, parameters):
        yield from page


def audit_trail(project: Project, run_id: str) -> Iterator[PrincipleCheck]:
    """Every check of a run, beside the principle's final status."""
    query = (
        "SELECT run_id, variant, variant_version, a.principle, status, broken_by_revision, "
        "round, result, c.reason "
        "FROM principle_audit a JOIN principle_checks c USING (run_id, position) "
        "WHERE run_id = ? ORDER BY position, round"
    )
    for page in pages(project, PrincipleCheck, query, [run_id]):
        yield from page
