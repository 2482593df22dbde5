"""What the API keeps between requests, so that a request seldom has to open the history."""

import asyncio
import logging
import os
import time
from collections import OrderedDict
from collections.abc import AsyncIterator, Coroutine
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from typing import Any, Self

from redraft import store
from redraft.api.errors import ApiError
from redraft.api.queries import has_assignment, latest_assignments
from redraft.api.receipts import Receipts
from redraft.api.repeats import Repeats
from redraft.core.errors import RedraftError
from redraft.core.failures import describe_failure
from redraft.core.project import Project
from redraft.core.records import Run
from redraft.experiments import queries
from redraft.experiments.judging import judge_waiting_runs
from redraft.experiments.routing import Directory, Route
from redraft.models import Gateway
from redraft.store.changes import change_mark

RUNS_REMEMBERED = 100_000
USERS_REMEMBERED = 100_000
JUDGE_REST_SECONDS = 3.0
_JUDGE_SWEEP_SECONDS = 60.0
_TIDY_SECONDS = 6 * 3600.0

Owner = tuple[str | None, str | None]
"""A run's experiment and user."""

Assigned = OrderedDict[tuple[str, str], None]
"""Experiments and their users, the longest unseen first."""


@dataclass(frozen=True)
class Limits:
    """Past any of these a request is refused at once; nothing queues."""

    body_bytes: int = 1_000_000
    runs: int = 64
    requests: int = 256

    @classmethod
    def from_environment(cls) -> Self:
        given = {}
        for field in cls.__dataclass_fields__:
            name = f"REDRAFT_API_MAX_{field.upper()}"
            if text := os.environ.get(name, "").strip():
                if not text.isdecimal() or int(text) < 1:
                    raise RedraftError(f"{name} must be a whole number above zero, not '{text}'.")
                given[field] = int(text)
        return cls(**given)


def overloaded(what: str) -> ApiError:
    return ApiError(429, "overloaded", f"Redraft is busy with {what}. Try again in a moment.")


class Service:
    """One for each app. All of it is used from the server's event loop."""

    gateway: Gateway

    def __init__(self, project: Project, limits: Limits | None = None) -> None:
        self.project = project
        self.limits = limits or Limits.from_environment()
        self.receipts = Receipts(project)
        self.repeats = Repeats()
        self.requests_in_hand = 0
        self._runs: set[asyncio.Task[Run]] = set()
        self._directory: Directory | None = None
        self._loading = asyncio.Lock()
        self._assigned: Assigned = OrderedDict()
        self._owners: OrderedDict[str, Owner] = OrderedDict()
        self._with_new_runs: set[str] = set()

    @asynccontextmanager
    async def lifespan(self, _app: object) -> AsyncIterator[None]:
        async with Gateway() as self.gateway:
            background = [asyncio.create_task(each) for each in (self._judge(), self._tidy())]
            try:
                yield
            finally:
                tasks = [*background, *self._runs]
                for task in tasks:
                    task.cancel()
                await asyncio.gather(*tasks, return_exceptions=True)

    async def directory(self) -> Directory:
        """What `model` can name. Any process's change is seen by the very next request."""
        if self._directory is None or self._directory.mark != change_mark(self.project):
            async with self._loading:
                if self._directory is None or self._directory.mark != change_mark(self.project):
                    # The change may be a restore or a deletion, so nothing is kept from before.
                    await self.receipts.reload()
                    self._directory, self._assigned, self._owners = await asyncio.to_thread(
                        _load, self.project
                    )
        return self._directory

    async def is_assigned(self, experiment: str, user: str) -> bool:
        if (experiment, user) in self._assigned:
            return True
        forgets = len(self._assigned) >= USERS_REMEMBERED
        return forgets and await asyncio.to_thread(has_assignment, self.project, experiment, user)

    async def enrol(self, route: Route, user: str | None) -> None:
        """Store a user's first assignment. It comes before the run, which may fail."""
        if not (route.experiment and user):
            return
        member = route.experiment.name, user
        if member not in self._assigned:
            # For a user whom memory has forgotten, the history keeps the first.
            await store.save(self.project, queries.assignment_rows(*member, route.arm.name))
        self._assigned[member] = None
        self._assigned.move_to_end(member)
        if len(self._assigned) > USERS_REMEMBERED:
            self._assigned.popitem(last=False)

    def start_run(self, work: Coroutine[Any, Any, Run]) -> asyncio.Task[Run]:
        if len(self._runs) >= self.limits.runs:
            work.close()
            raise overloaded(f"{self.limits.runs} runs")
        task = asyncio.create_task(work)
        self._runs.add(task)
        task.add_done_callback(self._runs.discard)
        # Its client may have gone, and the failure is in the history already.
        task.add_done_callback(lambda done: done.cancelled() or done.exception())
        return task

    def remember(self, run: Run) -> None:
        self._owners[run.run_id] = run.experiment, run.user_id
        if len(self._owners) > RUNS_REMEMBERED:
            self._owners.popitem(last=False)
        experiment = self._directory and self._directory.experiments.get(run.experiment or "")
        if experiment and experiment.judge:
            self._with_new_runs.add(experiment.name)

    async def owner(self, run_id: str) -> Owner | None:
        return self._owners.get(run_id) or await asyncio.to_thread(
            queries.run_owner, self.project, run_id
        )

    async def _judge(self) -> None:
        """Follow new runs closely, and sweep now and then for those left by a restart or a cap."""
        last_failure, next_sweep = "", 0.0
        while True:
            busy, self._with_new_runs = self._with_new_runs, set()
            if sweep := time.monotonic() >= next_sweep:
                next_sweep = time.monotonic() + _JUDGE_SWEEP_SECONDS
            try:
                if (sweep or busy) and (
                    more := await judge_waiting_runs(self.project, None if sweep else busy)
                ):
                    self._with_new_runs |= more
                    continue
            except Exception as error:  # The worker must outlive a full disk or a busy history.
                if (failure := describe_failure(error)) != last_failure:
                    logging.getLogger("redraft").warning("Live runs can't be judged. %s", failure)
                last_failure = failure
            await asyncio.sleep(JUDGE_REST_SECONDS)

    async def _tidy(self) -> None:
        while True:
            await asyncio.sleep(_TIDY_SECONDS)
            with suppress(store.HistoryError):
                await self.receipts.reload()


def _load(project: Project) -> tuple[Directory, Assigned, OrderedDict[str, Owner]]:
    with store.read(project):
        directory = Directory.load(project)
        running = [name for name, each in directory.experiments.items() if each.status == "running"]
        assigned: Assigned = OrderedDict.fromkeys(
            reversed(latest_assignments(project, running, USERS_REMEMBERED))
        )
        runs = reversed(queries.latest_run_owners(project, RUNS_REMEMBERED))
    return directory, assigned, OrderedDict((run[0], run[1:]) for run in runs)
