"""What the example project asks of its history."""

from redraft.core.project import Project
from redraft.review.queries.labels import Answer
from redraft.review.queries.queues import SHUFFLED
from redraft.store.connection import read


def has_judge_on(project: Project, model: str) -> bool:
    query = "SELECT count(*) > 0 FROM store.judge_versions WHERE starts_with(version, ?)"
    with read(project) as db:
        return db.value(query, [f"{model}/"])


def random_queue(project: Project, judge: str, eval_id: str, who: str, most: int) -> list[Answer]:
    """The answers that Review would show this labeller first."""
    query = f"SELECT run_id, round FROM ({SHUFFLED}) ORDER BY place LIMIT {most:d}"
    with read(project) as db:
        return db.select(Answer, query, {"who": who, "judge": judge, "eval": eval_id})
