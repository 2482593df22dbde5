"""Durable writes that need no lock. Rows that arrive together share one file and one fsync."""

import asyncio
import atexit
import os
import threading
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path

from redraft.history import connection, spool
from redraft.history.errors import HistoryError
from redraft.settings import home

# With no reader about, the writer folds, so that the next reader doesn't meet a long backlog.
_FOLD_AFTER_FILES = 5_000
_FOLD_AFTER_BYTES = 32_000_000

_Pending = tuple[spool.Encoded, Future[None]]


class _Writer:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._pending: dict[Path, list[_Pending]] = {}
        self._writing = False
        self._thread: threading.Thread | None = None
        self._folding = threading.Lock()
        self._files = self._bytes = 0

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
        with self._changed:
            self._changed.wait_for(lambda: not self._pending and not self._writing)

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
            self._bytes += spool.write(folder, [row for rows, _ in batches for row in rows])
        except Exception as error:
            for _, stored in batches:
                stored.set_exception(error)
            return
        for _, stored in batches:
            stored.set_result(None)
        self._files += 1
        backlog = self._files > _FOLD_AFTER_FILES or self._bytes > _FOLD_AFTER_BYTES
        if backlog and self._folding.acquire(blocking=False):
            self._files = self._bytes = 0
            threading.Thread(target=self._fold, args=[folder], name="fold").start()

    def _fold(self, folder: Path) -> None:
        # The rows are safe in the spool, and the next reader reports whatever went wrong.
        try:
            with suppress(HistoryError), connection.read(folder):
                pass
        finally:
            self._folding.release()


_writer = _Writer()
atexit.register(_writer.drain)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_writer.__init__)  # type: ignore[misc]


def submit(rows: spool.Rows) -> Future[None]:
    """Start to store rows. The future is done when they are safe on disk."""
    connection.note_write()
    return _writer.submit(home(), spool.encode(rows))


def append(rows: spool.Rows) -> None:
    """Store rows, all or none. They are safe on disk when this returns."""
    submit(rows).result()


async def save(rows: spool.Rows) -> None:
    """`append` for async code."""
    await asyncio.wrap_future(submit(rows))
