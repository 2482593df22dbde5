"""History's figures, added up in SQL over a selection, so that a click finds the same runs."""

from dataclasses import replace
from datetime import date
from typing import Any, Literal, TypedDict

from redraft.core.project import Project
from redraft.core.records import Category, Thumb
from redraft.runs.queries.endings import ANSWERED, FAILED
from redraft.runs.queries.outcomes import OUTCOMES
from redraft.runs.queries.selection import starts_for, where_clause
from redraft.runs.selection import Selection
from redraft.store.connection import read
from redraft.store.database import Kind

Step = Literal["day", "week", "month"]


# An eval's runs count under the version that it pinned, not under a rubric tried on them later.
# A reviewer picks which live runs to look at, so their thumbs would skew the customers' rate.
ASKERS_THUMBS = """(
    SELECT run_id, if(source IN ('live', 'import'), customer_thumb, thumb) AS thumb, comment
    FROM feedback JOIN store.run_starts USING (run_id)
)"""
GRADES = """
    SELECT r.*, s.scorer, s.scorer_version, s.value, s.passed, s.reason
    FROM runs r
    JOIN store.scores s ON s.run_id = r.run_id AND s.round = r.delivered_round
    LEFT JOIN store.eval_scorers e
        ON e.eval_id = r.eval_id AND e.scorer = s.scorer AND e.scorer_version = s.scorer_version
    WHERE r.eval_id IS NULL OR e.eval_id IS NOT NULL
"""


class _Days(TypedDict):
    first: date | None
    last: date | None


class _Counts(TypedDict):
    runs: int
    errors: int
    up: int
    down: int


class _Spend(TypedDict):
    spend: float
    unpriced: int
    priced: int


class Totals(_Counts, _Spend):
    """`unpriced` and `priced` count calls."""


class VariantRuns(TypedDict):
    period: date
    variant: str
    runs: int


class PeriodScores(TypedDict):
    period: date
    variant: str
    scorer_version: str
    unscored: int
    cases: int
    mean: float | None
    sd: float | None
    lowest: float | None
    highest: float | None
    decided: int
    pass_rate: float | None


class RoleSpend(TypedDict):
    period: date
    role: str
    spend: float


class Effort(TypedDict):
    period: date
    seconds_p50: float | None
    seconds_p95: float | None
    words_p50: float | None
    words_p95: float | None
    revisions: float | None


class StopCount(TypedDict):
    stop_reason: str
    runs: int


class CategoryCount(TypedDict):
    category: Category
    runs: int
    latest_run_id: str


class ToolUse(TypedDict):
    tool: str
    worked: int
    failed: int


class ThumbCount(TypedDict):
    period: date
    thumb: Thumb
    runs: int


class OutcomeCount(TypedDict):
    period: date
    outcome: str
    runs: int


class Configuration(TypedDict):
    day: date
    variant: str
    variant_hash: str
    model: str | None
    critic_model: str | None
    version: int | None


class _Name(TypedDict):
    name: str


def over_runs(
    project: Project,
    kind: type[Kind],
    query: str,
    wanted: Selection,
    step: Step = "day",
    *,
    table: str = "store.run_facts",
    **more: object,
) -> list[Kind]:
    """Run a query in which `runs` holds the wanted runs, each with its starting `period`."""
    where, parameters = where_clause(wanted)
    runs = f"SELECT *, date_trunc($step, started_at)::DATE AS period FROM {table} WHERE {where}"
    with read(project) as db:
        # Materialising would copy every question, which most queries never read.
        return db.select(
            kind,
            f"WITH runs AS NOT MATERIALIZED ({runs}) {query}",
            parameters | more | {"step": step},
        )


def first_and_last_day(project: Project, wanted: Selection) -> tuple[date, date] | None:
    [row] = _over_starts(
        project, _Days, "SELECT min(period) AS first, max(period) AS last FROM runs", wanted
    )
    return (row["first"], row["last"]) if row["first"] and row["last"] else None


