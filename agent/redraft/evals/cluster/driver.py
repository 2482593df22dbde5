"""On the driver: handing units to a cluster, and answering its workers."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from importlib import import_module
from itertools import count
from typing import Any

from distributed import Client, KilledWorker

from redraft.core.errors import RedraftError
from redraft.core.records import new_id
from redraft.core.wording import shorten
from redraft.evals.cluster.attempt import Attempt, Shared
from redraft.evals.cluster.channel import Message, Outbox, received
from redraft.evals.cluster.shipping import pack, release, slimmed
from redraft.evals.unit import Unit
from redraft.jobs.fan_out import Stopped

__all__ = ["Shared", "connected", "on_workers", "pack", "threads_of"]

_CONNECT_SECONDS, _WATCH_SECONDS = 10, 3
_LOST = "Its worker was lost."


@asynccontextmanager
async def connected(address: str) -> AsyncIterator[Client]:
    """To a cluster that has workers, all with this very Redraft."""
    try:
        client = await Client(
            address, asynchronous=True, set_as_default=False, timeout=_CONNECT_SECONDS
        )
    except (OSError, ValueError, RuntimeError) as error:
        raise RedraftError(f"The Dask scheduler at {address} can't be reached: {error}") from None
    try:
        found = await client.run(_by_name("shipping", "release"), on_error="return")
        if not found:
            raise RedraftError(f"The Dask cluster at {address} has no workers.")
        for worker, theirs in found.items():
            if refusal := _refusal(worker, theirs):
                raise RedraftError(refusal)
        yield client
    finally:
        await client.close()


async def threads_of(client: Client) -> int:
    return sum((await client.nthreads()).values())


@asynccontextmanager
async def on_workers(
    client: Client, shared: Shared, cache_scope: str | None
) -> AsyncIterator[Callable[[Unit], Awaitable[None]]]:
    """Gives what does one unit there. `cache_scope` is None where there is no cache."""
    exchange = _Exchange(client, shared, cache_scope)
    exchange.start(exchange.listen())
    exchange.start(exchange.watch())
    try:
        yield exchange.do
    finally:
        for task in exchange.duties:
            task.cancel()
        await asyncio.gather(*exchange.duties, return_exceptions=True)


def _by_name(module: str, function: str) -> Callable[..., Any]:
    """It travels by value, so the scheduler needs no Redraft."""

    def call(*arguments: Any) -> Any:
        return getattr(import_module(f"redraft.evals.cluster.{module}"), function)(*arguments)

    return call


def _refusal(worker: str, theirs: object) -> str | None:
    if theirs == release():
        return None
    has = theirs if isinstance(theirs, str) else f"no Redraft that can work here ({theirs!r})"
    return (
        f"The worker at {worker} has another version: {has}. This is {release()}. Install the "
        "same on every worker, and restart them."
    )


class _Exchange:
    def __init__(self, client: Client, shared: Shared, cache_scope: str | None) -> None:
        self._client, self._shared, self._cache_scope = client, shared, cache_scope
        self._channel, self._numbers = f"redraft-{new_id()}", count()
        self._by_key: dict[str, asyncio.Queue[Message]] = {}
        self._by_attempt: dict[str, asyncio.Queue[Message]] = {}
        self._outboxes: dict[str, Outbox] = {}
        self._work = _by_name("worker", "work")
        self.duties: set[asyncio.Task[None]] = set()

    def start(self, duty: Awaitable[None]) -> None:
        async def attend() -> None:
            try:
                await duty
            except Exception as error:
                for inbox in self._by_key.values():
                    inbox.put_nowait(("", None, "", "failed", error))

        self.duties.add(task := asyncio.create_task(attend()))
        task.add_done_callback(self.duties.discard)

    async def listen(self) -> None:
        async for message in received(self._client, self._channel):
            session, number, attempt, name, *arguments = message
            if name == "begin" and arguments[0] in self._by_key:
                self._by_attempt[attempt] = self._by_key[arguments[0]]
            if inbox := self._by_attempt.get(attempt):
                inbox.put_nowait(message)
            elif name in ("begin", "done"):
                self._reply(session, number, None)

    async def watch(self) -> None:
        while report := self._shared.gateway.on_status:
            await asyncio.sleep(_WATCH_SECONDS)
            if not await threads_of(self._client):
                report("The cluster has no workers. Waiting for one.", None)

    async def do(self, unit: Unit) -> None:
        key = f"{self._channel}-{next(self._numbers)}"
        inbox = self._by_key[key] = asyncio.Queue()
        attempt, attempt_id = Attempt(unit, self._shared), ""
        asked: list[asyncio.Task[None]] = []
        future = self._client.submit(self._work, self._channel, key, key=key)
        ending = asyncio.create_task(_until_it_fails(future, inbox))
        try:
            while True:
                session, number, sender, name, *arguments = await inbox.get()
                if name == "failed":
                    raise _stopped(arguments[0])
                if name == "begin":
                    # Dask gives the task of a lost worker to another.
                    self._by_attempt.pop(attempt_id, None)
                    unit = await attempt.close("interrupted", _LOST)
                    attempt, attempt_id = Attempt(unit, self._shared), sender
                    if refusal := _refusal(*arguments[1:]):
                        raise Stopped(refusal)
                    self._reply(session, number, self._order(unit))
                elif sender != attempt_id:
                    continue
                elif name == "done":
                    self._reply(session, number, None)
                    if arguments[0]:
                        raise Stopped(arguments[0])
                    return
                elif number is None:
                    await getattr(attempt, name)(*arguments)
                else:
                    answer = self._answer(
                        session, number, getattr(attempt, name)(*arguments), inbox
                    )
                    asked = [*(t for t in asked if not t.done()), asyncio.create_task(answer)]
                    await asyncio.sleep(0)  # It must be waiting before it can be let go of.
        finally:
            del self._by_key[key]
            self._by_attempt.pop(attempt_id, None)
            ending.cancel()
            future.release()
            await attempt.close("cancelled")
            for task in asked:
                task.cancel()

    def _order(self, unit: Unit) -> tuple[Unit, float | None, str | None] | None:
        budget = self._shared.gateway.budget
        cap = budget.cap if budget else None
        return (slimmed(unit), cap, self._cache_scope) if unit.tasks else None

    async def _answer(
        self, session: str, number: int, work: Awaitable[Any], inbox: asyncio.Queue[Message]
    ) -> None:
        try:
            self._reply(session, number, await work)
        except Exception as error:
            inbox.put_nowait(("", None, "", "failed", error))

    def _reply(self, session: str, number: int, answer: Any) -> None:
        if session not in self._outboxes:
            self._outboxes[session] = Outbox(self._client, session)
            self.start(self._outboxes[session].deliver())
        budget = self._shared.gateway.budget
        self._outboxes[session].send(number, answer, budget and (budget.spent, budget.refused))


async def _until_it_fails(future: Any, inbox: asyncio.Queue[Message]) -> None:
    """Dask raises CancelledError for a task that it has lost, as asyncio does for this one."""
    task = asyncio.current_task()
    assert task
    with suppress(asyncio.CancelledError):
        try:
            await future
        except BaseException as error:
            if not task.cancelling():
                inbox.put_nowait(("", None, "", "failed", error))


def _stopped(error: BaseException) -> RedraftError:
    if isinstance(error, RedraftError):
        return error
    if isinstance(error, KilledWorker):
        return Stopped("Several workers died on one case. Look at their logs.")
    return Stopped(f"The cluster failed: {shorten(repr(error), 300)}")
