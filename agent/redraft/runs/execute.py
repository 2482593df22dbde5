"""Making one run and recording it as it goes."""

import asyncio
from concurrent.futures import Future
from contextlib import suppress

from redraft import store
from redraft.core.project import Project
from redraft.core.records import Call, Round, Run
from redraft.library.queries.lessons import lesson_rows
from redraft.models import Gateway
from redraft.store import runs as stored
from redraft.store.leases import own_lease
from redraft.strategies.listener import Listener
from redraft.strategies.plan import Plan
from redraft.strategies.running import make_run
from redraft.strategies.start import Start


class Recorder(Listener):
    """Stores each event, then passes it on to whoever is watching."""

    def __init__(self, project: Project, run: Run, watcher: Listener) -> None:
        self.project = project
        self._run = run
        self._run_id = run.run_id
        self._watcher = watcher
        self._unconfirmed: list[Future[None]] = []
        self.wants_text = watcher.wants_text

    def submit(self, rows: store.Rows) -> None:
        self._unconfirmed.append(store.submit(self.project, rows))

    async def confirm(self) -> None:
        """Wait until all that was submitted is safe on disk. Batches are written in order."""
        pending, self._unconfirmed = self._unconfirmed, []
        await asyncio.wrap_future(pending[-1])
        for write in pending:
            write.result()

    def step(self, label: str) -> None:
        self._watcher.step(label)

    def text(self, so_far: str) -> None:
        self._watcher.text(so_far)

    def call_made(self, call: Call) -> None:
        self.submit(stored.call_rows(self._run, [call]))
        self._watcher.call_made(call)

    async def round_added(self, added: Round) -> None:
        self.submit(stored.round_rows(self._run_id, added))
        await self.confirm()
        await self._watcher.round_added(added)

    async def round_reviewed(self, reviewed: Round) -> None:
        critique = stored.critique_rows(self._run_id, reviewed)
        self.submit(store.merge(critique, lesson_rows(self._run, reviewed)))
        await self.confirm()
        await self._watcher.round_reviewed(reviewed)

    def started(self, run: Run) -> None:
        self.submit(stored.start_rows(run, own_lease(self.project)))

    async def ended(self, run: Run) -> None:
        self.submit(stored.end_rows(run))
        await self.confirm()

    def broke_off(self, run: Run) -> None:
        with suppress(store.HistoryError):
            store.append(self.project, stored.end_rows(run))


async def execute(
    project: Project,
    plan: Plan,
    run: Run,
    gateway: Gateway,
    watcher: Listener | None = None,
    start: Start | None = None,
) -> Run:
    """`make_run`, with each step stored as it is made."""
    return await make_run(plan, run, gateway, Recorder(project, run, watcher or Listener()), start)
