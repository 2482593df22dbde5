"""The reply cache.

It is a SQLite file beside the history. It is read once per model call by several processes at
once, which DuckDB's one-process lock can't serve. A damaged one is set aside, and a new one begun.
"""

import json
import logging
import sqlite3
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, Self, TypeVar

from filelock import FileLock

from redraft.core.notices import give_notice
from redraft.core.project import Project
from redraft.store import spool
from redraft.store.encoding import encode_row, without_keys
from redraft.store.errors import DiskFull, HistoryError, storage_failure
from redraft.store.masking import mask_of, masked

T = TypeVar("T")

FILE_NAME = "replies.sqlite"
FILES = (f"{FILE_NAME}-wal", f"{FILE_NAME}-shm", FILE_NAME)

_SET_UP = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
PRAGMA secure_delete = ON;
CREATE TABLE IF NOT EXISTS replies (key TEXT PRIMARY KEY, reply BLOB NOT NULL);
"""
# The statements here are right, so a plain error means that the table is not.
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)


class _Damaged(Exception):
    pass


class ReplyCache:
    """Replies by request. A cache that can't be read or written costs a call, never a run."""

    def __init__(self, project: Project) -> None:
        self._folder = project.folder
        self._path = self._folder / FILE_NAME
        self._lock = threading.Lock()
        self._connection: sqlite3.Connection | None = None
        self._opened_file: int | None = None
        self._has_warned = False

    def get(self, key: str) -> dict[str, Any] | None:
        query = "SELECT CAST(reply AS BLOB) FROM replies WHERE key = ?"
        for (reply,) in self._try(lambda db: db.execute(query, [key]).fetchall()) or ():
            with suppress(ValueError, TypeError):
                return json.loads(reply)
        return None

    def put(self, key: str, reply: dict[str, Any]) -> None:
        # A masked reply would be given back as the model's own, so such a one is not kept at all.
        if (mask := mask_of(self._folder)) and masked(reply, mask) != reply:
            return
        row = [key, *without_keys([encode_row(reply)])]
        self._try(lambda db: db.execute("INSERT OR REPLACE INTO replies VALUES (?, ?)", row))

    def forget(self, keys: Iterable[str]) -> None:
        """Remove replies, leaving nothing of them in the file or its log."""

        def remove(db: sqlite3.Connection) -> None:
            _check(db)
            with db:
                db.execute("BEGIN IMMEDIATE")
                db.executemany("DELETE FROM replies WHERE key = ?", ([key] for key in keys))
            if db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                raise HistoryError(f"Another program is reading {self._path}. Close it first.")

        self._use(remove)

    def copy_to(self, path: Path) -> None:
        """No file is made if the cache can't be read, as on a full disk."""

        def copy(db: sqlite3.Connection) -> bool:
            _check(db)
            path.unlink(missing_ok=True)
            return bool(db.execute("VACUUM INTO ?", [str(path)]))

        if not self._try(copy):
            path.unlink(missing_ok=True)

    def close(self) -> None:
        with self._lock:
            self._disconnect()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _try(self, work: Callable[[sqlite3.Connection], T]) -> T | None:
        try:
            return self._use(work)
        except HistoryError as error:
            if not self._has_warned:
                logging.getLogger("redraft").warning("Going on without cached replies. %s", error)
            self._has_warned = True
            return None

    def _use(self, work: Callable[[sqlite3.Connection], T]) -> T:
        with self._lock:
            try:
                try:
                    return work(self._connect())
                except (sqlite3.Error, _Damaged, UnicodeDecodeError) as error:
                    if getattr(error, "sqlite_errorcode", _DAMAGE[0]) & 0xFF not in _DAMAGE:
                        raise
                self._set_aside()
                return work(self._connect())
            except (sqlite3.Error, _Damaged, OSError) as error:
                if isinstance(full := storage_failure(self._folder, error), DiskFull):
                    raise full from error
                raise HistoryError(f"The cache {self._path} can't be used: {error}.") from error

    def _connect(self) -> sqlite3.Connection:
        if self._connection and self._opened_file != self._present_file():
            self._disconnect()  # Another process has set it aside.
        if self._connection is None:
            # SQLite doesn't wait its turn to switch a new file to WAL.
            with self._turn():
                self._connection = sqlite3.connect(
                    self._path, 30, isolation_level=None, check_same_thread=False
                )
                self._opened_file = self._present_file()
                try:
                    self._connection.executescript(_SET_UP)
                except BaseException:
                    self._disconnect()
                    raise
        return self._connection

    def _set_aside(self) -> None:
        self._disconnect()
        with self._turn():
            if self._opened_file != self._present_file():
                return
            for file in (self._folder / name for name in FILES):
                if file.exists():
                    kept = spool.set_aside(self._folder, file)
        give_notice(
            self._folder,
            f"The cache of model replies was damaged, and was set aside in {kept.parent}. A new "
            "one is in use, so evals will ask models again. Your history is not affected.",
        )

    def _turn(self) -> FileLock:
        return FileLock(self._folder / "replies.lock", poll_interval=0.005)

    def _present_file(self) -> int | None:
        try:
            return self._path.stat().st_ino
        except FileNotFoundError:
            return None

    def _disconnect(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None


def _check(db: sqlite3.Connection) -> None:
    """A broken index could hide a reply from its key."""
    if db.execute("PRAGMA integrity_check(1)").fetchone()[0] != "ok":
        raise _Damaged("it is damaged")
