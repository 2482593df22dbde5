"""Experiments, their users and outcomes, and the receipts of API requests."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any, Literal, NamedTuple, TypedDict

from redraft.core.project import Project
from redraft.core.records import now
from redraft.runs.queries.endings import ANSWERED
from redraft.store.changes import note_change
from redraft.store.connection import read, transaction
from redraft.store.spool import Rows

WITHHELD = "(withheld)"
"""No metric of a team's can have this name."""

# Every value of every metric. A run with no answer counts towards `unanswered` and nothing else,
# or an arm that fails at once would look quick and cheap. A withheld answer has no length or score.
_VALUES = f"""
    WITH live AS MATERIALIZED (
        SELECT run_id, user_id, finished_at, delivered_round, answer_words, cost, seconds,
            violations, fallback IS NOT NULL AS withheld, {ANSWERED} AS answered
        FROM store.run_facts WHERE experiment = $experiment AND stop_reason IS NOT NULL
    ),
    seen(user_id, metric, value, seen_at) AS (
        SELECT user_id, metric, value, given_at FROM store.outcomes WHERE experiment = $experiment
        UNION ALL SELECT user_id, 'words', answer_words, finished_at FROM live
        WHERE answered AND NOT withheld
        UNION ALL SELECT user_id, 'cost', cost, finished_at FROM live WHERE answered
        UNION ALL SELECT user_id, 'seconds', seconds, finished_at FROM live WHERE answered
        UNION ALL SELECT user_id, 'unanswered', (NOT answered)::INTEGER, finished_at FROM live
        UNION ALL SELECT user_id, 'violations', (len(violations) > 0)::INTEGER, finished_at
        FROM live WHERE answered AND violations IS NOT NULL
        UNION ALL SELECT user_id, '{WITHHELD}', 1, finished_at FROM live WHERE answered AND withheld
        UNION ALL SELECT user_id, 'judge', s.value, s.scored_at
        FROM live JOIN store.scores s ON s.run_id = live.run_id AND s.round = delivered_round
        WHERE answered AND NOT withheld AND s.scorer = $judge AND s.scorer_version = $judge_version
    ),
    members AS MATERIALIZED (
        SELECT *, row_number() OVER (PARTITION BY arm ORDER BY assigned_at, user_id) - 1 AS owner
        FROM store.assignments WHERE experiment = $experiment
    ),
    listed AS (
        SELECT metric, arm, owner, coalesce(value, 'NaN'::DOUBLE) AS value, seen_at, NULL AS user_id
        FROM seen JOIN members USING (user_id)
        WHERE seen_at >= assigned_at
            AND metric IN (coalesce($metric, metric), 'unanswered', '{WITHHELD}')
        UNION ALL SELECT NULL, arm, owner, 0, assigned_at, user_id FROM members
    )
    SELECT
        metric, arm, list(owner) AS owners, list(value) AS "values",
        list(epoch_us(seen_at)) AS times, list(user_id) FILTER (metric IS NULL) AS users
    FROM listed GROUP BY metric, arm ORDER BY metric, arm
"""

Action = Literal[
    "created", "started", "paused", "stopped", "promoted", "rolled back", "cap changed"
]
Scorer = tuple[str, str]
"""A judge's name and version, as its scores carry them."""


class StoredExperiment(TypedDict):
    name: str
    created_at: datetime
    status: str
    definition: dict[str, Any]


class StoredEvent(TypedDict):
    happened_at: datetime
    experiment: str
    action: Action
    who: str
    live_name: str | None
    arm: str | None
    note: str


class Owner(NamedTuple):
    experiment: str | None
    user_id: str | None


class OwnedRun(NamedTuple):
    run_id: str
    experiment: str | None
    user_id: str | None


class SentAlert(NamedTuple):
    alert_id: str
    kind: str
    sent_at: datetime


class Observed(TypedDict):
    metric: str | None
    arm: str
    owners: list[int]
    values: list[float]
    times: list[int]
    users: list[str] | None


class StoredReceipt(TypedDict):
    key_hash: str
    body_hash: str
    received_at: datetime
    result: dict[str, Any]


