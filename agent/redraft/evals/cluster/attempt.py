"""On the driver: one worker's attempt at a unit. Its methods are what a worker can tell or ask."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any

from redraft.core.project import Project
from redraft.core.records import Attachment, Call, Round, Run, Score, StopReason
from redraft.evals.cluster.shipping import Packed
from redraft.evals.drafts import Draft
from redraft.evals.unit import ToMake, ToScore, Unit, UnitListener
from redraft.jobs.fan_out import Places
from redraft.models import Gateway, ModelChoice
from redraft.models.budget import OverBudget, Reservation
from redraft.models.shared import Entry
from redraft.store.files import open_attachment
from redraft.strategies.listener import Listener
from redraft.strategies.state import add_rounds


@dataclass(frozen=True)
class Shared:
    """What every unit of the eval draws on."""

    project: Project
    gateway: Gateway
    recording: UnitListener
    places: Places
    packed: Packed


class Attempt:
    """It keeps a copy of each run, and gives back all that it holds however the worker ends."""

    def __init__(self, unit: Unit, shared: Shared) -> None:
        self._unit, self._shared, self._gateway = unit, shared, shared.gateway
        self._runs = {each.run.run_id: each.run for each in unit.tasks if isinstance(each, ToScore)}
        self._recorders: dict[str, Listener] = {}
        self._finished: set[str] = set()
        self._held: dict[str, AsyncExitStack] = {}
        self._waiting: dict[str, asyncio.Task[Any] | None] = {}
        self._calls: dict[str, Reservation] = {}

    async def close(self, stop_reason: StopReason, detail: str = "") -> Unit:
        """Ends the runs that are under way, and gives what is left of the unit."""
        for name in [*self._waiting, *self._held]:
            await self.let_go(name)
        for run_id, recorder in self._recorders.items():
            if (run := self._runs[run_id]).stop_reason is None:
                run.stop_reason, run.stop_detail = stop_reason, detail
                run.delivered_round = run.best_round()
                recorder.broke_off(run)
        return self._rest()

    def _rest(self) -> Unit:
        made = {self._runs[each].variant.name: self._runs[each] for each in self._recorders}
        tasks: list[ToMake | ToScore] = []
        drafts = dict(self._unit.drafts)
        for task in self._unit.tasks:
            run = task.run if isinstance(task, ToScore) else made.get(task.plan.variant.name)
            if isinstance(task, ToMake) and run and run.answers and task.draft_group is not None:
                drafts.setdefault(task.draft_group, Draft.of(run, self._unit.eval_id))
            if run and run.run_id in self._finished:
                continue
            if isinstance(task, ToScore) or run is None:
                tasks.append(task)
            elif run.stop_reason in ("interrupted", "cancelled"):
                tasks.append(replace(task, replaces=run.run_id))
            else:
                tasks.append(ToScore(run, run.scores))
        return replace(self._unit, tasks=tasks, drafts=drafts)

    # Records, in the order in which the worker made them.

    async def started(self, run: Run, replaces: str | None) -> None:
        recorder = await self._shared.recording.making(run, replaces)
        self._runs[run.run_id], self._recorders[run.run_id] = run, recorder
        recorder.started(run)

    async def call_made(self, run_id: str, call: Call) -> None:
        self._runs[run_id].calls.append(call)
        self._recorders[run_id].call_made(call)

    async def round_added(self, run_id: str, added: Round) -> None:
        self._runs[run_id].rounds.append(added)
        await self._recorders[run_id].round_added(added)

    async def round_reviewed(self, run_id: str, reviewed: Round) -> None:
        run = self._runs[run_id]
        run.rounds = add_rounds(run.rounds, [reviewed])
        await self._recorders[run_id].round_reviewed(reviewed)

    async def ended(self, run_id: str, fields: dict[str, Any]) -> None:
        for name, value in fields.items():
            setattr(self._runs[run_id], name, value)
        await self._recorders[run_id].ended(self._runs[run_id])

    async def scorer_called(self, run_id: str, call: Call) -> None:
        self._shared.recording.scorer_called(self._runs[run_id], call)

    async def scored(self, run_id: str, scores: list[Score]) -> None:
        self._runs[run_id].scores += scores
        self._shared.recording.scored(self._runs[run_id], scores)

    async def finished(self, run_id: str, scores: list[Score]) -> None:
        self._finished.add(run_id)
        await self._shared.recording.finished(self._runs[run_id], scores)

    # What a worker needs.

    async def shipment(self) -> Packed:
        return self._shared.packed

    async def attachment(self, wanted: Attachment) -> dict[str, bytes]:
        folder = open_attachment(self._shared.project, wanted).folder
        return await asyncio.to_thread(lambda: {f.name: f.read_bytes() for f in folder.iterdir()})

    # Limits and the cache. A worker names what it takes, and lets go of it by that name.

    async def take(self, name: str) -> float | None:
        """The spend cap, if that is why there is no place."""
        places = self._shared.places
        try:
            return await self._keep(name, _holding(places.take, places.free))
        except OverBudget as error:
            return error.budget.cap

    async def claim(self, name: str, key: str) -> Entry | None:
        replies = self._gateway.replies
        assert replies
        return await self._keep(
            name, _holding(lambda: replies.claim(key), lambda: replies.release(key))
        )

    async def hold(self, name: str, choice: ModelChoice, least: float, most: float) -> float | None:
        assert self._gateway.budget
        call = self._calls[name] = Reservation(choice)
        with suppress(OverBudget):
            held = await self._keep(name, self._gateway.budget.hold(call, least, most))
            call.cost = None
            return held
        return None

    async def let_go(self, name: str, cost: float | None = None) -> None:
        """A call whose cost never comes counts at its greatest."""
        if call := self._calls.pop(name, None):
            call.cost = cost if name in self._held else 0.0
        if waiting := self._waiting.pop(name, None):
            waiting.cancel()
        if held := self._held.pop(name, None):
            await held.aclose()

    async def _keep(self, name: str, taking: AbstractAsyncContextManager[Any]) -> Any:
        self._waiting[name], held = asyncio.current_task(), AsyncExitStack()
        try:
            got = await held.enter_async_context(taking)
        finally:
            self._waiting.pop(name, None)
        self._held[name] = held
        return got

    async def put(self, key: str, entry: Entry) -> None:
        assert self._gateway.replies
        self._gateway.replies.put(key, entry)

    async def book(self, url: str) -> float:
        return await self._gateway.pace.book(url)

    async def pause(self, url: str, seconds: float) -> None:
        self._gateway.pace.pause(url, seconds)

    async def charge(self, model: str, dollars: float) -> None:
        assert self._gateway.budget
        self._gateway.budget.charge(model, dollars)

    async def refuse(self) -> None:
        assert self._gateway.budget
        self._gateway.budget.refuse()

    async def report(self, note: str, fraction: float | None) -> None:
        if self._gateway.on_status:
            self._gateway.on_status(note, fraction)


@asynccontextmanager
async def _holding(
    take: Callable[[], Awaitable[Any]], free: Callable[[], None]
) -> AsyncIterator[Any]:
    got = await take()
    try:
        yield got
    finally:
        free()
