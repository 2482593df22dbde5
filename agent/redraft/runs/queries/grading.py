"""Which of some runs are to be scored, and how far that has got."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from redraft.core.project import Project
from redraft.runs.queries.endings import ANSWERED
from redraft.runs.queries.selection import where_clause
from redraft.runs.selection import Selection
from redraft.scorers.scoring import JUDGE_FAILED, Scorer
from redraft.store.connection import read


class Standing(NamedTuple):
    """`lacking` are the runs that a scorer has yet to see, and `answers` counts theirs."""

    runs: int
    scored: int
    lacking: list[str]
    answers: int


def by_any_of(scorers: Sequence[Scorer]) -> tuple[str, dict[str, Any]]:
    """A condition on `store.scores`."""
    pairs = [f"{each.name}\n{each.version}" for each in scorers]
    return "list_contains($pairs::VARCHAR[], scorer || chr(10) || scorer_version)", {"pairs": pairs}


def scoring_standing(
    project: Project, wanted: Selection, sample: int | None, scorers: Sequence[Scorer]
) -> Standing:
    """A sample goes by a hash of the runs' ids, so a larger one holds a smaller one."""
    where, parameters = where_clause(wanted)
    by, pairs = by_any_of(scorers)
    query = f"""
        WITH drawn AS (
            SELECT run_id, delivered_round, least(delivered_round, 1) + 1 AS answers,
                md5(run_id) AS place
            FROM store.run_facts WHERE {where} AND {ANSWERED} ORDER BY place
            {"" if sample is None else f"LIMIT {sample:d}"}
        ), firsts AS (
            SELECT run_id, min(round) AS first FROM store.rounds SEMI JOIN drawn USING (run_id)
            WHERE kind <> 'thought' GROUP BY run_id
        ), tried AS (
            SELECT run_id, count(value) AS valued, count(*) FILTER (
                value IS NOT NULL OR NOT starts_with(reason, $failed)
            ) AS seen
            FROM store.scores JOIN drawn USING (run_id) JOIN firsts USING (run_id)
            WHERE {by} AND round IN (first, delivered_round) GROUP BY run_id
        ), due AS (
            SELECT *, (1 + (first <> delivered_round)::INTEGER) * len($pairs) AS needed
            FROM drawn JOIN firsts USING (run_id) LEFT JOIN tried USING (run_id)
        )
        SELECT count(*) AS runs, count(*) FILTER (valued = needed) AS scored,
            coalesce(list(run_id ORDER BY place) FILTER (coalesce(seen, 0) < needed), [])
                AS lacking,
            coalesce(sum(answers) FILTER (coalesce(seen, 0) < needed), 0)::INTEGER AS answers
        FROM due
    """
    with read(project) as db:
        return db.only(Standing, query, parameters | pairs | {"failed": JUDGE_FAILED})
