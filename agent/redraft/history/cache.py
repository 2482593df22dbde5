"""The reply cache.

It is a SQLite file beside the history. It is read once per model call by several processes at
once, which DuckDB's one-process lock can't serve.
"""

import json
import sqlite3
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self

from filelock import FileLock

from redraft.history.encoding import encode_row, without_keys
from redraft.history.errors import HistoryError, storage_failure
from redraft.settings import home

FILE_NAME = "replies.sqlite"

_SET_UP = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
PRAGMA secure_delete = ON;
CREATE TABLE IF NOT EXISTS replies (key TEXT PRIMARY KEY, reply BLOB NOT NULL);
"""


class ReplyCache:
    """Replies by request. A cache that can't be read or written costs a call, never a run."""

    def __init__(self) -> None:
        self._folder = home()
        self._lock = threading.Lock()
        self._connection: sqlite3.Connection | None = None

    def get(self, key: str) -> dict[str, Any] | None:
        with suppress(HistoryError, ValueError), self._open() as db:
            for (reply,) in db.execute("SELECT reply FROM replies WHERE key = ?", [key]).fetchall():
                return json.loads(reply)
        return None

    def put(self, key: str, reply: dict[str, Any]) -> None:
        [encoded] = without_keys([encode_row(reply)])
        with suppress(HistoryError), self._open() as db:
            db.execute("INSERT OR REPLACE INTO replies VALUES (?, ?)", [key, encoded])

    def forget(self, keys: Iterable[str]) -> None:
        """Remove replies, leaving nothing of them in the file or its log."""
        with self._open() as db:
            with db:
                db.execute("BEGIN IMMEDIATE")
                db.executemany("DELETE FROM replies WHERE key = ?", ([key] for key in keys))
            db.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def copy_to(self, path: Path) -> None:
        with self._open() as db:
            db.execute("VACUUM INTO ?", [str(path)])

    def close(self) -> None:
        with self._lock:
            if self._connection:
                self._connection.close()
                self._connection = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        with self._lock:
            try:
                if self._connection is None:
                    connection = sqlite3.connect(
                        self._folder / FILE_NAME, 30, isolation_level=None, check_same_thread=False
                    )
                    # SQLite doesn't wait its turn to switch a new file to WAL.
                    with FileLock(self._folder / "replies.lock", poll_interval=0.005):
                        connection.executescript(_SET_UP)
                    self._connection = connection
                yield self._connection
            except (sqlite3.Error, OSError) as error:
                raise storage_failure(self._folder, error) from error
