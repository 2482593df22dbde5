"""What went wrong in a period, for the periodic review."""

from typing import TypedDict

from redraft.core.project import Project
from redraft.insights.queries.trends import ASKERS_THUMBS, GRADES, over_runs
from redraft.runs.queries.endings import FAILED
from redraft.runs.selection import Selection
from redraft.store.connection import read


class CommonError(TypedDict):
    error: str
    runs: int
    run_id: str


class ScorerFailures(TypedDict):
    scorer: str
    scorer_version: str
    scored: int
    unscored: int
    failed: int
    run_id: str
    reason: str


class ThumbDown(TypedDict):
    run_id: str
    variant: str
    comment: str


def common_errors(project: Project, wanted: Selection, limit: int) -> list[CommonError]:
    """Errors that differ only in their numbers, such as a request's id, are one kind."""
    query = f"""
        SELECT arg_max(stop_detail, started_at) AS error, count(*) AS runs,
            arg_max(run_id, started_at) AS run_id
        FROM runs WHERE {FAILED}
        GROUP BY regexp_replace(left(stop_detail, 120), '[0-9]{{4,}}', '', 'g')
        ORDER BY runs DESC, error LIMIT $limit
    """
    return over_runs(project, CommonError, query, wanted, limit=limit)


def failures_by_scorer(project: Project, wanted: Selection, limit: int) -> list[ScorerFailures]:
    """A row for each version of a scorer that failed something, with its latest failure."""
    query = f"""
        SELECT scorer, scorer_version, count(passed) AS scored, count(*) - count(value) AS unscored,
            count(*) FILTER (NOT passed) AS failed,
            arg_max(run_id, started_at) FILTER (NOT passed) AS run_id,
            arg_max(reason, started_at) FILTER (NOT passed) AS reason
        FROM ({GRADES}) GROUP BY ALL HAVING failed > 0 ORDER BY failed DESC, scorer LIMIT $limit
    """
    return over_runs(project, ScorerFailures, query, wanted, limit=limit)


def thumbs_down(project: Project, wanted: Selection, limit: int) -> list[ThumbDown]:
    """Those with a comment first, then the latest."""
    query = f"""
        SELECT run_id, variant, comment FROM runs JOIN {ASKERS_THUMBS} USING (run_id)
        WHERE thumb = 'down' ORDER BY coalesce(comment, '') = '', started_at DESC LIMIT $limit
    """
    return over_runs(project, ThumbDown, query, wanted, limit=limit)


def example_problem(project: Project, run_id: str, category: str) -> str:
    with read(project) as db:
        query = "SELECT problem FROM store.issues WHERE run_id = ? AND category = ? LIMIT 1"
        return db.value(query, [run_id, category]) or ""
