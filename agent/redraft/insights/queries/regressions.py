"""The regression inbox. It is a query over runs, so nothing has to remember to file them."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, NamedTuple

from redraft.core.project import Project
from redraft.core.records import ASKED, Case, Run, now
from redraft.runs.queries.endings import ANSWERED, FAILED
from redraft.runs.queries.selection import where_clause
from redraft.runs.selection import Selection
from redraft.store.connection import read, transaction

Reason = Literal["broke_rule", "thumbs_down", "bad_outcome", "failed_scorer", "error"]
Decision = Literal["dismissed", "saved"]

CASE_PREFIX = "run-"
AVOIDS_FAULT = "Answers the question, and avoids this fault of an earlier answer: "
"""Begins the expected behaviour of a case that would otherwise have nothing to test."""

_ASKS = f"json_extract_string({{0}}, {sorted(f'$.{name}' for name in ASKED)})"
# The saved runs whose question is still a case in its suite.
_STILL_CASES = f"""
    SELECT d.run_id, s.case_hash, d.suite FROM store.inbox_decisions d
    JOIN store.run_starts s USING (run_id)
    SEMI JOIN (
        SELECT name, {_ASKS.format("definition")} AS asks FROM store.suite_cases JOIN (
            SELECT name, arg_max(suite_id, version) AS suite_id FROM store.suites
            WHERE NOT deleted AND name IN (SELECT suite FROM store.inbox_decisions) GROUP BY name
        ) USING (suite_id)
    ) c ON c.name = d.suite AND c.asks = {_ASKS.format("store.whole(s.case_definition, s.text_id)")}
    WHERE d.decision = 'saved'
"""
# A person's thumbs-up outranks a scorer, and a later grade or outcome outranks an earlier one.
_WAITING = f"""
    WITH outside AS (
        SELECT * EXCLUDE (question) FROM store.run_facts
        WHERE eval_id IS NULL AND source <> 'eval' AND stop_reason IS NOT NULL
            AND {{selected}}
    ), failed AS (
        SELECT DISTINCT s.run_id FROM store.scores s
        JOIN outside o ON o.run_id = s.run_id AND o.delivered_round = s.round
        WHERE s.passed IS NOT NULL
        GROUP BY s.run_id, s.scorer HAVING NOT arg_max(s.passed, s.scored_at)
    ), unhappy AS (
        SELECT run_id, list(metric ORDER BY metric) AS outcomes FROM (
            SELECT run_id, metric, arg_max(value, given_at) AS latest FROM store.outcomes
            WHERE metric IN ('escalated', 'resolved', 'csat') GROUP BY run_id, metric
        )
        WHERE CASE metric
            WHEN 'escalated' THEN latest = 1 WHEN 'resolved' THEN latest = 0 ELSE latest <= 2
        END
        GROUP BY run_id
    ), flagged AS (
        SELECT o.run_id, o.case_hash, o.started_at, coalesce(u.outcomes, []) AS outcomes, CASE
            WHEN broke_rule AND {ANSWERED} AND steered_from IS NULL THEN 'broke_rule'
            WHEN 'down' IN (f.customer_thumb, f.reviewer_thumb) THEN 'thumbs_down'
            WHEN u.run_id IS NOT NULL THEN 'bad_outcome'
            WHEN f.thumb = 'up' THEN NULL
            WHEN {FAILED} THEN 'error'
            WHEN x.run_id IS NOT NULL THEN 'failed_scorer'
        END AS reason, coalesce(f.comment, '') <> '' AS commented
        FROM outside o
        LEFT JOIN feedback f ON f.run_id = o.run_id
        LEFT JOIN unhappy u ON u.run_id = o.run_id
        LEFT JOIN failed x ON x.run_id = o.run_id
    ), waiting AS (
        SELECT * FROM flagged r
        ANTI JOIN store.inbox_decisions d ON d.run_id = r.run_id
        ANTI JOIN ({_STILL_CASES}) s ON s.case_hash = r.case_hash
        WHERE reason IS NOT NULL
    )
"""
# One item for each question, shown by the run that says most about what went wrong.
_ITEMS = """
    items AS (
        SELECT
            case_hash, run_id, reason, outcomes, count(*) OVER same AS runs,
            max(started_at) OVER same AS last_seen
        FROM waiting
        WINDOW same AS (PARTITION BY case_hash)
        QUALIFY 1 = row_number() OVER (
            PARTITION BY case_hash
            ORDER BY reason <> 'thumbs_down', reason <> 'broke_rule', reason <> 'bad_outcome',
                reason = 'error', NOT commented, started_at DESC, run_id
        )
    )
