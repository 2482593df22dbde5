"""What came of a run for its user: satisfaction, escalation, resolution or another number."""

from collections.abc import Mapping

from redraft.core.project import Project
from redraft.core.records import Run, fingerprint, now
from redraft.store.connection import read
from redraft.store.spool import Rows, merge

OUTCOMES = {
    "escalated": ("Escalated", "metric = 'escalated' AND value = 1"),
    "unresolved": ("Not resolved", "metric = 'resolved' AND value = 0"),
    "resolved": ("Resolved", "metric = 'resolved' AND value = 1"),
    "low_csat": ("CSAT of 2 or less", "metric = 'csat' AND value <= 2"),
    "high_csat": ("CSAT of 4 or more", "metric = 'csat' AND value >= 4"),
}
"""What the log can filter by: a title, and a condition on `store.outcomes`."""
POOR = " OR ".join(f"({OUTCOMES[each][1]})" for each in ("escalated", "unresolved", "low_csat"))


def outcome_rows(
    outcome_id: str,
    metric: str,
    value: float,
    *,
    run_id: str | None = None,
    experiment: str | None = None,
    user: str | None = None,
) -> Rows:
    """An outcome replaces an earlier one with the same id."""
    about = {"run_id": run_id, "experiment": experiment, "user_id": user}
    row = {"outcome_id": outcome_id, "given_at": now(), "metric": metric, "value": value}
    return {"outcomes": [row | about]}


def run_outcome_rows(run: Run, values: Mapping[str, float]) -> Rows:
    return merge(
        *(
            outcome_rows(
                fingerprint([run.run_id, metric]),
                metric,
                value,
                run_id=run.run_id,
                user=run.user_id,
            )
            for metric, value in values.items()
        )
    )


def outcomes_of(project: Project, run_id: str) -> dict[str, float]:
    with read(project) as db:
        return db.mapping(
            "SELECT metric, arg_max(value, given_at) FROM store.outcomes "
            "WHERE run_id = ? AND metric <> 'thumbs' GROUP BY metric ORDER BY metric",
            [run_id],
        )
