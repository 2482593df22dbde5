"""The reflection log: searching, filtering and paging runs."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any, NamedTuple

from redraft.core.project import Project
from redraft.core.records import RedraftError
from redraft.store.connection import read
from redraft.store.database import Database, Row
from redraft.store.paging import pages

MOST_SEARCH_TERMS = 20
_MOST_PATTERNS = 3
_WHOLE_RUNS_AT_ONCE = 200
_NEWEST_FIRST = "ORDER BY started_at DESC, run_id DESC"
_TERM = re.compile(r'["“]([^"”]+)["”]|(\S+)')

_TEXTS = """
    SELECT run_id, run_id || ' ' || case_id || ' ' || question AS text FROM store.run_starts
    UNION ALL SELECT run_id, answer FROM store.rounds
    UNION ALL SELECT run_id, summary FROM store.critiques
    UNION ALL SELECT run_id, concat_ws(' ', problem, fix) FROM store.issues
    UNION ALL SELECT run_id, comment FROM store.feedback
"""

# Only the newest version of each scorer counts: versions are never pooled.
_GRADES = """
    SELECT run_id,
        count(*) FILTER (passed) AS passed,
        count(*) FILTER (NOT passed) AS failed,
        count(*) FILTER (value IS NULL) AS unscored
    FROM (
        SELECT s.run_id, arg_max_null(s.passed, s.scored_at) AS passed,
            arg_max_null(s.value, s.scored_at) AS value
        FROM store.scores s
        JOIN store.run_ends e ON e.run_id = s.run_id AND e.delivered_round = s.round
        WHERE {where}
        GROUP BY s.run_id, s.scorer
    )
    GROUP BY run_id
"""

_CONDITIONS = {
    "since": "started_at >= $since",
    "until": "started_at < $until + INTERVAL 1 DAY",
    "variant": "variant = $variant",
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
        SELECT run_id FROM ({_GRADES.format(where="true")})
        WHERE CASE WHEN $passed THEN passed > 0 AND failed + unscored = 0 ELSE failed > 0 END
    )""",
    "run_ids": "run_id IN (SELECT unnest(string_split($run_ids, chr(10))))",
}


@dataclass(frozen=True)
class LogFilter:
    """A run is listed when it meets every field that is set. Dates are UTC and inclusive."""

    search: str = ""
    since: date | None = None
    until: date | None = None
    variant: str | None = None
    model: str | None = None
    source: str | None = None
    stop_reason: str | None = None
    eval: str | None = None
    experiment: str | None = None
    revised: bool | None = None
    category: str | None = None
    tool: str | None = None
    thumbs: str | None = None
    passed: bool | None = None
    run_ids: Sequence[str] | None = None


class Matches(NamedTuple):
    total: int
    run_ids: list[str]


def has_runs(project: Project) -> bool:
    with read(project) as db:
        return db.one("SELECT 1 FROM store.run_starts LIMIT 1") is not None


