"""Runs that did not end as their strategy meant them to."""

from redraft.core.project import Project
from redraft.store.connection import read
from redraft.store.database import Row

FAILED = "(stop_reason = 'error' OR (stop_reason = 'budget' AND delivered_round IS NULL))"
"""A run that reached a limit before it had any answer let its user down as an error does."""


def early_stops(project: Project, eval_id: str) -> dict[str, Row]:
    """By variant, where there are any: answered `runs`, and those that something ended early."""
    with read(project) as db:
        rows = db.rows(
            """
            SELECT variant, count(*) AS runs,
                count(*) FILTER (stop_reason = 'critic_failed') AS critic_failed,
                count(*) FILTER (stop_reason = 'budget') AS at_limit,
                count(*) FILTER (cut_short = 'length') AS length,
                count(*) FILTER (cut_short = 'content_filter') AS content_filter
            FROM store.run_facts
            WHERE eval_id = ? AND delivered_round IS NOT NULL
                AND stop_reason NOT IN ('error', 'cancelled', 'interrupted')
            GROUP BY variant HAVING critic_failed + at_limit + length + content_filter > 0
            """,
            [eval_id],
        )
    return {row.pop("variant"): row for row in rows}
