"""Telling whether a history has changed."""

from redraft.core.project import Project
from redraft.store.connection import read


def history_version(project: Project) -> tuple[object, ...]:
    """Every write counts a commit. The rest tells a history from another put in its place."""
    with read(project) as db:
        query = "SELECT (FROM store.commits), count(*), max(finished_at) FROM store.run_ends"
        return db.execute(query).fetchall()[0]