def _about(experiment: str, judge: Scorer | None) -> dict[str, Any]:
    name, version = judge or ("", "")
    return {"experiment": experiment, "judge": name, "judge_version": version}


def experiment_rows(project: Project) -> list[StoredExperiment]:
    """Every experiment, newest first."""
    with read(project) as db:
        return db.select(
            StoredExperiment, "SELECT * FROM store.experiments ORDER BY created_at DESC, name"
        )


def store_experiment(
    project: Project, name: str, created_at: datetime, status: str, definition: Mapping[str, Any]
) -> None:
    row = {"name": name, "created_at": created_at, "status": status, "definition": definition}
    with transaction(project) as db:
        db.insert("experiments", [row])
        note_change(project)


def remove_experiment(project: Project, name: str) -> None:
    with transaction(project) as db:
        db.execute("DELETE FROM store.experiments WHERE name = ?", [name])
        db.execute("DELETE FROM store.experiment_events WHERE experiment = ?", [name])
        note_change(project)


def event_rows(project: Project) -> list[StoredEvent]:
    """All that was done to any experiment or live name, oldest first."""
    with read(project) as db:
        return db.select(
            StoredEvent,
            "SELECT * EXCLUDE (position) FROM store.experiment_events ORDER BY position",
        )


def store_event(project: Project, event: Mapping[str, Any]) -> None:
    with transaction(project) as db:
        last = db.value("SELECT coalesce(max(position), 0) FROM store.experiment_events")
        db.insert("experiment_events", [{**event, "position": last + 1}])
        note_change(project)


def assignment_rows(experiment: str, user: str, arm: str) -> Rows:
    row = {"experiment": experiment, "user_id": user, "arm": arm, "assigned_at": now()}
    return {"assignments": [row]}


def stray_outcomes(project: Project, experiment: str) -> int:
    """How many outcomes don't count, because their user had not been assigned by then."""
    with read(project) as db:
        return db.value(
            """SELECT count(*) FROM store.outcomes LEFT JOIN store.assignments
            USING (experiment, user_id)
            WHERE experiment = ? AND (assigned_at IS NULL OR given_at < assigned_at)""",
            [experiment],
        )


def run_owner(project: Project, run_id: str) -> Owner | None:
    """None if there is no such run."""
    with read(project) as db:
        query = "SELECT experiment, user_id FROM store.run_starts WHERE run_id = ?"
        return db.first(Owner, query, [run_id])


def latest_run_owners(project: Project, limit: int) -> list[OwnedRun]:
    """Live runs, newest first."""
    with read(project) as db:
        return db.select(
            OwnedRun,
            "SELECT run_id, experiment, user_id FROM store.run_starts WHERE source = 'live' "
            f"ORDER BY started_at DESC LIMIT {limit:d}",
        )


def observations(
    project: Project, experiment: str, judge: Scorer | None, metric: str | None = None
) -> list[Observed]:
    """For each metric and arm: `values`, their `times` in microseconds, and their `owners`.

    An owner is a user's place in the order of assignment to the arm. The rows with no metric list
    those `users`, and when each was assigned. With `metric`, only it and failures are read.
    """
    with read(project) as db:
        return db.select(Observed, _VALUES, _about(experiment, judge) | {"metric": metric})


def sent_alerts(project: Project) -> dict[str, SentAlert]:
    with read(project) as db:
        return {each.alert_id: each for each in db.select(SentAlert, "FROM store.alerts")}


def note_alert(project: Project, alert_id: str, kind: str) -> None:
    with transaction(project) as db:
        db.insert("alerts", [SentAlert(alert_id, kind, now())._asdict()])


def receipt_rows(key_hash: str, body_hash: str, result: Mapping[str, Any]) -> Rows:
    row = {"key_hash": key_hash, "body_hash": body_hash, "received_at": now(), "result": result}
    return {"api_receipts": [row]}


def load_receipt(project: Project, key_hash: str) -> StoredReceipt | None:
    with read(project) as db:
        return db.first(
            StoredReceipt, "SELECT * FROM store.api_receipts WHERE key_hash = ?", [key_hash]
        )
