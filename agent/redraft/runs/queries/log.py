"""The reflection log: finding and paging runs."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple, TypedDict

from redraft.core.project import Project
from redraft.core.records import Source, StopReason, Thumb
from redraft.runs.queries.selection import GRADE_COUNTS, one_of, starts_for, where_clause
from redraft.runs.selection import Selection
from redraft.store.connection import read
from redraft.store.paging import pages

_WHOLE_RUNS_AT_ONCE = 200
_NEWEST_FIRST = "ORDER BY started_at DESC, run_id DESC"


class Matches(NamedTuple):
    total: int
    run_ids: list[str]


class RunSummary(TypedDict):
    """`answer` is only its start. The scores are the critic's, and the counts are of scorers."""

    run_id: str
    started_at: datetime
    source: Source
    variant: str
    question: str
    stop_reason: StopReason | None
    stop_detail: str | None
    revisions: int | None
    steered: bool
    broke_rule: bool
    withheld: bool
    answer: str | None
    first_score: int | None
    delivered_score: int | None
    customer_thumb: Thumb | None
    reviewer_thumb: Thumb | None
    passed: int
    failed: int
    unscored: int


class _Found(NamedTuple):
    run_id: str


class _Counted(TypedDict):
    run_id: str
    total: int


def has_runs(project: Project) -> bool:
    with read(project) as db:
        return db.value("SELECT 1 FROM store.run_starts LIMIT 1") is not None


def find_runs(project: Project, wanted: Selection, *, limit: int, offset: int = 0) -> Matches:
    """A page of the matching runs, newest first. An offset past the end gives the last page."""
    where, parameters = where_clause(wanted)
    query = (
        f"SELECT run_id, count(*) OVER () AS total FROM {starts_for(wanted)} WHERE {where} "
        f"{_NEWEST_FIRST} LIMIT $limit OFFSET $offset"
    )
    with read(project) as db:
        rows = db.select(_Counted, query, parameters | {"limit": limit, "offset": offset})
        if not rows and offset and (total := find_runs(project, wanted, limit=1).total):
            return find_runs(project, wanted, limit=limit, offset=(total - 1) // limit * limit)
    return Matches(rows[0]["total"] if rows else 0, [row["run_id"] for row in rows])


def all_matches(project: Project, wanted: Selection) -> Iterator[list[str]]:
    """The id of every matching run, newest first, in pages that are small enough to load whole."""
    where, parameters = where_clause(wanted)
    query = f"SELECT run_id FROM {starts_for(wanted)} WHERE {where} {_NEWEST_FIRST}"
    for page in pages(project, _Found, query, parameters, _WHOLE_RUNS_AT_ONCE):
        yield [row.run_id for row in page]


def summarise_runs(project: Project, run_ids: Sequence[str]) -> list[RunSummary]:
    """What the log shows of each run, in the order asked for."""
    among, ids = one_of("run_id", run_ids)
    with read(project) as db:
        rows = db.select(
            RunSummary,
            f"""
            WITH scored AS (
                SELECT run_id, round, score FROM store.critiques WHERE {among} AND score IS NOT NULL
            )
            SELECT
                f.run_id, started_at, source, variant, question, stop_reason, stop_detail,
                revisions, steered_from IS NOT NULL AS steered, broke_rule,
                fallback IS NOT NULL AS withheld, coalesce(left(fallback, 400), answer) AS answer,
                draft.score AS first_score, last.score AS delivered_score,
                customer_thumb, reviewer_thumb,
                coalesce(passed, 0) AS passed, coalesce(failed, 0) AS failed,
                coalesce(unscored, 0) AS unscored
            FROM (FROM store.run_facts WHERE {among}) f
            LEFT JOIN (
                SELECT run_id, customer_thumb, reviewer_thumb FROM feedback WHERE {among}
            ) USING (run_id)
            LEFT JOIN ({GRADE_COUNTS.format(where=among)}) USING (run_id)
            LEFT JOIN (
                SELECT run_id, round, left(answer, 400) AS answer FROM store.rounds WHERE {among}
            ) r ON r.run_id = f.run_id AND r.round = f.delivered_round
            LEFT JOIN scored draft ON draft.run_id = f.run_id AND draft.round = 0
            LEFT JOIN scored last ON last.run_id = f.run_id AND last.round = f.delivered_round
            """,
            ids,
        )
    found = {row["run_id"]: row for row in rows}
    return [found[run_id] for run_id in run_ids if run_id in found]


def steered_from(project: Project, run_id: str) -> list[str]:
    """The runs that people made from this one, oldest first."""
    query = "SELECT run_id FROM store.run_starts WHERE steered_from = ? ORDER BY run_id"
    with read(project) as db:
        return db.column(query, [run_id])


def variants_by_first_run(project: Project) -> list[str]:
    with read(project) as db:
        return db.column(
            "SELECT variant FROM store.run_starts GROUP BY 1 ORDER BY min(started_at), 1"
        )


def filter_choices(project: Project) -> dict[str, list[str]]:
    """The variants, models and tools that runs have used."""
    queries = {
        "variant": "SELECT DISTINCT variant FROM store.run_starts",
        "model": "SELECT DISTINCT model FROM store.run_starts WHERE model IS NOT NULL",
        "tool": "SELECT DISTINCT model FROM store.calls WHERE role = 'tool'",
    }
    with read(project) as db:
        return {name: sorted(db.column(sql), key=str.casefold) for name, sql in queries.items()}