def totals(project: Project, wanted: Selection) -> Totals:
    query = f"""
        SELECT count(*) AS runs, count(*) FILTER ({FAILED}) AS errors,
            count(*) FILTER (thumb = 'up') AS up, count(*) FILTER (thumb = 'down') AS down
        FROM runs LEFT JOIN {ASKERS_THUMBS} USING (run_id)
    """
    spent = """
        SELECT coalesce(sum(cost), 0) AS spend, count(*) - count(cost) AS unpriced,
            count(cost) AS priced
        FROM runs
    """
    [counts] = over_runs(project, _Counts, query, wanted)
    [spend] = _over_paid_calls(project, _Spend, spent, wanted)
    return {**counts, **spend}


def runs_by_variant(project: Project, wanted: Selection, step: Step) -> list[VariantRuns]:
    query = "SELECT period, variant, count(*) AS runs FROM runs GROUP BY ALL ORDER BY ALL"
    return _over_starts(project, VariantRuns, query, wanted, step)


def scorers_used(project: Project, wanted: Selection) -> list[str]:
    """Those with a scale come before checks, and then the most used."""
    query = f"""
        SELECT scorer AS name FROM ({GRADES}) GROUP BY scorer
        ORDER BY coalesce(bool_or(value NOT IN (0, 1)), false) DESC, count(*) DESC, scorer
    """
    return [row["name"] for row in over_runs(project, _Name, query, wanted)]


def scores_over_time(
    project: Project, wanted: Selection, step: Step, scorer: str
) -> list[PeriodScores]:
    """By variant and scorer version. One case's or user's runs in a period are averaged first.

    A replay from the cache says nothing of the day on which it was replayed, so it is left out.
    """
    query = f"""
        SELECT period, variant, scorer_version, sum(unscored) AS unscored,
            count(value) AS cases, avg(value) AS mean, stddev_samp(value) AS sd,
            min(lowest) AS lowest, max(highest) AS highest,
            count(passed) AS decided, avg(passed) AS pass_rate
        FROM (
            SELECT period, variant, scorer_version, avg(value) AS value, avg(passed::INT) AS passed,
                min(value) AS lowest, max(value) AS highest, count(*) - count(value) AS unscored
            FROM ({GRADES}) ANTI JOIN store.replays USING (run_id) WHERE scorer = $scorer
            GROUP BY period, variant, scorer_version, coalesce(user_id, conversation, seen)
        )
        GROUP BY ALL ORDER BY period, variant, scorer_version
    """
    return over_runs(project, PeriodScores, query, wanted, step, scorer=scorer)


def spend_by_role(project: Project, wanted: Selection, step: Step) -> list[RoleSpend]:
    query = """
        SELECT period, role, sum(cost) AS spend FROM runs WHERE cost IS NOT NULL
        GROUP BY ALL ORDER BY ALL
    """
    return _over_paid_calls(project, RoleSpend, query, wanted, step)


def effort_over_time(project: Project, wanted: Selection, step: Step) -> list[Effort]:
    """Of answered runs. Revisions are averaged over those that had a critic."""
    query = f"""
        SELECT period,
            quantile_cont(seconds, 0.5) AS seconds_p50, quantile_cont(seconds, 0.95) AS seconds_p95,
            quantile_cont(words, 0.5) AS words_p50, quantile_cont(words, 0.95) AS words_p95,
            avg(revisions) FILTER (stop_reason <> 'done' OR revisions > 0) AS revisions
        FROM (SELECT *, nullif(answer_words, 0) AS words FROM runs) WHERE {ANSWERED}
        GROUP BY period ORDER BY period
    """
    return over_runs(project, Effort, query, wanted, step)


def stop_reasons(project: Project, wanted: Selection) -> list[StopCount]:
    query = """
        SELECT coalesce(stop_reason, 'running') AS stop_reason, count(*) AS runs FROM runs
        GROUP BY ALL ORDER BY runs DESC, stop_reason
    """
    return over_runs(project, StopCount, query, wanted)


def issue_categories(project: Project, wanted: Selection) -> list[CategoryCount]:
    query = """
        SELECT category, count(DISTINCT run_id) AS runs, max(run_id) AS latest_run_id
        FROM store.critics_issues SEMI JOIN runs USING (run_id)
        GROUP BY ALL ORDER BY runs DESC, category
    """
    return _over_starts(project, CategoryCount, query, wanted)


