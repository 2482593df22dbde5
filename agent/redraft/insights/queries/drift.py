"""One variant's evals of one suite, paired case by case."""

import json
from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple, TypedDict

from redraft.core.project import Project
from redraft.runs.queries.endings import FAILED
from redraft.runs.queries.selection import one_of, where_clause
from redraft.runs.selection import Selection
from redraft.store.connection import read


class EvalPair(NamedTuple):
    variant: str
    earlier: str
    later: str


class SuiteEval(TypedDict):
    """One variant in one eval. `wanted` says if any of its runs is selected."""

    suite: str
    variant: str
    eval_id: str
    ran_at: datetime
    version: int | None
    variant_hash: str
    model: str | None
    errors: int
    wanted: bool


class RateChange(TypedDict):
    pair: int
    before: float | None
    after: float | None
    cases: int


class FallenCase(TypedDict):
    before: float
    after: float
    failing_run_id: str


class Failure(TypedDict):
    run_id: str
    case_id: str
    question: str
    reason: str | None


# Only a scorer version that has scored both evals counts, so a stricter judge is not a fall, and
# scoring one of them again hides none. Replays, outages and runs that lack a score are left out.
_PAIRED_CASES = """
WITH pairs AS (
    SELECT unnest(from_json($pairs,
        '[{"pair": "INTEGER", "variant": "VARCHAR", "earlier": "VARCHAR", "later": "VARCHAR"}]'
    ), recursive := true)
), made AS (
    SELECT pair, eval_id = later AS is_later, r.*
    FROM (SELECT *, unnest([earlier, later]) AS eval_id FROM pairs)
    JOIN store.eval_runs r USING (eval_id, variant)
    -- Said again as a constant, which DuckDB applies before the view's joins.
    WHERE list_contains($evals, r.eval_id) AND NOT outage
        AND run_id NOT IN (SELECT run_id FROM store.replays WHERE list_contains($evals, eval_id))
), grades AS (
    SELECT pair, is_later, run_id, scorer, scorer_version, passed, scored_at
    FROM made m JOIN store.scores s USING (run_id) WHERE s.round = m.delivered_round AND NOT errored
    UNION ALL
    -- A variant that failed to answer has passed nothing.
    SELECT pair, is_later, run_id, scorer, scorer_version, false, NULL
    FROM made JOIN store.eval_scorers USING (eval_id) WHERE errored
), shared AS (
    SELECT pair, scorer, scope,
        arg_max(v.scorer_version, (scored, coalesce(latest, 'epoch'))) AS scorer_version
    FROM (
        SELECT pair, scorer, scorer_version, max(scored_at) AS latest,
            least(count(passed) FILTER (is_later), count(passed) FILTER (NOT is_later)) AS scored
        FROM grades GROUP BY ALL HAVING bool_or(is_later) AND bool_or(NOT is_later)
    ) v
    JOIN pairs USING (pair)
    JOIN (FROM store.eval_scorers WHERE decides) e USING (scorer)
    WHERE e.eval_id IN (earlier, later)
    GROUP BY pair, scorer, scope HAVING count(DISTINCT e.eval_id) = 2
), outcomes AS (
    SELECT pair, is_later, run_id, case_hash, seen, CASE
        WHEN errored OR len(any_value(violations)) > 0 THEN 0
        WHEN count(passed) = count(*) THEN min(CAST(passed AS INTEGER))
    END AS passed
    FROM made JOIN shared USING (pair)
    LEFT JOIN grades USING (pair, is_later, run_id, scorer, scorer_version)
    WHERE list_contains(scopes, scope)
    GROUP BY pair, is_later, run_id, case_hash, seen, errored
), by_case AS (
    SELECT pair, case_hash,
        avg(passed) FILTER (NOT is_later) AS before, avg(passed) FILTER (is_later) AS after,
        min(seen) FILTER (NOT is_later) AS seen_before, min(seen) FILTER (is_later) AS seen_after,
        min(run_id) FILTER (is_later AND passed = 0) AS failing_run_id
    FROM outcomes GROUP BY ALL
), paired AS (
    -- Cases that sent the same text count as one, by whichever eval told fewer of them apart.
    SELECT pair, avg(before) AS before, avg(after) AS after, min(failing_run_id) AS failing_run_id
    FROM (
        SELECT *, CASE
            WHEN before IS NULL OR after IS NULL THEN 'unpaired ' || case_hash
            WHEN count(DISTINCT seen_before) OVER one < count(DISTINCT seen_after) OVER one
            THEN seen_before ELSE seen_after
        END AS seen
        FROM by_case WINDOW one AS (PARTITION BY pair, before IS NULL OR after IS NULL)
    )
    GROUP BY pair, seen
)
"""


