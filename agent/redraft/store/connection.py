"""Sharing one DuckDB file, which admits one process at a time.

Threads share one open database. It stays open for a moment after its last use, since opening is
slow, but is given up as soon as another process queues for it.
"""

import atexit
import os
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock, Timeout

from redraft.core.project import Project
from redraft.store import leases, spool
from redraft.store.database import Database
from redraft.store.errors import HistoryBusy, is_storage_fault, storage_failure
from redraft.store.file import LOG_NAME, open_database
from redraft.store.fold import fold
from redraft.store.journal import Journal
from redraft.store.runs import end_interrupted_runs

if TYPE_CHECKING:
    import duckdb

_LINGER_SECONDS = 2.0
_QUEUE_SECONDS = 300.0
_FRESH_SECONDS = 0.5


class _ThreadState(threading.local):
    """A thread's reads of one history nest in the first, and share its cursor."""

    db: Database | None = None
    fresh_until = 0.0


class _SharedDatabase:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.thread = _ThreadState()
        self.writing = threading.RLock()
        self._changed = threading.Condition()
        self._lock = FileLock(folder / "history.lock", thread_local=False, poll_interval=0.01)
        self._queue = folder / "history.queue.lock"
        self._journal = Journal(folder / LOG_NAME)
        self._connection: duckdb.DuckDBPyConnection | None = None
        self._users = self._openings = 0
        self._last_used = 0.0
        self._retiring = False

    @contextmanager
    def cursor(self) -> Iterator[Database]:
        with self._changed:
            while self._retiring:
                self._changed.wait()
            if _exiting.is_set() and threading.current_thread().daemon:
                raise HistoryBusy("Redraft is shutting down.")
            connection = self._connection or self._open()
            self._users += 1
        try:
            with connection.cursor() as cursor:
                cursor.execute("USE history")
                yield Database(cursor, self._journal.keeping, self.folder)
        finally:
            with self._changed:
                self._users -= 1
                self._last_used = time.monotonic()
                self._changed.notify_all()

    def close(self, patience: float | None = None) -> None:
        """Admit no one new, let those inside finish, and give up the file."""
        with self._changed:
            self._retiring = True
            try:
                if self._changed.wait_for(lambda: not self._users, patience) and self._connection:
                    connection, self._connection = self._connection, None
                    # A checkpoint that fails here loses nothing: the log is replayed on opening.
                    with suppress(Exception):
                        connection.close()
                    del connection
                    self._journal.trim()
                    self._lock.release()
            finally:
                self._retiring = False
                self._changed.notify_all()

    @contextmanager
    def alone(self) -> Iterator[None]:
        with self._changed:
            self.close()
            self._take_lock()
            try:
                yield
            finally:
                self._lock.release()

    def _take_lock(self) -> None:
        try:
            with FileLock(self._queue, timeout=_QUEUE_SECONDS, poll_interval=0.01):
                self._lock.acquire(timeout=_QUEUE_SECONDS)
        except Timeout:
            raise HistoryBusy(
                f"Another Redraft process has kept the history in {self.folder} busy for "
                f"{_QUEUE_SECONDS:g} seconds. Nothing is lost. Try again when it has finished."
            ) from None
        except OSError as error:
            raise storage_failure(self.folder, error) from error

    def _open(self) -> "duckdb.DuckDBPyConnection":
        self._take_lock()
        try:
            self._connection = open_database(self.folder)
        except BaseException:
            self._lock.release()
            raise
        spool.clear_abandoned_drafts(self.folder)
        self._openings += 1
        threading.Thread(target=self._watch, args=[self._openings], daemon=True).start()
        return self._connection

    def _watch(self, opening: int) -> None:
        while True:
            time.sleep(0.02)
            with self._changed:
                if self._connection is None or self._openings != opening:
                    return
                idle = not self._users and time.monotonic() - self._last_used > _LINGER_SECONDS
                if idle or self._is_wanted():
                    self.close()

    def _is_wanted(self) -> bool:
        try:
            return not self.folder.is_dir() or leases.is_locked(self._queue)
        except OSError:
            return True


_shared: dict[Path, _SharedDatabase] = {}
_exiting = threading.Event()


def _shared_database(folder: Path) -> _SharedDatabase:
    return _shared.get(folder) or _shared.setdefault(folder, _SharedDatabase(folder))


@contextmanager
def read(project: Project) -> Iterator[Database]:
    """The history, with all that was appended so far. Other processes wait while it is held."""
    import duckdb

    shared = _shared_database(project.folder)
    try:
        with ExitStack() as stack:
            if (db := shared.thread.db) is None:
                db = shared.thread.db = stack.enter_context(shared.cursor())
                stack.callback(setattr, shared.thread, "db", None)
                shared.thread.fresh_until = 0.0
            # One page nests many reads; under live traffic a fold before each would slow it.
            if not db.in_transaction and time.monotonic() > shared.thread.fresh_until:
                _catch_up(shared, db)
            yield db
    except duckdb.Error as error:
        if not is_storage_fault(error):
            raise
        if shared.thread.db is None:
            shared.close()
        raise storage_failure(shared.folder, error) from error


@contextmanager
def transaction(project: Project) -> Iterator[Database]:
    """Read and write as the only writer, for what needs uniqueness, such as a version number."""
    shared = _shared_database(project.folder)
    with read(project) as db, shared.writing:
        if not db.in_transaction:
            _catch_up(shared, db)
        with db.atomically():
            yield db


@contextmanager
def exclusive(project: Project) -> Iterator[Database]:
    """The history with no other writer and no transaction, so that its files can be copied."""
    shared = _shared_database(project.folder)
    with read(project) as db, shared.writing:
        yield db


@contextmanager
def alone(project: Project) -> Iterator[None]:
    """Hold the history lock with the file closed, so that it can be replaced."""
    shared = _shared_database(project.folder)
    assert shared.thread.db is None, "would wait for its own read to end"
    with shared.alone():
        yield


def note_write(project: Project) -> None:
    """Make this thread's next read fold, even one nested in a read that has just done so."""
    _shared_database(project.folder).thread.fresh_until = 0.0


def close(patience: float = 10) -> None:
    """Give up the database file now, unless a thread is still using it after `patience` seconds."""
    for shared in list(_shared.values()):
        shared.close(patience)


def _catch_up(shared: _SharedDatabase, db: Database) -> None:
    try:
        # Leases first: whatever a dead process wrote is in the spool by the time it is dead.
        lapsed = leases.lapsed_leases(shared.folder)
        if lapsed or spool.waiting(shared.folder):
            with shared.writing:
                fold(db, shared.folder)
                if lapsed:
                    with db.atomically():
                        end_interrupted_runs(db, lapsed)
                    leases.forget_leases(shared.folder, lapsed)
    except OSError as error:
        raise storage_failure(shared.folder, error) from error
    shared.thread.fresh_until = time.monotonic() + _FRESH_SECONDS


@atexit.register
def _close_for_good() -> None:
    # A background thread that is inside DuckDB when Python ends would abort the process.
    _exiting.set()
    close()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_shared.clear)