def tool_use(project: Project, wanted: Selection) -> list[ToolUse]:
    query = """
        SELECT model AS tool, count(*) - count(error) AS worked, count(error) AS failed
        FROM store.calls SEMI JOIN runs USING (run_id) WHERE role = 'tool'
        GROUP BY ALL ORDER BY worked + failed DESC, tool
    """
    return _over_starts(project, ToolUse, query, wanted)


def thumbs_over_time(project: Project, wanted: Selection, step: Step) -> list[ThumbCount]:
    query = f"""
        SELECT period, thumb, count(*) AS runs FROM runs JOIN {ASKERS_THUMBS} USING (run_id)
        WHERE thumb IS NOT NULL GROUP BY ALL ORDER BY ALL
    """
    return _over_starts(project, ThumbCount, query, wanted, step)


def outcomes_over_time(project: Project, wanted: Selection, step: Step) -> list[OutcomeCount]:
    named = " ".join(f"WHEN {condition} THEN '{name}'" for name, (_, condition) in OUTCOMES.items())
    query = f"""
        SELECT period, CASE {named} END AS outcome, count(DISTINCT run_id) AS runs
        FROM runs JOIN store.outcomes USING (run_id)
        WHERE outcome IS NOT NULL GROUP BY ALL ORDER BY ALL
    """
    return _over_starts(project, OutcomeCount, query, wanted, step)


def configurations(project: Project, wanted: Selection) -> list[Configuration]:
    """What each variant was on each day that it ran, in the order first seen."""
    query = """
        SELECT period AS day, variant, variant_hash, model, critic_model,
            max(variant_version) AS version
        FROM runs GROUP BY ALL ORDER BY min(started_at)
    """
    return _over_starts(project, Configuration, query, wanted)


def runs_spent_on(project: Project, wanted: Selection, role: str) -> list[str]:
    query = "SELECT DISTINCT run_id AS name FROM runs WHERE role = $role AND run_id IS NOT NULL"
    return [row["name"] for row in _over_paid_calls(project, _Name, query, wanted, role=role)]


def runs_scored_by(project: Project, wanted: Selection, scorer: str, version: str) -> list[str]:
    query = f"""
        SELECT run_id AS name FROM ({GRADES}) WHERE scorer = $scorer AND scorer_version = $version
    """
    return [
        row["name"]
        for row in over_runs(project, _Name, query, wanted, scorer=scorer, version=version)
    ]


def runs_where_tool_failed(project: Project, wanted: Selection, tool: str) -> list[str]:
    query = """
        SELECT DISTINCT run_id AS name FROM store.calls SEMI JOIN runs USING (run_id)
        WHERE role = 'tool' AND model = $name AND error IS NOT NULL
    """
    return [row["name"] for row in _over_starts(project, _Name, query, wanted, name=tool)]


def _over_starts(
    project: Project,
    kind: type[Kind],
    query: str,
    wanted: Selection,
    step: Step = "day",
    **more: Any,
) -> list[Kind]:
    """`over_runs` for a query that doesn't ask how the runs ended."""
    return over_runs(project, kind, query, wanted, step, table=starts_for(wanted), **more)


def _over_paid_calls(
    project: Project,
    kind: type[Kind],
    query: str,
    wanted: Selection,
    step: Step = "day",
    **more: Any,
) -> list[Kind]:
    """Money counts on the day that it went out, also for runs since redone and calls with none."""
    calls = (
        "SELECT run_id, started_at, role, cost FROM store.calls "
        "WHERE role <> 'tool' AND NOT cached AND (error IS NULL OR cost IS DISTINCT FROM 0)"
    )
    times = Selection(since=wanted.since, until=wanted.until, before=wanted.before)
    if wanted != times:
        whose = replace(wanted, since=None, until=None, before=None, superseded=True)
        where, parameters = where_clause(whose)
        calls += f" AND run_id IN (SELECT run_id FROM {starts_for(whose)} WHERE {where})"
        more |= parameters
    return over_runs(project, kind, query, times, step, table=f"({calls})", **more)
