"""An eval's totals, its grid of cases by variants, and its rows for export."""

from collections.abc import Iterator, Sequence
from typing import Literal, TypedDict, get_args

from redraft.core.details import CutShort
from redraft.core.project import Project
from redraft.runs.queries.selection import one_of
from redraft.runs.queries.teams import team_of_evals
from redraft.store.connection import read
from redraft.store.database import narrowed
from redraft.store.paging import forget_pages

GridFilter = Literal["all", "failures", "disagreements", "errors", "unscored"]
Outcome = Literal["passed", "failed", "unscored", "error"]

GRID_FILTERS: tuple[GridFilter, ...] = get_args(GridFilter)
_RUNS_AT_ONCE = 1000


class VariantTotals(TypedDict):
    runs: int
    cases: int
    cut_short: int
    violations: int
    passed: int
    failed: int
    unscored: int
    errors: int
    cost: float | None
    median_seconds: float | None


class _OfVariant(VariantTotals):
    variant: str


class ScorerTotals(TypedDict):
    """`cases` and `case_sd` count what the model saw once."""

    mean: float | None
    pass_rate: float | None
    scored: int
    unscored: int
    cases: int
    case_sd: float | None


class _OfScorer(ScorerTotals):
    variant: str
    scorer: str


class ScorerFacts(TypedDict):
    scorer: str
    scorer_version: str
    kind: str
    decides: bool


class Spending(TypedDict):
    calls: int
    cached_calls: int
    known_spend: float
    unpriced: int


class Problem(TypedDict):
    """Why runs errored, where `scorer` is None, or else went unscored."""

    scorer: str | None
    reason: str
    runs: int


class _Positions(TypedDict):
    all: list[int] | None
    failures: list[int] | None
    disagreements: list[int] | None
    errors: list[int] | None
    unscored: list[int] | None


class Texts(TypedDict):
    question: str
    expected: str | None
    answer: str | None


class _RunTexts(Texts):
    run_id: str


class _Cell(TypedDict):
    run_id: str
    case_id: str
    variant: str
    repeat: int
    outcome: Outcome
    stop_detail: str
    violations: list[str]


class GridRun(_Cell, Texts):
    """It has `values` where all of its scores are there, and none has a pass mark."""

    values: list[float]
    failed_by: list[str]


class Grade(TypedDict):
    run_id: str
    scorer: str
    value: float | None
    passed: bool | None
    reason: str | None


class _Measured(_Cell):
    errored: bool
    cost: float | None
    seconds: float | None
    cut_short: CutShort | None


class ResultRun(_Measured, Texts):
    grades: dict[str, Grade]


def variant_totals(project: Project, eval_id: str) -> dict[str, VariantTotals]:
    with read(project) as db:
        rows = db.select(
            _OfVariant,
            """
            SELECT
                variant, count(*) AS runs, count(DISTINCT seen) AS cases,
                count(cut_short) AS cut_short,
                count(*) FILTER (len(violations) > 0 AND NOT errored) AS violations,
                count(*) FILTER (outcome = 'passed') AS passed,
                count(*) FILTER (outcome = 'failed') AS failed,
                count(*) FILTER (outcome = 'unscored') AS unscored,
                count(*) FILTER (outcome = 'error') AS errors,
                CASE WHEN NOT bool_or(cost IS NULL AND NOT errored) THEN fsum(cost) END AS cost,
                median(seconds) FILTER (NOT errored) AS median_seconds
            FROM store.eval_outcomes WHERE eval_id = ? GROUP BY variant
            """,
            [eval_id],
        )
    return {row["variant"]: narrowed(VariantTotals, row) for row in rows}