def suite_evals(project: Project, wanted: Selection) -> list[SuiteEval]:
    """Each variant in each finished eval, oldest first.

    One that mostly replayed the cache measured nothing new, and is left out.
    """
    where, parameters = where_clause(wanted)
    query = f"""
        SELECT coalesce(e.suite, e.name) AS suite, f.variant, eval_id, min(f.started_at) AS ran_at,
            max(f.variant_version) AS version, max(f.variant_hash) AS variant_hash,
            max(f.model) AS model, count(*) FILTER ({FAILED}) AS errors,
            bool_or(f.meets) AS wanted
        FROM (
            SELECT *, coalesce({where}, false) AS meets FROM store.run_facts
            WHERE eval_id IS NOT NULL
        ) f
        JOIN evals e USING (eval_id)
        LEFT JOIN (SELECT run_id AS replay FROM store.replays) ON replay = run_id
        WHERE e.status = 'finished'
        GROUP BY ALL HAVING 2 * count(replay) <= count(*) ORDER BY ran_at, eval_id
    """
    with read(project) as db:
        return db.select(SuiteEval, query, parameters)


def paired_pass_rates(project: Project, pairs: Sequence[EvalPair]) -> list[RateChange]:
    """How many `cases` of each pair went from each pass rate, over repeats, to each other."""
    with read(project) as db:
        return db.select(
            RateChange,
            f"{_PAIRED_CASES} SELECT pair, before, after, count(*) AS cases FROM paired "
            "GROUP BY ALL ORDER BY ALL",
            _parameters(pairs),
        )


def newly_failing(project: Project, pair: EvalPair) -> list[FallenCase]:
    """The cases that pass less often than they did, the furthest fall first."""
    with read(project) as db:
        return db.select(
            FallenCase,
            f"{_PAIRED_CASES} SELECT before, after, failing_run_id FROM paired "
            "WHERE after < before "
            "ORDER BY after - before, failing_run_id",
            _parameters([pair]),
        )


def describe_failures(project: Project, run_ids: Sequence[str]) -> dict[str, Failure]:
    """Each run's case and question, and why its eval's scorers failed it."""
    if not run_ids:
        return {}
    among, ids = one_of("run_id", run_ids)
    with read(project) as db:
        rows = db.select(
            Failure,
            f"""
            SELECT run_id, case_id, left(question, 300) AS question,
                coalesce('It breaks a rule: ' || violations[1], reason, stop_detail) AS reason
            FROM (FROM store.run_facts WHERE {among})
            LEFT JOIN (
                SELECT run_id, string_agg(scorer || ': ' || left(reason, 300), ' ') AS reason
                FROM store.eval_grades WHERE {among} AND NOT passed GROUP BY run_id
            ) USING (run_id)
            """,
            ids,
        )
    return {row["run_id"]: row for row in rows}


def _parameters(pairs: Sequence[EvalPair]) -> dict[str, Any]:
    return {
        "pairs": json.dumps([each._asdict() | {"pair": at} for at, each in enumerate(pairs)]),
        "evals": sorted({eval_id for each in pairs for eval_id in (each.earlier, each.later)}),
    }
