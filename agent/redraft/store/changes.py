"""Telling the API, without opening the database, that a variant or an experiment has changed."""

from redraft.core.records import new_id
from redraft.core.settings import home
from redraft.store.errors import storage_failure

_FILE = "serving.mark"


def note_change() -> None:
    """Call inside the transaction, so that no crash can come between the change and its notice.

    A reader who sees the new mark early takes a transaction too, and so waits for the commit.
    """
    try:
        (home() / _FILE).write_text(new_id())
    except OSError as error:
        raise storage_failure(home(), error) from error


def change_mark() -> bytes:
    """Differs after each change."""
    try:
        return (home() / _FILE).read_bytes()
    except OSError:
        return b""
