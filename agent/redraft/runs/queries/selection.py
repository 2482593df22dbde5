"""A selection of runs as SQL, for other queries to build on."""

import json
from collections.abc import Sequence
from typing import Any

from redraft.runs.queries.outcomes import OUTCOMES
from redraft.runs.queries.search import search_condition
from redraft.runs.queries.themes import in_themes
from redraft.runs.selection import Selection

EVERY_RUN = "true"
_MOST_SPELT_OUT = 50
# Only the newest version of each scorer counts: versions are never pooled.
GRADE_COUNTS = """
    SELECT run_id,
        count(*) FILTER (passed) AS passed,
        count(*) FILTER (NOT passed) AS failed,
        count(*) FILTER (value IS NULL) AS unscored
    FROM (
        SELECT s.run_id, arg_max_null(s.passed, s.scored_at) AS passed,
            arg_max_null(s.value, s.scored_at) AS value
        FROM (FROM store.scores WHERE {where}) s
        JOIN store.run_ends e ON e.run_id = s.run_id AND e.delivered_round = s.round
        GROUP BY s.run_id, s.scorer
    )
    GROUP BY run_id
"""

_CONDITIONS = {
    "since": "started_at >= $since",
    "until": "started_at < $until + INTERVAL 1 DAY",
    "before": "started_at < $before",
    "model": "model = $model",
    "source": "source = $source",
    "stop_reason": "coalesce(stop_reason, 'running') = $stop_reason",
    "eval": "eval_id = $eval",
    "experiment": "experiment = $experiment",
    "conversation": "coalesce(conversation, run_id) = $conversation",
    "import_id": "import_id = $import_id",
    "in_evals": "(eval_id IS NOT NULL) = $in_evals",
    "outcome": "run_id IN (SELECT run_id FROM store.outcomes WHERE CASE $outcome {} END)".format(
        " ".join(f"WHEN '{name}' THEN {condition}" for name, (_, condition) in OUTCOMES.items())
    ),
    "revised": "(revisions > 0) = $revised",
    "broke_rule": "broke_rule = $broke_rule",
    "rule": "run_id IN (SELECT run_id FROM rule_audit "
    "WHERE rule = $rule AND status = coalesce($rule_status, status))",
    "steered": "(steered_from IS NOT NULL) = $steered",
    "category": "run_id IN (SELECT run_id FROM store.critics_issues WHERE category = $category)",
    "tool": "run_id IN (SELECT run_id FROM store.calls WHERE role = 'tool' AND model = $tool)",
    "thumbs": "run_id IN (SELECT run_id FROM store.thumbs WHERE thumb = $thumbs)",
    "passed": f"""run_id IN (
        SELECT run_id FROM ({GRADE_COUNTS.format(where="true")})
        WHERE CASE WHEN $passed THEN passed > 0 AND failed + unscored = 0 ELSE failed > 0 END
    )""",
}


def one_of(column: str, values: Sequence[str]) -> tuple[str, dict[str, Any]]:
    """A condition that a column holds one of these values, and its named parameters.

    A few are spelt out, and many are given their range, so that DuckDB skips the row groups that
    hold none of them. Many go as JSON, which binds in a moment where a list takes seconds.
    """
    if not values:
        return "false", {}
    if len(values) <= _MOST_SPELT_OUT:
        named = {f"{column}{at}": value for at, value in enumerate(values)}
        return f"{column} IN ({', '.join(f'${name}' for name in named)})", named
    named = {"low": min(values), "high": max(values), "all": json.dumps(list(values))}
    return (
        f"({column} BETWEEN ${column}_low AND ${column}_high AND {column} IN "
        f"""(SELECT unnest(from_json(${column}_all, '["VARCHAR"]'))))""",
        {f"{column}_{name}": value for name, value in named.items()},
    )


def starts_for(wanted: Selection) -> str:
    """What to select from, in a query that needs only the runs' starts, and so can skip a join."""
    if wanted.superseded:
        return (
            "(SELECT *, coalesce(len(violations) > 0, false) AS broke_rule "
            "FROM store.run_starts LEFT JOIN store.run_ends USING (run_id))"
        )
    if wanted.stop_reason is wanted.revised is wanted.broke_rule is None:
        return "(FROM store.run_starts ANTI JOIN store.superseded USING (run_id))"
    return "store.run_facts"


def where_clause(wanted: Selection) -> tuple[str, dict[str, Any]]:
    """A condition on `starts_for` or `store.run_facts`, and its named parameters."""
    parameters = {name: v for name in _CONDITIONS if (v := getattr(wanted, name)) is not None}
    conditions = [_CONDITIONS[name] for name in parameters]
    if wanted.rule is not None:
        parameters["rule_status"] = wanted.rule_status
    variants = None if wanted.variant is None else wanted.variants
    lists = {"variant": variants, "run_id": wanted.run_ids, "user_id": wanted.users}
    others = [one_of(column, values) for column, values in lists.items() if values is not None]
    if wanted.themes is not None:
        others.append(in_themes(wanted.themes, wanted.fault))
    others += filter(None, [search_condition(wanted.search)])
    for condition, named in others:
        conditions.append(condition)
        parameters |= named
    return " AND ".join(conditions) or EVERY_RUN, parameters
