"""A selection of runs as SQL, for other queries to build on."""

import json
import re
from collections.abc import Sequence
from typing import Any

from redraft.core.errors import RedraftError
from redraft.runs.selection import Selection

EVERY_RUN = "true"
MOST_SEARCH_TERMS = 20
_MOST_PATTERNS = 3
_MOST_SPELT_OUT = 50
_TERM = re.compile(r'["“]([^"”]+)["”]|(\S+)')

_TEXTS = """
    SELECT run_id, run_id || ' ' || case_id || ' ' || question AS text FROM store.run_starts
    UNION ALL SELECT run_id, answer FROM store.rounds
    UNION ALL SELECT run_id, summary FROM store.critiques
    UNION ALL SELECT run_id, concat_ws(' ', problem, fix) FROM store.issues
    UNION ALL SELECT run_id, comment FROM store.feedback
"""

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
    "revised": "(revisions > 0) = $revised",
    "category": "run_id IN (SELECT run_id FROM store.issues WHERE category = $category)",
    "tool": "run_id IN (SELECT run_id FROM store.calls WHERE role = 'tool' AND model = $tool)",
    "thumbs": "run_id IN (SELECT run_id FROM store.feedback WHERE thumb = $thumbs)",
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
        return "(FROM store.run_starts LEFT JOIN store.run_ends USING (run_id))"
    if wanted.stop_reason is None and wanted.revised is None:
        return "(FROM store.run_starts ANTI JOIN store.superseded USING (run_id))"
    return "store.run_facts"


def where_clause(wanted: Selection) -> tuple[str, dict[str, Any]]:
    """A condition on `starts_for` or `store.run_facts`, and its named parameters."""
    parameters = {name: v for name in _CONDITIONS if (v := getattr(wanted, name)) is not None}
    conditions = [_CONDITIONS[name] for name in parameters]
    variants = None if wanted.variant is None else wanted.variants
    lists = {"variant": variants, "run_id": wanted.run_ids, "user_id": wanted.users}
    others = [one_of(column, values) for column, values in lists.items() if values is not None]

    terms = [phrase or word for phrase, word in _TERM.findall(wanted.search)]
    if len(terms) > MOST_SEARCH_TERMS:
        raise RedraftError(
            f"A search takes up to {MOST_SEARCH_TERMS} words. Put a long passage in double quotes."
        )
    if terms:
        others.append(_search(terms))
    for condition, named in others:
        conditions.append(condition)
        parameters |= named
    return " AND ".join(conditions) or EVERY_RUN, parameters


def _search(terms: Sequence[str]) -> tuple[str, dict[str, str]]:
    """A condition that each term is in one of a run's texts, in any letter case."""
    named = {f"term{index}": term for index, term in enumerate(terms)}
    tests = [f"contains(lower(text), lower(${name}))" for name in named]
    if len(terms) <= _MOST_PATTERNS and all(term.isascii() for term in terms):
        # Lowering all of history takes three times as long as a pattern. It is still needed for
        # the two other capitals that lower to ASCII: the dotted I and the kelvin sign.
        tests = [
            "if(contains(text, '\u0130') OR contains(text, '\u212a'), "
            f"{test}, regexp_matches(text, ${name}_pattern))"
            for name, test in zip(named, tests, strict=True)
        ]
        named |= {f"{name}_pattern": _in_any_case(term) for name, term in named.items()}
    found = " AND ".join(f"bool_or({test})" for test in tests)
    return f"run_id IN (SELECT run_id FROM ({_TEXTS}) GROUP BY run_id HAVING {found})", named


def _in_any_case(term: str) -> str:
    """Not `(?i)`, with which RE2 can't skip ahead to a word that starts with s or k."""
    return "".join(f"[{c.lower()}{c.upper()}]" if c.isalpha() else f"\\x{ord(c):02x}" for c in term)