def scorer_totals(project: Project, eval_id: str) -> dict[tuple[str, str], ScorerTotals]:
    """By variant and scorer."""
    with read(project) as db:
        rows = db.select(
            _OfScorer,
            """
            SELECT
                variant, scorer, sum(total) / nullif(sum(scored), 0) AS mean,
                sum(passes) / nullif(sum(decided), 0) AS pass_rate,
                sum(scored) AS scored, sum(due - scored) AS unscored,
                count(case_mean) AS cases, stddev_samp(case_mean) AS case_sd
            FROM (
                SELECT
                    variant, scorer, count(*) AS due, count(value) AS scored, sum(value) AS total,
                    avg(value) AS case_mean, count(passed) AS decided,
                    count(*) FILTER (passed) AS passes
                FROM store.eval_grades
                JOIN (SELECT run_id, seen FROM store.eval_runs WHERE eval_id = $eval) USING (run_id)
                WHERE eval_id = $eval GROUP BY variant, scorer, seen
            )
            GROUP BY variant, scorer
            """,
            {"eval": eval_id},
        )
    return {(row["variant"], row["scorer"]): narrowed(ScorerTotals, row) for row in rows}


def scorer_facts(project: Project, eval_id: str) -> list[ScorerFacts]:
    with read(project) as db:
        return db.select(
            ScorerFacts,
            "SELECT scorer, scorer_version, kind, decides FROM store.eval_scorers "
            "WHERE eval_id = ? ORDER BY position, scorer",
            [eval_id],
        )


def spending(project: Project, eval_id: str) -> Spending:
    """Model calls and the money known to have gone out, for runs that were redone too."""
    with read(project) as db:
        return db.only(
            Spending,
            """
            SELECT
                count(*) AS calls, count(*) FILTER (c.cached) AS cached_calls,
                coalesce(fsum(c.cost) FILTER (NOT c.cached), 0) AS known_spend,
                count(*) FILTER (NOT c.cached AND c.cost IS NULL) AS unpriced
            FROM store.calls c JOIN store.run_starts s USING (run_id)
            WHERE s.eval_id = ? AND c.role <> 'tool'
                AND (s.source <> 'import' OR c.scorer IS NOT NULL)
            """,
            [eval_id],
        )


def self_judged(project: Project, eval_id: str) -> bool:
    """Whether one of the eval's judges is a model that wrote answers in it."""
    with read(project) as db:
        query = "SELECT scorer_version FROM store.eval_scorers WHERE eval_id = ? AND kind = 'judge'"
        judges = {version.rpartition("/")[0] for version in db.column(query, [eval_id])}
        return not judges.isdisjoint(team_of_evals(project, eval_id).authors)


def count_answers(project: Project, eval_id: str) -> int:
    """Whole answers in the runs that can be scored, drafts included."""
    with read(project) as db:
        return db.value(
            "SELECT count(*) FROM store.rounds JOIN store.eval_runs USING (run_id) "
            "WHERE eval_id = ? AND kind <> 'thought' AND NOT errored",
            [eval_id],
        )


def commonest_problems(
    project: Project, eval_id: str, limit: int = 3, scorer: str | None = None
) -> list[Problem]:
    with read(project) as db:
        return db.select(
            Problem,
            """
            SELECT scorer, reason, count(*) AS runs FROM (
                SELECT NULL AS scorer, stop_detail AS reason
                FROM store.eval_runs WHERE eval_id = $eval AND errored
                UNION ALL
                SELECT scorer, coalesce(reason, 'No score has been given yet.')
                FROM store.eval_grades WHERE eval_id = $eval AND value IS NULL
            )
            WHERE $scorer IS NULL OR scorer = $scorer
            GROUP BY scorer, reason ORDER BY runs DESC, reason LIMIT $limit
            """,
            {"eval": eval_id, "limit": limit, "scorer": scorer},
        )


def grid_cases(project: Project, eval_id: str) -> dict[GridFilter, list[int]]:
    """The positions of the cases that each filter shows, in order."""
    with read(project) as db:
        found = db.only(
            _Positions,
            """
            SELECT
                list(position) AS "all", list(position) FILTER (failed) AS failures,
                list(position) FILTER (differ) AS disagreements,
                list(position) FILTER (errored) AS errors,
                list(position) FILTER (unscored) AS unscored
            FROM (
                SELECT
                    position, bool_or(failures > 0) AS failed,
                    min(share) < max(share) AS differ,
                    bool_or(errored) AS errored, bool_or(unscored) AS unscored
                FROM (
                    SELECT
                        position, count(*) FILTER (outcome = 'failed') AS failures,
                        failures / nullif(count(*) FILTER (outcome IN ('passed', 'failed')), 0)
                            AS share,
                        bool_or(errored) AS errored, bool_or(any_unscored) AS unscored
                    FROM store.eval_outcomes WHERE eval_id = ? GROUP BY position, variant
                )
                GROUP BY position
            )
            """,
            [eval_id],
        )
    return {name: sorted(found[name] or []) for name in GRID_FILTERS}


