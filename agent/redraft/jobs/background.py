"""Work that outlives the page that started it.

A job is a coroutine on a thread of its own, known by a key such as `eval-<id>`. Its key is
claimed through a lock file, so that no two processes do the same job, and any can cancel it.
"""

import asyncio
import threading
from collections.abc import AsyncIterator, Callable, Coroutine
from concurrent.futures import Future, wait
from contextlib import ExitStack, asynccontextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock, Timeout

from redraft.core.failures import describe_failure
from redraft.core.project import Project
from redraft.core.records import RedraftError
from redraft.store.errors import storage_failure
from redraft.store.leases import claim_file, is_claimed

T = TypeVar("T")

_FINISHED_JOBS_KEPT = 50
_CANCEL_POLL_SECONDS = 0.25


class AlreadyRunning(RedraftError):
    def __init__(self) -> None:
        super().__init__("This is already running, here or in another Redraft process.")


class Job:
    """`progress` is the work's own to set, to anything that a screen can show."""

    def __init__(self, project: Project, key: str) -> None:
        self.project = project
        self.key = key
        self.progress: Any = None
        self.result: Any = None
        self.error: str | None = None
        self.cancelled = False
        self._finished = threading.Event()
        self._task: asyncio.Task[Any] | None = None

    @property
    def done(self) -> bool:
        return self._finished.is_set()

    def wait(self, timeout: float | None = None) -> bool:
        return self._finished.wait(timeout)

    def cancel(self) -> None:
        """Raise CancelledError in the work, once, so that its clean-up is not cut short."""
        if self.done or self.cancelled:
            return
        self.cancelled = True
        if self._task:
            _cancel_from_outside(self._task)

    def _run(self, work: Callable[["Job"], Coroutine[Any, Any, Any]], claim: ExitStack) -> None:
        async def run() -> None:
            self._task = asyncio.current_task()
            if self.cancelled and self._task:
                self._task.cancel()
            async with _obeying_cancel(self.project, self.key, self.cancel):
                self.result = await work(self)

        try:
            with claim:
                _run_in_new_loop(run())
        except asyncio.CancelledError:
            self.cancelled = True
        except Exception as error:
            self.error = describe_failure(error)
        finally:
            self._finished.set()


_jobs: dict[tuple[Path, str], Job] = {}
_starting = threading.Lock()


def start(project: Project, key: str, work: Callable[[Job], Coroutine[Any, Any, Any]]) -> Job:
    """Claim `key` and run `work(job)` in the background."""
    with _starting:
        claim = _claim(project, key)
        for old in [each for each, job in _jobs.items() if job.done][:-_FINISHED_JOBS_KEPT]:
            del _jobs[old]
        job = _jobs[project.folder, key] = Job(project, key)
    threading.Thread(target=job._run, args=[work, claim], name=key, daemon=True).start()
    return job


def find(project: Project, key: str) -> Job | None:
    """The job that this process started under `key`, running or lately finished."""
    return _jobs.get((project.folder, key))


def is_running(project: Project, key: str) -> bool:
    """Whether any process holds the claim on `key`."""
    return is_claimed(project, key)


def cancel(project: Project, key: str) -> None:
    """Cancel a job in whichever process runs it."""
    if (job := find(project, key)) and not job.done:
        job.cancel()
    elif is_running(project, key):
        claim_file(project, key).with_suffix(".cancel").touch()


@asynccontextmanager
async def claimed(project: Project, key: str) -> AsyncIterator[None]:
    """Hold a job's claim for work in the foreground. `cancel(key)` cancels the current task."""
    task = asyncio.current_task()
    assert task is not None
    with _claim(project, key):
        async with _obeying_cancel(project, key, task.cancel):
            yield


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


def _claim(project: Project, key: str) -> ExitStack:
    file = claim_file(project, key)
    claim = ExitStack()
    try:
        # A short wait, because `is_running` takes the lock for an instant.
        claim.enter_context(FileLock(file, timeout=0.3, thread_local=False, poll_interval=0.01))
    except Timeout:
        raise AlreadyRunning from None
    except OSError as error:
        raise storage_failure(project.folder, error) from error
    file.with_suffix(".cancel").unlink(missing_ok=True)
    return claim


@asynccontextmanager
async def _obeying_cancel(
    project: Project, key: str, cancel_work: Callable[[], object]
) -> AsyncIterator[None]:
    request = claim_file(project, key).with_suffix(".cancel")

    async def watch() -> None:
        while not request.exists():
            await asyncio.sleep(_CANCEL_POLL_SECONDS)
        cancel_work()

    watcher = asyncio.create_task(watch())
    try:
        yield
    finally:
        watcher.cancel()
