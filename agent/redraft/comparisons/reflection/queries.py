"""A variant's rounds, critiques and spending, as tables."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from redraft.comparisons.queries import GRADES, Side
from redraft.core.project import Project
from redraft.store.connection import read

if TYPE_CHECKING:
    import pandas as pd


def round_results(project: Project, side: Side, scorers: Sequence[str]) -> "pd.DataFrame":
    """A row for each whole answer, in order.

    `origin` is the first round that had the same text. `verdict` is the critic's own, which
    `accept_score` and `major_issues_only` can overrule. A run picks its best answer by `rank`.
    """
    with read(project) as db:
        return db.frame(
            f"""
            WITH {side.runs},
            answers AS (
                SELECT
                    r.run_id, r.case_hash, r.repeat, r.seen, r.scopes, r.delivered_round,
                    r.strategy, r.stop_reason, d.round, d.words,
                    coalesce(TRY_CAST(d.details ->> 'same_as' AS INTEGER), d.round) AS origin,
                    coalesce(json_array_length(d.details, 'unmet'), 0) > 0 AS unmet,
                    TRY_CAST(d.details ->> 'accept_score' AS INTEGER) AS accept_score,
                    (d.details ->> 'major_issues_only') IS NOT NULL AS major_issues_only
                FROM runs r JOIN store.rounds d USING (run_id)
                WHERE NOT r.errored AND d.kind <> 'thought'
            ), {GRADES},
            reviews AS (
                SELECT
                    run_id, round, max(verdict) AS verdict, max(score) AS score,
                    max(len(strengths)) AS followed
                FROM store.critiques SEMI JOIN runs USING (run_id) GROUP BY run_id, round
            ), majors AS (
                SELECT DISTINCT run_id, round, true AS major
                FROM store.issues SEMI JOIN runs USING (run_id) WHERE severity = 'major'
            )
            SELECT
                a.run_id, a.case_hash AS "case", a.repeat, a.seen, g.due, a.round, a.origin,
                a.unmet, a.stop_reason, a.round = a.delivered_round AS delivered, g.value,
                CAST(g.passed AS DOUBLE) AS passed, c.verdict, major IS NOT NULL AS major,
                CAST(c.score AS DOUBLE) AS critic_score,
                CAST(if(a.strategy = 'constitution', c.followed, c.score) AS DOUBLE) AS rank,
                CAST(a.accept_score AS DOUBLE) AS accept_score, a.major_issues_only,
                CAST(nullif(a.words, 0) AS DOUBLE) AS words
            FROM answers a JOIN grades g USING (run_id, round)
            LEFT JOIN reviews c USING (run_id, round) LEFT JOIN majors USING (run_id, round)
            ORDER BY a.run_id, a.round
            """,
            side.where | {"scorers": list(scorers)},
        )


def step_spending(project: Project, side: Side) -> "pd.DataFrame":
    """What each step added to each run. NaN where a price or a count is unknown.

    Step 0 writes the draft, step 1 is its critique, and step 2 the first revision with its own.
    """
    with read(project) as db:
        return db.frame(
            f"""
            WITH {side.runs}, own AS (
                SELECT
                    run_id, coalesce(round, 0) AS round, cost,
                    input_tokens + output_tokens AS tokens,
                    role = 'author' OR coalesce(started_at < min(started_at)
                        FILTER (role = 'critic') OVER (PARTITION BY run_id), true) AS drafting
                FROM store.calls SEMI JOIN runs USING (run_id)
                WHERE scorer IS NULL AND role <> 'tool'
                    AND (error IS NULL OR cost IS DISTINCT FROM 0)
            )
            SELECT
                run_id, CASE WHEN round = 0 AND drafting THEN 0 ELSE round + 1 END AS step,
                CASE WHEN count(cost) = count(*) THEN sum(cost) END AS cost,
                CASE WHEN count(tokens) = count(*) THEN CAST(sum(tokens) AS DOUBLE) END AS tokens
            FROM own GROUP BY run_id, step
            """,
            side.where,
        )


def revision_causes(project: Project, side: Side) -> "pd.DataFrame":
    """The kinds of issue in each critique: the major ones, or all where none is."""
    with read(project) as db:
        return db.frame(
            f"""
            WITH {side.runs}, weighed AS (
                SELECT run_id, round, coalesce(criterion, '') AS criterion, category
                FROM store.issues SEMI JOIN runs USING (run_id)
                QUALIFY severity = min(severity) OVER (PARTITION BY run_id, round)
            )
            SELECT DISTINCT run_id, round, criterion, if(criterion = '', category, '') AS category
            FROM weighed
            """,
            side.where,
        )


def draft_hashes(project: Project, side: Side) -> "pd.DataFrame":
    with read(project) as db:
        return db.frame(
            f"WITH {side.runs} SELECT run_id, hash(answer) AS draft FROM store.rounds "
            "SEMI JOIN runs USING (run_id) WHERE round = 0",
            side.where,
        )