def find_runs(project: Project, wanted: LogFilter, *, limit: int, offset: int = 0) -> Matches:
    """A page of the matching runs, newest first. An offset past the end gives the last page."""
    where, parameters = where_clause(wanted)
    query = (
        f"SELECT run_id, count(*) OVER () AS total FROM {starts_for(wanted)} WHERE {where} "
        f"{_NEWEST_FIRST} LIMIT $limit OFFSET $offset"
    )
    with read(project) as db:
        rows = db.rows(query, parameters | {"limit": limit, "offset": offset})
        if not rows and offset and (total := find_runs(project, wanted, limit=1).total):
            return find_runs(project, wanted, limit=limit, offset=(total - 1) // limit * limit)
    return Matches(rows[0]["total"] if rows else 0, [row["run_id"] for row in rows])


def all_matches(project: Project, wanted: LogFilter) -> Iterator[list[str]]:
    """The id of every matching run, newest first, in pages that are small enough to load whole."""
    where, parameters = where_clause(wanted)
    query = f"SELECT run_id FROM {starts_for(wanted)} WHERE {where} {_NEWEST_FIRST}"
    for page in pages(project, query, parameters, _WHOLE_RUNS_AT_ONCE):
        yield [row["run_id"] for row in page]


def summarise_runs(project: Project, run_ids: Sequence[str]) -> list[Row]:
    """What the log shows of each run: its facts, the start of its answer, and its grades."""
    if not run_ids:
        return []
    # Spelt out, so that DuckDB skips the row groups that hold none of them.
    among = f"run_id IN ({', '.join('?' * len(run_ids))})"
    with read(project) as db:
        facts = _by_run(db, f"SELECT * FROM store.run_facts WHERE {among}", run_ids)
        thumbs = _by_run(db, f"SELECT run_id, thumb FROM store.feedback WHERE {among}", run_ids)
        grades = _by_run(db, _GRADES.format(where=f"s.{among}"), run_ids)
        answers = db.rows(
            f"SELECT run_id, round, left(answer, 400) AS answer FROM store.rounds WHERE {among}",
            run_ids,
        )
        critiques = db.rows(
            f"SELECT run_id, round, score FROM store.critiques WHERE {among} AND score IS NOT NULL",
            run_ids,
        )
    answer_of = {(row["run_id"], row["round"]): row["answer"] for row in answers}
    score_of = {(row["run_id"], row["round"]): row["score"] for row in critiques}
    blank = {"thumb": None, "passed": 0, "failed": 0, "unscored": 0}
    return [
        blank
        | run
        | thumbs.get(run_id, {})
        | grades.get(run_id, {})
        | {
            "answer": answer_of.get((run_id, run["delivered_round"])),
            "first_score": score_of.get((run_id, 0)),
            "delivered_score": score_of.get((run_id, run["delivered_round"])),
        }
        for run_id in run_ids
        if (run := facts.get(run_id))
    ]


def load_feedback_of(project: Project, run_ids: Sequence[str]) -> dict[str, Row]:
    """The thumb and comment of each of these runs that has either."""
    with read(project) as db:
        query = f"SELECT run_id, thumb, comment FROM feedback WHERE {_CONDITIONS['run_ids']}"
        rows = db.rows(query, {"run_ids": "\n".join(run_ids)})
    return {row.pop("run_id"): row for row in rows}


def filter_choices(project: Project) -> dict[str, list[str]]:
    """The variants, models and tools that runs have used."""
    queries = {
        "variant": "SELECT DISTINCT variant FROM store.run_starts",
        "model": "SELECT DISTINCT model FROM store.run_starts WHERE model IS NOT NULL",
        "tool": "SELECT DISTINCT model FROM store.calls WHERE role = 'tool'",
    }
    with read(project) as db:
        return {name: sorted(db.column(sql), key=str.casefold) for name, sql in queries.items()}


def _by_run(db: Database, query: str, run_ids: Sequence[str]) -> dict[str, Row]:
    return {row["run_id"]: row for row in db.rows(query, run_ids)}


def starts_for(wanted: LogFilter) -> str:
    """`store.run_facts` for a query that needs only the runs' starts, and so can skip its join."""
    if wanted.stop_reason is None and wanted.revised is None:
        return "(FROM store.run_starts ANTI JOIN store.superseded USING (run_id))"
    return "store.run_facts"


def where_clause(wanted: LogFilter) -> tuple[str, dict[str, Any]]:
    """A condition on `store.run_facts`, and its named parameters."""
    parameters = {name: v for name in _CONDITIONS if (v := getattr(wanted, name)) is not None}
    if wanted.run_ids is not None:
        # One string binds in a moment, where a list of 100,000 takes seconds.
        parameters["run_ids"] = "\n".join(wanted.run_ids)
    conditions = [_CONDITIONS[name] for name in parameters]

    terms = [phrase or word for phrase, word in _TERM.findall(wanted.search)]
    if len(terms) > MOST_SEARCH_TERMS:
        raise RedraftError(
            f"A search takes up to {MOST_SEARCH_TERMS} words. Put a long passage in double quotes."
        )
    if terms:
        condition, named = _search(terms)
        conditions.append(condition)
        parameters |= named
    return " AND ".join(conditions) or "true", parameters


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
