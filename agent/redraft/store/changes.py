"""Telling the API, without opening the database, that a variant or an experiment has changed."""

from redraft.core.project import Project
from redraft.core.records import new_id
from redraft.store.errors import storage_failure

_FILE = "serving.mark"


def note_change(project: Project) -> None:
    """Call inside the transaction, so that no crash can come between the change and its notice.

    A reader who sees the new mark early takes a transaction too, and so waits for the commit.
    """
    try:
        (project.folder / _FILE).write_text(new_id())
    except OSError as error:
        raise storage_failure(project.folder, error) from error


def change_mark(project: Project) -> bytes:
    """Differs after each change."""
    try:
        return (project.folder / _FILE).read_bytes()
    except OSError:
        return b""
