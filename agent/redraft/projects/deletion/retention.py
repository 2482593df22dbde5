"""Deleting runs once they are older than their project keeps them."""

from datetime import UTC, datetime, time, timedelta

from redraft.core.privacy import load_privacy
from redraft.core.project import Project
from redraft.core.records import now
from redraft.projects.deletion.removal import Deletion, delete_runs, preview_deletion
from redraft.runs.selection import Selection


def preview_expiry(project: Project, keep_days: int) -> Deletion:
    return preview_deletion(project, _older_than(keep_days), keep_cases=True)


def delete_expired(project: Project) -> Deletion:
    """Evals stay, and so do the runs that cases were made from: someone chose to keep those."""
    if (days := load_privacy(project.folder).keep_days) is None:
        return Deletion(0, 0)
    return delete_runs(project, _older_than(days), keep_cases=True)


def _older_than(days: int) -> Selection:
    """By whole days, so that the history is written afresh once a day at most."""
    oldest = datetime.combine(now().date() - timedelta(days), time(), UTC)
    return Selection(before=oldest, in_evals=False)
