"""One variant's evals of one suite, paired case by case."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from redraft.history.connection import read
from redraft.history.database import Row
from redraft.history.endings import FAILED
from redraft.history.log import LogFilter, where_clause


class EvalPair(NamedTuple):
    variant: str
    earlier: str
    later: str


# Only scorers that both evals have in the same version count, so a stricter judge is not a fall.
# A run that errored, or that an unscored result leaves undecided, is left out.
_PAIRED_CASES = """
WITH pairs AS (
    SELECT unnest(from_json($pairs,
        '[{"pair": "INTEGER", "variant": "VARCHAR", "earlier": "VARCHAR", "later": "VARCHAR"}]'
    ), recursive := true)
), shared AS (
    SELECT pair, variant, unnest([earlier, later]) AS eval_id, unnest([false, true]) AS is_later,
        a.scorer
    FROM pairs
    JOIN store.eval_scorers a ON a.eval_id = earlier AND a.decides
    JOIN store.eval_scorers b
        ON b.eval_id = later AND b.scorer = a.scorer AND b.scorer_version = a.scorer_version
), outcomes AS (
    SELECT pair, is_later, run_id,
        CASE WHEN bool_or(NOT passed) THEN 0 WHEN count(passed) = count(*) THEN 1 END AS passed
    FROM shared JOIN store.eval_grades g USING (eval_id, variant, scorer)
    -- Said again as a constant, which DuckDB applies before the view's joins.
    WHERE list_contains($evals, g.eval_id)
    GROUP BY ALL
), paired AS (
    SELECT pair, case_hash,
        avg(passed) FILTER (NOT is_later) AS before, avg(passed) FILTER (is_later) AS after,
        min(run_id) FILTER (NOT is_later AND passed = 1) AS passing_run_id,
        min(run_id) FILTER (is_later AND passed = 0) AS failing_run_id
    FROM outcomes JOIN store.run_starts USING (run_id)
    GROUP BY ALL
)
"""


def suite_evals(wanted: LogFilter) -> list[Row]:
    """Each variant in each finished eval, oldest first. `wanted` says if it meets the filter."""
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
        WHERE e.status = 'finished' GROUP BY ALL ORDER BY ran_at, eval_id
    """
    with read() as db:
        return db.rows(query, parameters)


def paired_pass_rates(pairs: Sequence[EvalPair]) -> list[Row]:
    """How many `cases` of each pair went from each pass rate, over repeats, to each other."""
    with read() as db:
        return db.rows(
            f"{_PAIRED_CASES} SELECT pair, before, after, count(*) AS cases FROM paired "
            "GROUP BY ALL ORDER BY ALL",
            _parameters(pairs),
        )


def newly_failing(pair: EvalPair) -> list[Row]:
    """The cases that pass less often than they did, the furthest fall first."""
    with read() as db:
        return db.rows(
            f"{_PAIRED_CASES} SELECT * FROM paired WHERE after < before "
            "ORDER BY after - before, failing_run_id",
            _parameters([pair]),
        )


def describe_failures(run_ids: Sequence[str]) -> dict[str, Row]:
    """Each run's case and question, and why its eval's scorers failed it."""
    if not run_ids:
        return {}
    # Spelt out, so that DuckDB skips the row groups that hold none of them.
    among = f"run_id IN ({', '.join(f'${at + 1}' for at in range(len(run_ids)))})"
    with read() as db:
        rows = db.rows(
            f"""
            SELECT run_id, case_id, left(question, 300) AS question, reason
            FROM (FROM store.run_starts WHERE {among})
            LEFT JOIN (
                SELECT run_id, string_agg(scorer || ': ' || left(reason, 300), ' ') AS reason
                FROM store.eval_grades WHERE {among} AND NOT passed GROUP BY run_id
            ) USING (run_id)
            """,
            run_ids,
        )
    return {row["run_id"]: row for row in rows}


def _parameters(pairs: Sequence[EvalPair]) -> Row:
    return {
        "pairs": json.dumps([each._asdict() | {"pair": at} for at, each in enumerate(pairs)]),
        "evals": sorted({eval_id for each in pairs for eval_id in (each.earlier, each.later)}),
    }
