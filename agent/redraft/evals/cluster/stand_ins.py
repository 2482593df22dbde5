"""On a worker: what stands in for the things that the driver keeps."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any, Protocol

from redraft.core.records import Call, Round, Run, Score, new_id
from redraft.evals.unit import UnitListener
from redraft.jobs.fan_out import Places
from redraft.models.budget import Budget, OverBudget, Reservation
from redraft.models.shared import Entry, Pace, Replies
from redraft.strategies.listener import Listener


class Driver(Protocol):
    """Each name is a method of the driver's `Attempt`."""

    def tell(self, name: str, *arguments: Any) -> None: ...

    async def ask(self, name: str, *arguments: Any) -> Any: ...


class RemotePace(Pace):
    def __init__(self, driver: Driver) -> None:
        self._driver = driver

    async def book(self, url: str) -> float:
        return await self._driver.ask("book", url)

    def pause(self, url: str, seconds: float) -> None:
        self._driver.tell("pause", url, seconds)


class RemoteReplies(Replies):
    def __init__(self, driver: Driver) -> None:
        self._driver = driver
        self._claims: dict[str, str] = {}

    async def claim(self, key: str) -> Entry | None:
        try:
            entry = await self._driver.ask("claim", claim := new_id(), key)
        except asyncio.CancelledError:
            self._driver.tell("let_go", claim)
            raise
        self._claims[key] = claim
        return entry

    def put(self, key: str, entry: Entry) -> None:
        self._driver.tell("put", key, entry)

    def release(self, key: str) -> None:
        self._driver.tell("let_go", self._claims.pop(key))


class RemoteBudget(Budget):
    """`spent` and `refused` are as the driver last said, for a user's own agent to go by."""

    def __init__(self, driver: Driver, cap: float) -> None:
        super().__init__(cap)
        self._driver, self._loop = driver, asyncio.get_running_loop()

    def charge(self, model: str, dollars: float) -> None:
        self.spent += dollars
        # An agent's calls are heard on its own thread.
        self._loop.call_soon_threadsafe(self._driver.tell, "charge", model, dollars)

    def refuse(self) -> OverBudget:
        self._driver.tell("refuse")
        return super().refuse()

    @asynccontextmanager
    async def hold(self, call: Reservation, least: float, most: float) -> AsyncIterator[float]:
        hold = new_id()
        try:
            if (held := await self._driver.ask("hold", hold, call.choice, least, most)) is None:
                raise super().refuse()
            yield held
        finally:
            self._driver.tell("let_go", hold, call.cost)


class RemotePlaces(Places):
    def __init__(self, driver: Driver) -> None:
        self._driver = driver
        self._taken_as: list[str] = []

    async def take(self) -> None:
        if (cap := await self._driver.ask("take", place := new_id())) is not None:
            raise OverBudget(Budget(cap))
        self._taken_as.append(place)

    def free(self) -> None:
        self._driver.tell("let_go", self._taken_as.pop())


class RemoteRecording(UnitListener):
    def __init__(self, driver: Driver) -> None:
        self._driver = driver

    async def making(self, run: Run, replaces: str | None) -> Listener:
        return _RunListener(self._driver, run.run_id, replaces)

    def scorer_called(self, run: Run, call: Call) -> None:
        self._driver.tell("scorer_called", run.run_id, call)

    def scored(self, run: Run, scores: list[Score]) -> None:
        self._driver.tell("scored", run.run_id, scores)

    async def finished(self, run: Run, scores: list[Score]) -> None:
        self._driver.tell("finished", run.run_id, scores)


class _RunListener(Listener):
    def __init__(self, driver: Driver, run_id: str, replaces: str | None) -> None:
        self._tell, self._run_id, self._replaces = driver.tell, run_id, replaces

    def started(self, run: Run) -> None:
        self._tell("started", run, self._replaces)

    def call_made(self, call: Call) -> None:
        self._tell("call_made", self._run_id, call)

    async def round_added(self, added: Round) -> None:
        self._tell("round_added", self._run_id, added)

    async def round_reviewed(self, reviewed: Round) -> None:
        self._tell("round_reviewed", self._run_id, reviewed)

    async def ended(self, run: Run) -> None:
        self.broke_off(run)

    def broke_off(self, run: Run) -> None:
        sent = {"case", "variant", "calls", "rounds"}
        self._tell("ended", self._run_id, {name: value for name, value in run if name not in sent})