"""
_INBOX = f"{_WAITING}, {_ITEMS}"


@dataclass(frozen=True)
class InboxItem:
    """A question that went wrong in `runs` runs, of which `run_id` is the most telling."""

    case_hash: str
    run_id: str
    reason: Reason
    outcomes: list[str]
    runs: int
    last_seen: datetime


@dataclass(frozen=True)
class Inbox:
    """How many items have each reason, and one page of them, the latest first."""

    counts: dict[Reason, int]
    items: list[InboxItem]


class LastSaved(NamedTuple):
    suite: str
    variant: str


def load_inbox(
    project: Project,
    reason: Reason | None = None,
    limit: int = 10,
    offset: int = 0,
    wanted: Selection = Selection(),  # noqa: B008
) -> Inbox:
    """An offset past the end gives the last page."""
    with read(project) as db:
        # Finding the items is most of the work, so it is done once for the counts and the page.
        # A temporary table belongs to the cursor, and goes with it when the read ends.
        where, parameters = where_clause(wanted)
        items_of = _INBOX.format(selected=where)
        db.execute(f"CREATE OR REPLACE TEMP TABLE inbox AS {items_of} FROM items", parameters)
        counts = db.mapping("SELECT reason, count(*) FROM inbox GROUP BY reason")
        last = max(counts.get(reason, sum(counts.values())) - 1, 0) // limit * limit
        items = db.select(
            InboxItem,
            "SELECT * FROM inbox WHERE reason = coalesce(?, reason) "
            "ORDER BY last_seen DESC, case_hash LIMIT ? OFFSET ?",
            [reason, limit, min(offset, last)],
        )
    return Inbox(counts, items)


def dismiss(
    project: Project,
    *,
    case_hash: str | None = None,
    reason: Reason | None = None,
    wanted: Selection = Selection(),  # noqa: B008
) -> datetime:
    """Dismiss one item, those with one reason, or all. A question returns if it fails again.

    Returns the moment that `restore` takes to undo this.
    """
    moment = now()
    where, parameters = where_clause(wanted)
    with transaction(project) as db:
        db.execute(
            f"INSERT INTO store.inbox_decisions {_INBOX.format(selected=where)} "
            "SELECT w.run_id, w.case_hash, $moment, 'dismissed', NULL "
            "FROM waiting w JOIN items i ON i.case_hash = w.case_hash "
            "WHERE i.case_hash = coalesce($case, i.case_hash) "
            "AND i.reason = coalesce($reason, i.reason) ORDER BY w.run_id",
            parameters | {"moment": moment, "case": case_hash, "reason": reason},
        )
    return moment


def restore(project: Project, dismissed_at: datetime | None = None) -> None:
    """Bring back what was dismissed at one moment, or all that ever was."""
    with transaction(project) as db:
        db.execute(
            "DELETE FROM store.inbox_decisions "
            "WHERE decision = 'dismissed' AND decided_at = coalesce(?, decided_at)",
            [dismissed_at],
        )


def decision_counts(project: Project) -> dict[Decision, int]:
    """How many questions were dismissed, and how many saved."""
    with read(project) as db:
        return db.mapping(
            "SELECT decision, count(DISTINCT case_hash) FROM store.inbox_decisions GROUP BY 1"
        )


def case_id_for(case: Case) -> str:
    """The id of a case made from a run. It depends only on what is asked."""
    asked = case.model_dump(include={*ASKED, "instructions"})
    return CASE_PREFIX + Case(**asked).content_hash[:10]


def inbox_runs(project: Project, reason: Reason | None, wanted: Selection) -> list[str]:
    """The most telling run of each item, the latest first."""
    where, parameters = where_clause(wanted)
    query = (
        f"{_INBOX.format(selected=where)} SELECT run_id FROM items "
        "WHERE reason = coalesce($reason, reason) ORDER BY last_seen DESC, case_hash"
    )
    with read(project) as db:
        return db.column(query, parameters | {"reason": reason})


def mark_saved(project: Project, runs: Iterable[Run], suite: str) -> None:
    """Once a question is a case, further failures of it stay out of the inbox."""
    saved = {"decided_at": now(), "decision": "saved", "suite": suite}
    rows = [saved | {"run_id": run.run_id, "case_hash": run.case.content_hash} for run in runs]
    with transaction(project) as db:
        db.insert("inbox_decisions", rows)


def saved_in(project: Project, run_id: str) -> str | None:
    """The suite that has the run's question as a case, which was saved from this run or another."""
    with read(project) as db:
        return db.value(
            f"SELECT suite FROM ({_STILL_CASES}) WHERE case_hash = "
            "(SELECT case_hash FROM store.run_starts WHERE run_id = $run) "
            "ORDER BY run_id <> $run, suite LIMIT 1",
            {"run": run_id},
        )


def last_saved(project: Project) -> LastSaved | None:
    """The suite that a run was most recently saved to, and that run's variant."""
    with read(project) as db:
        return db.first(
            LastSaved,
            "SELECT d.suite, s.variant FROM store.inbox_decisions d "
            "JOIN store.run_starts s USING (run_id) "
            "WHERE d.suite IN (SELECT name FROM suites) ORDER BY d.decided_at DESC LIMIT 1",
        )
