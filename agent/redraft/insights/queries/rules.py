"""Standing rules, the runs that wait for them, and what they have spent."""

from collections.abc import Mapping, Sequence
from datetime import date, datetime
from typing import Any, TypedDict

from redraft.core.project import Project
from redraft.core.records import now
from redraft.runs.queries.endings import ANSWERED
from redraft.runs.queries.grading import by_any_of
from redraft.runs.queries.selection import where_clause
from redraft.runs.selection import Selection
from redraft.scorers.scoring import JUDGE_FAILED, Scorer
from redraft.store.changes import note_change
from redraft.store.connection import read, transaction
from redraft.store.spool import Rows


class Charges(TypedDict):
    """What a rule has cost, its dearest call, and how many runs had no known price."""

    dollars: float
    dearest: float
    unpriced: int


class ScoredCounts(TypedDict):
    scored: int
    unscored: int


def rule_definitions(project: Project) -> list[dict[str, Any]]:
    with read(project) as db:
        return db.column("SELECT definition FROM store.rules ORDER BY name")


def store_rule(project: Project, name: str, definition: Mapping[str, Any] | None) -> None:
    """None removes it."""
    with transaction(project) as db:
        db.execute("DELETE FROM store.rules WHERE name = ?", [name])
        db.insert("rules", [{"name": name, "definition": definition}] if definition else [])
        note_change(project)


def _runs(wanted: Selection, since: datetime | None) -> tuple[str, dict[str, Any]]:
    where, parameters = where_clause(wanted)
    runs = f"""(
        FROM store.run_facts WHERE {where} AND {ANSWERED}
            AND ($began::TIMESTAMP IS NULL OR finished_at >= $began)
    )"""
    return runs, parameters | {"began": since}


def runs_to_score(
    project: Project,
    wanted: Selection,
    since: datetime | None,
    scorers: Sequence[Scorer],
    share: float,
    limit: int,
) -> list[str]:
    """Answered runs in the share that a scorer has yet to grade: the oldest, or with `since`, any.

    The share is picked by a hash of the run's id, so it can't depend on the arm or the answer.
    A run whose judging failed is offered again every ten minutes, for a day.
    """
    (runs, parameters), (by, pairs) = _runs(wanted, since), by_any_of(scorers)
    with read(project) as db:
        return db.column(
            f"""WITH runs AS {runs}
            SELECT run_id FROM runs ANTI JOIN (
                SELECT run_id FROM store.scores JOIN runs USING (run_id) WHERE {by}
                GROUP BY run_id
                HAVING count(*) FILTER (round = delivered_round) = len($pairs) AND NOT bool_or(
                    value IS NULL AND starts_with(reason, $failed)
                    AND scored_at < $now - INTERVAL 10 MINUTE
                    AND finished_at > $now - INTERVAL 1 DAY
                )
            ) USING (run_id)
            WHERE ('0x' || sha256('judge:' || run_id)[:8])::BIGINT < $share * 4294967296
            ORDER BY {"md5(run_id)" if since else "started_at, run_id"} LIMIT {limit:d}""",
            parameters | pairs | {"share": float(share), "failed": JUDGE_FAILED, "now": now()},
        )


def scored_counts(
    project: Project, wanted: Selection, since: datetime | None, scorers: Sequence[tuple[str, str]]
) -> ScoredCounts:
    """Of delivered answers, by scorers' names and versions."""
    runs, parameters = _runs(wanted, since)
    with read(project) as db:
        return db.only(
            ScoredCounts,
            f"""SELECT count(*) FILTER (whole) AS scored, count(*) FILTER (NOT whole) AS unscored
            FROM (
                SELECT bool_and(value IS NOT NULL) AS whole
                FROM store.scores JOIN {runs} USING (run_id)
                WHERE round = delivered_round AND list_contains($pairs, [scorer, scorer_version])
                GROUP BY run_id
            )""",
            parameters | {"pairs": [list(each) for each in scorers]},
        )


def unsaved_failures(
    project: Project,
    wanted: Selection,
    since: datetime | None,
    scorers: Sequence[Scorer],
    limit: int,
) -> list[str]:
    """Runs that one of the scorers failed, and that nobody has saved or dismissed."""
    (runs, parameters), (by, pairs) = _runs(wanted, since), by_any_of(scorers)
    with read(project) as db:
        return db.column(
            f"""SELECT DISTINCT run_id FROM store.scores JOIN {runs} USING (run_id)
            ANTI JOIN store.inbox_decisions USING (run_id)
            WHERE {by} AND round = delivered_round AND NOT passed
                AND run_id NOT IN (SELECT run_id FROM feedback WHERE thumb = 'up')
            ORDER BY run_id LIMIT {limit:d}""",
            parameters | pairs,
        )


def charge_rows(charge_id: str, rule: str, day: date | None, dollars: float | None) -> Rows:
    return {
        "judge_charges": [{"charge_id": charge_id, "rule": rule, "day": day, "dollars": dollars}]
    }


def charges(project: Project, rule: str, day: date | None = None) -> Charges:
    with read(project) as db:
        return db.only(
            Charges,
            "SELECT coalesce(sum(dollars), 0) AS dollars, count(*) - count(dollars) AS unpriced, "
            "coalesce(max(dollars), 0) AS dearest FROM store.judge_charges "
            "WHERE rule = ? AND day IS NOT DISTINCT FROM ?",
            [rule, day],
        )


def notice_rows(rule: str, notice: str) -> Rows:
    return {"judge_notices": [{"rule": rule, "notice": notice}]}


def notice(project: Project, rule: str) -> str:
    """Why a rule has stopped, or nothing if it hasn't."""
    with read(project) as db:
        return db.value("SELECT notice FROM store.judge_notices WHERE rule = ?", [rule]) or ""
