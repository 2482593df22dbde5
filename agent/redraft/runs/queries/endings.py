"""How runs ended: answered, failed, or sooner than their strategy meant them to."""

from typing import TypedDict

from redraft.core.project import Project
from redraft.core.records import UNFINISHED
from redraft.store.connection import read

ANSWERED = f"(stop_reason NOT IN {UNFINISHED} AND delivered_round IS NOT NULL)"
FAILED = "(stop_reason = 'error' OR (stop_reason = 'budget' AND delivered_round IS NULL))"
"""A run that reached a limit before it had any answer let its user down as an error does."""


class EarlyStops(TypedDict):
    """A variant's answered `runs`, those that ended early or broke a rule, and the usual rule."""

    variant: str
    runs: int
    critic_failed: int
    at_limit: int
    length: int
    content_filter: int
    broke_rule: int
    rule: str | None


def early_stops(project: Project, eval_id: str) -> dict[str, EarlyStops]:
    """By variant."""
    with read(project) as db:
        rows = db.select(
            EarlyStops,
            """
            SELECT variant, count(*) AS runs,
                count(*) FILTER (stop_reason = 'critic_failed') AS critic_failed,
                count(*) FILTER (stop_reason = 'budget') AS at_limit,
                count(*) FILTER (cut_short = 'length') AS length,
                count(*) FILTER (cut_short = 'content_filter') AS content_filter,
                count(*) FILTER (broke_rule) AS broke_rule, mode(violations[1]) AS rule
            FROM store.run_facts
            WHERE eval_id = ? AND delivered_round IS NOT NULL
                AND stop_reason NOT IN ('error', 'cancelled', 'interrupted')
            GROUP BY variant
            """,
            [eval_id],
        )
    return {row["variant"]: row for row in rows}


class ToolUse(TypedDict):
    variant: str
    calls: int
    failed: int
    cause: str | None


def tool_use(project: Project, eval_id: str) -> dict[str, ToolUse]:
    """By variant, where it called any. `cause` is the commonest failure."""
    with read(project) as db:
        rows = db.select(
            ToolUse,
            """
            SELECT f.variant, count(*) AS calls, count(c.error) AS failed, mode(c.error) AS cause
            FROM store.calls c JOIN store.run_facts f USING (run_id)
            WHERE f.eval_id = ? AND c.role = 'tool' GROUP BY f.variant
            """,
            [eval_id],
        )
    return {row["variant"]: row for row in rows}
