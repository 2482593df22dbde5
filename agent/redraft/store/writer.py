"""Durable writes that need no lock. Rows that arrive together share one file and one fsync."""

import asyncio
import atexit
import os
import threading
from collections import defaultdict
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from redraft.core.project import Project
from redraft.store import connection, spool
from redraft.store.errors import HistoryError

# The writer folds as it goes, so that little is left for the next reader or the end of an eval.
_FOLD_AFTER_FILES = 500
_FOLD_AFTER_BYTES = 1_000_000
# DuckDB keeps what it has written in memory for as long as it is open.
_CLOSE_AFTER_BYTES = 16_000_000

_Pending = tuple[spool.Encoded, Future[None]]


@dataclass
class _Written:
    files_since_fold: int = 0
    bytes_since_fold: int = 0
    bytes_since_close: int = 0


class _Writer:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._pending: dict[Path, list[_Pending]] = {}
        self._writing = False
        self._thread: threading.Thread | None = None
        self._folding: threading.Thread | None = None
        self._written: defaultdict[Path, _Written] = defaultdict(_Written)

    def submit(self, folder: Path, rows: spool.Encoded) -> Future[None]:
        stored: Future[None] = Future()
        # Once running it can't be cancelled: a waiter that gives up doesn't take the rows back.
        stored.set_running_or_notify_cancel()
        if not rows:
            stored.set_result(None)
            return stored
        with self._changed:
            self._pending.setdefault(folder, []).append((rows, stored))
            if self._thread is None:
                self._thread = threading.Thread(target=self._work, name="spool", daemon=True)
                self._thread.start()
            self._changed.notify_all()
        return stored

    def drain(self) -> None:
        """Wait for every write, and for the fold that they set off."""
        with self._changed:
            self._changed.wait_for(lambda: not self._pending and not self._writing)
        # A thread that is inside DuckDB when Python ends would abort the process.
        if self._folding:
            self._folding.join()

    def _work(self) -> None:
        while True:
            with self._changed:
                self._writing = False
                self._changed.notify_all()
                self._changed.wait_for(lambda: self._pending)
                pending, self._pending, self._writing = self._pending, {}, True
            for folder, batches in pending.items():
                self._write(folder, batches)

    def _write(self, folder: Path, batches: list[_Pending]) -> None:
        try:
            size = spool.write(folder, [row for rows, _ in batches for row in rows])
        except Exception as error:
            for _, stored in batches:
                stored.set_exception(error)
            return
        for _, stored in batches:
            stored.set_result(None)
        self._fold_if_due(folder, size)

    def _fold_if_due(self, folder: Path, size: int) -> None:
        written = self._written[folder]
        written.files_since_fold += 1
        written.bytes_since_fold += size
        written.bytes_since_close += size
        due = (
            written.files_since_fold > _FOLD_AFTER_FILES
            or written.bytes_since_fold > _FOLD_AFTER_BYTES
        )
        busy = self._folding and self._folding.is_alive()
        # Python starts no thread on its way out.
        if due and not busy and threading.main_thread().is_alive():
            close = written.bytes_since_close > _CLOSE_AFTER_BYTES
            self._written[folder] = _Written(0, 0, 0 if close else written.bytes_since_close)
            folding = threading.Thread(target=self._fold, args=[folder, close], name="fold")
            with suppress(RuntimeError):
                folding.start()
                self._folding = folding

    def _fold(self, folder: Path, then_close: bool) -> None:
        # The rows are safe in the spool, and the next reader reports whatever went wrong.
        with suppress(HistoryError), connection.read(Project(folder)):
            pass
        if then_close:
            connection.close(patience=0.1)


_writer = _Writer()
atexit.register(_writer.drain)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_writer.__init__)  # type: ignore[misc]


def submit(project: Project, rows: spool.Rows) -> Future[None]:
    """Start to store rows. The future is done when they are safe on disk."""
    connection.note_write(project)
    return _writer.submit(project.folder, spool.encode(rows))


def append(project: Project, rows: spool.Rows) -> None:
    """Store rows, all or none. They are safe on disk when this returns."""
    submit(project, rows).result()


async def save(project: Project, rows: spool.Rows) -> None:
    """`append` for async code."""
    await asyncio.wrap_future(submit(project, rows))
