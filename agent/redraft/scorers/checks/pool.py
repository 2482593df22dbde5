"""Processes that apply checks, and are killed when one takes too much time or memory.

A pattern or a schema is a program. No reading of it tells what it will cost, and no thread that
runs it can be stopped.
"""

import asyncio
import atexit
import os
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from queue import Empty, Full, LifoQueue

from redraft.core.errors import RedraftError
from redraft.core.records import Case
from redraft.scorers.checks.base import CheckError, CheckResult

_WORKERS = 2
LEAST_SECONDS, MOST_SECONDS = 1.0, 30.0
CHARACTERS_A_SECOND = 25_000
MEMORY_MB = 300
_WATCH_SECONDS = 0.02


@dataclass
class Job:
    """Checks of one answer, which share one limit. `stopped` says why not all have an outcome."""

    specs: Sequence[str]
    answer: str
    case: Case
    outcomes: list[CheckResult | CheckError] = field(default_factory=list)
    stopped: str | None = None

    @property
    def seconds(self) -> float:
        """Of processor time, so that a busy machine changes no score."""
        size = len(self.answer) + len(self.case.expected or "") + sum(map(len, self.specs))
        return min(LEAST_SECONDS + size // CHARACTERS_A_SECOND, MOST_SECONDS)


async def wait_for(job: Job) -> None:
    """As `work_on`, for an event loop. Cancelling it ends the check."""
    try:
        await asyncio.get_running_loop().run_in_executor(_pool.waiters, work_on, job)
    except asyncio.CancelledError:
        job.stopped = "was cancelled"
        raise


def work_on(job: Job) -> None:
    """Fill in the job. It blocks this thread, and no other."""
    # A worker may have been ended from outside while it was idle, so the job gets a second one.
    for borrow in (_pool.borrow, _Worker):
        if job.stopped:
            return
        worker = borrow()
        try:
            worker.do(job)
        except (OSError, EOFError, pickle.UnpicklingError):
            worker.close()
        except BaseException:
            worker.close()
            raise
        else:
            _pool.give_back(worker, job)
            return
    job.stopped = job.stopped or "crashed"


class _Worker:
    def __init__(self) -> None:
        import psutil

        self._job: Job | None = None
        self._busy = threading.Event()
        self._closed = False
        try:
            self._child = subprocess.Popen(
                [sys.executable, "-P", "-m", "redraft.scorers.checks.worker"],
                env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                # Ctrl-C must stop the eval, and not be taken for a check that crashed.
                start_new_session=True,
            )
            assert self._child.stdin and self._child.stdout
            self._requests, self._replies = self._child.stdin, self._child.stdout
            # On Windows, the child is only a launcher of the process that does the work.
            self._process = psutil.Process(pickle.load(self._replies))
        except (OSError, EOFError, pickle.UnpicklingError, psutil.Error) as error:
            raise RedraftError(f"The process that applies checks did not start: {error}.") from None
        threading.Thread(target=self._watch, name="check-watch", daemon=True).start()

    def do(self, job: Job) -> None:
        job.outcomes = []
        self._job = job
        self._busy.set()
        pickle.dump((job.specs, job.answer, job.case, job.seconds), self._requests)
        self._requests.flush()
        for _ in job.specs:
            job.outcomes.append(pickle.load(self._replies))
        self._busy.clear()

    @property
    def megabytes(self) -> float:
        import psutil

        try:
            return self._process.memory_info().rss / 1e6
        except psutil.Error:
            return 0.0

    def close(self) -> None:
        self._closed = True
        self._busy.set()
        self._child.kill()
        self._child.wait()
        for pipe in (self._requests, self._replies):
            with suppress(OSError):
                pipe.close()

    def _watch(self) -> None:
        import psutil

        watched, began = None, 0.0
        with suppress(psutil.Error):
            while self._busy.wait() and not self._closed:
                time.sleep(_WATCH_SECONDS)
                if not (job := self._job) or not self._busy.is_set():
                    continue
                used = sum(self._process.cpu_times()[:2])
                if job is not watched:
                    watched, began = job, used
                if used - began > job.seconds:
                    job.stopped = f"timed out after {job.seconds:g} s"
                elif self.megabytes > MEMORY_MB:
                    job.stopped = f"needs over {MEMORY_MB} MB of memory"
                if job.stopped:
                    self._process.kill()
                    return


class _Pool:
    def __init__(self) -> None:
        self.waiters = ThreadPoolExecutor(_WORKERS, thread_name_prefix="check")
        self._idle: LifoQueue[_Worker] = LifoQueue(_WORKERS)

    def borrow(self) -> _Worker:
        try:
            return self._idle.get_nowait()
        except Empty:
            return _Worker()

    def give_back(self, worker: _Worker, job: Job) -> None:
        # What earlier patterns have left in memory must not count against the next.
        if not job.stopped and worker.megabytes < MEMORY_MB / 2:
            with suppress(Full):
                return self._idle.put_nowait(worker)
        return worker.close()

    def close(self) -> None:
        with suppress(Empty):
            while True:
                self._idle.get_nowait().close()


_pool = _Pool()
atexit.register(_pool.close)
if hasattr(os, "register_at_fork"):
    # Two processes on one pipe would get each other's results.
    os.register_at_fork(after_in_child=_pool.__init__)  # type: ignore[misc]
