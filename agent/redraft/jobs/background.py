"""The one runner of long work, in the background of a page or the foreground of a command.

A job is known by a key such as `eval-<id>`. Its key is claimed through a lock file, so that no two
processes do the same job, and any can watch it or cancel it.
"""

import asyncio
import threading
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import Future, wait
from contextlib import ExitStack, suppress
from itertools import count
from pathlib import Path
from typing import Any, Self, TypeVar

from filelock import FileLock, Timeout

from redraft.core.errors import RedraftError
from redraft.core.failures import describe_failure
from redraft.core.project import Project
from redraft.jobs.fan_out import Stopped
from redraft.jobs.progress import Progress
from redraft.jobs.state import JobState, read_state, write_state
from redraft.store.errors import HistoryError, storage_failure
from redraft.store.leases import claim_file, is_claimed

T = TypeVar("T")

_FINISHED_JOBS_KEPT = 50
_BEAT_SECONDS = 0.25
_BEATS_A_SHOWING = 4
_BEATS_A_SAVE = 12


class AlreadyRunning(RedraftError):
    def __init__(self) -> None:
        super().__init__("This is already running, here or in another Redraft process.")


class Job:
    """`work` keeps `progress` up to date, and raises Stopped to end early.

    `save` is for work with a record in history. It gets the state every few seconds, and once more
    however the work ends, while the claim is still held.
    """

    key_recurs = True
    """Its lock file must then stay, or two processes could each lock a file of that name."""

    def __init__(
        self,
        project: Project,
        key: str,
        work: Callable[[], Awaitable[object]],
        state: JobState | None = None,
        save: Callable[[JobState], None] = lambda _: None,
    ) -> None:
        self.project = project
        self.key = key
        self.state = state or JobState()
        self._work = work
        self._save = save
        self._cancelled = False
        self._finished = threading.Event()
        self._task: asyncio.Task[Any] | None = None

    @property
    def progress(self) -> Progress:
        return self.state.progress

    @property
    def done(self) -> bool:
        return self._finished.is_set()

    @property
    def error(self) -> str | None:
        return self.state.detail if self.state.status == "failed" else None

    def start(self) -> Self:
        """On a thread of its own, so that it outlives the page that started it."""

        def work() -> None:
            with suppress(Exception, asyncio.CancelledError):  # The state says how it ended.
                _run_in_new_loop(self._supervise(claim))

        claim = self._claim()
        threading.Thread(target=work, name=self.key, daemon=True).start()
        return self

    async def run_here(self) -> None:
        """In the current task. A failure or a cancel is raised, and a stop is in the state."""
        await self._supervise(self._claim())

    def wait(self, timeout: float | None = None) -> bool:
        return self._finished.wait(timeout)

    def cancel(self) -> None:
        """Raise CancelledError in the work, once, so that its clean-up is not cut short."""
        if self.done or self._cancelled:
            return
        self._cancelled = True
        if self._task:
            _cancel_from_outside(self._task)

    def _claim(self) -> ExitStack:
        file = claim_file(self.project, self.key)
        # A short wait, because `is_running` takes the lock for an instant.
        lock = FileLock(file, timeout=0.3, thread_local=False, poll_interval=0.01)
        with _starting, ExitStack() as claim:
            try:
                claim.enter_context(lock)
            except Timeout:
                raise AlreadyRunning from None
            except OSError as error:
                raise storage_failure(self.project.folder, error) from error
            file.with_suffix(".cancel").unlink(missing_ok=True)
            if self.state.order:
                write_state(self.project, self.key, self.state)
            for old in [each for each, job in _jobs.items() if job.done][:-_FINISHED_JOBS_KEPT]:
                del _jobs[old]
            _jobs[self.project.folder, self.key] = self
            return claim.pop_all()

    async def _supervise(self, claim: ExitStack) -> None:
        self._task = asyncio.current_task()
        if self._cancelled and self._task:
            self._task.cancel()
        beating = asyncio.create_task(self._beat())
        try:
            await self._work_and_save()
        finally:
            beating.cancel()
            self._task = None
            with claim, suppress(HistoryError):
                write_state(self.project, self.key, self.state)
            if not self.key_recurs:
                with suppress(OSError):
                    claim_file(self.project, self.key).unlink()
            self._finished.set()

    async def _work_and_save(self) -> None:
        state = self.state
        try:
            try:
                await self._work()
                state.status = "finished"
            except Stopped as stop:
                state.status, state.detail = "stopped", describe_failure(stop)
            self._save(state)
        except BaseException as error:
            if isinstance(error, Exception):
                state.status, state.detail = "failed", describe_failure(error)
            else:
                state.status = "cancelled"
            with suppress(HistoryError):  # The first failure is the one to tell of.
                self._save(state)
            raise

    async def _beat(self) -> None:
        request = claim_file(self.project, self.key).with_suffix(".cancel")
        for beat in count():
            await asyncio.sleep(_BEAT_SECONDS)
            if request.exists():
                self.cancel()
            with suppress(HistoryError):  # The last save reports it.
                if beat % _BEATS_A_SHOWING == 0:
                    write_state(self.project, self.key, self.state)
                if beat % _BEATS_A_SAVE == _BEATS_A_SAVE - 1:
                    self._save(self.state)


_jobs: dict[tuple[Path, str], Job] = {}
_starting = threading.Lock()


def find_job(project: Project, key: str) -> Job | None:
    """The job that this process started under `key`, running or lately finished."""
    return _jobs.get((project.folder, key))


def is_running(project: Project, key: str) -> bool:
    """Whether any process holds the claim on `key`."""
    return is_claimed(project, key)


def state_of(project: Project, key: str) -> JobState | None:
    """`read_state`, but with no delay for a job of this process."""
    job = find_job(project, key)
    if job and not job.done:
        # It counts as running until it has saved and let go of its claim.
        return job.state.model_copy(update={"status": "running"})
    return read_state(project, key)


def progress_of(project: Project, key: str) -> Progress:
    return (state_of(project, key) or JobState()).progress


def cancel_job(project: Project, key: str) -> None:
    """Cancel a job in whichever process runs it."""
    if (job := find_job(project, key)) and not job.done:
        job.cancel()
    elif is_running(project, key):
        claim_file(project, key).with_suffix(".cancel").touch()


def run_sync(work: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine to its end, also from a notebook, whose own loop is already running.

    Ctrl-C cancels it and lets it clean up. If it then returns, that is the result.
    """
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        in_a_loop = False
    else:
        in_a_loop = True
    return _run_beside_loop(work) if in_a_loop else _run_in_new_loop(work)


def _run_in_new_loop(work: Coroutine[Any, Any, T]) -> T:
    try:
        from uvloop import new_event_loop
    except ImportError:
        from asyncio import new_event_loop  # type: ignore[assignment]
    with asyncio.Runner(loop_factory=new_event_loop) as runner:
        return runner.run(work)


def _run_beside_loop(work: Coroutine[Any, Any, T]) -> T:
    task: Future[asyncio.Task[Any]] = Future()
    outcome: Future[T] = Future()

    async def tracked() -> T:
        task.set_result(asyncio.current_task())  # type: ignore[arg-type]
        return await work

    def run() -> None:
        try:
            outcome.set_result(_run_in_new_loop(tracked()))
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    try:
        wait([outcome])
    except KeyboardInterrupt:
        _cancel_from_outside(task.result())
        if outcome.exception():
            raise
    return outcome.result()


def _cancel_from_outside(task: asyncio.Task[Any]) -> None:
    with suppress(RuntimeError):  # Its loop has closed, so it is over.
        task.get_loop().call_soon_threadsafe(task.cancel)