def grid_runs(project: Project, eval_id: str, positions: Sequence[int]) -> list[GridRun]:
    """The runs of one page of cases. Each has the start of the texts of its cell's first run."""
    if not positions:
        return []
    page = [eval_id, min(positions), max(positions), list(positions)]
    with read(project) as db:
        runs = db.select(
            _Cell,
            """
            SELECT run_id, case_id, variant, repeat, outcome, stop_detail, violations
            FROM store.eval_outcomes
            WHERE eval_id = ? AND position BETWEEN ? AND ? AND list_contains(?, position)
            ORDER BY position, repeat
            """,
            page,
        )
        failed_by = db.mapping(
            "SELECT run_id, list(scorer ORDER BY scorer_position) "
            "FROM store.eval_grades WHERE eval_id = ? AND position BETWEEN ? AND ? "
            "AND list_contains(?, position) AND NOT passed GROUP BY run_id",
            page,
        )
        unmarked = db.mapping(
            "SELECT run_id, list(value ORDER BY scorer_position) "
            "FROM store.eval_grades WHERE eval_id = ? AND position BETWEEN ? AND ? "
            "AND list_contains(?, position) GROUP BY run_id "
            "HAVING count(value) = count(*) AND count(passed) = 0",
            page,
        )
        firsts = {(run["case_id"], run["variant"]): run["run_id"] for run in reversed(runs)}
        texts = _texts(project, list(firsts.values()), longest=300)
    return [
        {
            **run,
            **texts[firsts[run["case_id"], run["variant"]]],
            "failed_by": failed_by.get(run["run_id"], []),
            "values": unmarked.get(run["run_id"], []),
        }
        for run in runs
    ]


def result_rows(
    project: Project, eval_id: str, cases: int, runs_a_case: int
) -> Iterator[ResultRun]:
    """Every run, in the order of the cases. History is held only while a page is fetched."""
    at_once = max(_RUNS_AT_ONCE // runs_a_case, 1)
    for page, first in enumerate(range(0, cases, at_once), 1):
        where = {"eval": eval_id, "first": first, "last": first + at_once - 1}
        with read(project) as db:
            runs = db.select(
                _Measured,
                """
                SELECT
                    run_id, case_id, variant, repeat, outcome, stop_detail, errored, cost, seconds,
                    cut_short, violations
                FROM store.eval_outcomes o JOIN store.eval_variants v USING (eval_id, variant)
                WHERE eval_id = $eval AND o.position BETWEEN $first AND $last
                ORDER BY o.position, v.position, o.repeat
                """,
                where,
            )
            grades = db.select(
                Grade,
                """
                SELECT run_id, scorer, value, passed, reason
                FROM store.eval_grades
                WHERE eval_id = $eval AND position BETWEEN $first AND $last
                ORDER BY scorer_position
                """,
                where,
            )
            texts = _texts(project, [run["run_id"] for run in runs], longest=2**30)
        by_run: dict[str, dict[str, Grade]] = {}
        for grade in grades:
            by_run.setdefault(grade["run_id"], {})[grade["scorer"]] = grade
        for run in runs:
            yield {**run, **texts[run["run_id"]], "grades": by_run.get(run["run_id"], {})}
        forget_pages(page)


def _texts(project: Project, run_ids: Sequence[str], longest: int) -> dict[str, Texts]:
    among, ids = one_of("run_id", run_ids)
    with read(project) as db:
        rows = db.select(
            _RunTexts,
            f"""
            SELECT run_id, left(question, $longest) AS question,
                left(case_definition ->> 'expected', $longest) AS expected, answer
            FROM (FROM store.run_starts WHERE {among}) LEFT JOIN (
                SELECT run_id, left(answer, $longest) AS answer
                FROM store.rounds JOIN store.run_ends USING (run_id)
                WHERE round = delivered_round AND {among}
            ) USING (run_id)
            """,
            ids | {"longest": longest},
        )
    return {row["run_id"]: narrowed(Texts, row) for row in rows}
