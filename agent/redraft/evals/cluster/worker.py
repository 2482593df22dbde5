"""On a worker: one Dask task does one unit. It stores nothing, and uses this machine's keys."""

import asyncio
import tempfile
import threading
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any

from distributed import Client, Worker, get_worker

from redraft.core.failures import describe_failure
from redraft.core.project import Project
from redraft.core.records import new_id
from redraft.core.settings import lent_settings
from redraft.evals.cluster import stand_ins
from redraft.evals.cluster.channel import Outbox, received
from redraft.evals.cluster.shipping import Shipment, release, unpack
from redraft.evals.unit import ToMake, Unit, do_unit
from redraft.models import Gateway
from redraft.store import files

_WATCH_SECONDS, _IDLE_WATCHES = 1.0, 15
_starting = threading.Lock()
_sessions: dict[tuple[str, str], "_Session"] = {}


def work(channel: str, key: str) -> None:
    """The task has only a name. Its unit comes from the driver, who knows what is left of it."""
    worker = get_worker()

    async def in_session() -> None:
        if (place := (channel, worker.address)) not in _sessions:
            _sessions[place] = _Session(worker, channel)
        await _sessions[place].do(key)

    with _starting:
        loop = _loop()
    asyncio.run_coroutine_threadsafe(in_session(), loop).result()


@cache
def _loop() -> asyncio.AbstractEventLoop:
    """Not the worker's own, which must stay free for its heartbeat."""
    made: Future[asyncio.AbstractEventLoop] = Future()

    async def serve() -> None:
        made.set_result(asyncio.get_running_loop())
        await asyncio.Event().wait()

    threading.Thread(target=asyncio.run, args=[serve()], name="redraft", daemon=True).start()
    return made.result()


class _Session:
    """What one eval's tasks share on one worker, until they have stopped coming."""

    def __init__(self, worker: Worker, channel: str) -> None:
        self._worker, self._channel, self.name = worker, channel, f"{channel}-{new_id()}"
        self._tasks: dict[asyncio.Task[Any], str] = {}
        self._asked: dict[int, asyncio.Future[Any]] = {}
        self._numbers, self._idle = count(), 0
        self._connected: asyncio.Future[Outbox] = asyncio.get_running_loop().create_future()
        self._shipment: Shipment | None = None
        self._fetching = asyncio.Lock()
        self._gateway = Gateway()
        self._serving = asyncio.create_task(self._serve())

    async def do(self, key: str) -> None:
        task = asyncio.current_task()
        assert task
        self._tasks[task], self._idle = key, 0
        try:
            self.outbox = await asyncio.shield(self._connected)
            link, failure = _Link(self), None
            try:
                await self._do(link, key)
            except Exception as error:
                failure = describe_failure(error)
            await link.ask("done", failure)
        finally:
            del self._tasks[task]

    async def ask(self, *message: Any) -> Any:
        number = next(self._numbers)
        self._asked[number] = asyncio.get_running_loop().create_future()
        self.outbox.send(self.name, number, *message)
        try:
            return await self._asked[number]
        finally:
            del self._asked[number]

    async def _do(self, link: "_Link", key: str) -> None:
        if (order := await link.ask("begin", key, self._worker.address, release())) is None:
            return
        unit, cap, cache_scope = order
        shipment = await self._ready(link, unit)
        lent_settings.set(shipment.settings)
        link.budget = stand_ins.RemoteBudget(link, cap) if cap else None
        gateway = self._gateway.sharing(
            None if cache_scope is None else stand_ins.RemoteReplies(link),
            stand_ins.RemotePace(link),
            cache_scope or "",
            link.budget,
            lambda note, fraction: link.tell("report", note, fraction),
        )
        whole = shipment.whole(unit)
        await do_unit(whole, gateway, stand_ins.RemoteRecording(link), stand_ins.RemotePlaces(link))

    async def _ready(self, link: "_Link", unit: Unit) -> Shipment:
        async with self._fetching:
            if self._shipment is None:
                packed = await link.ask("shipment")
                try:
                    got = await asyncio.to_thread(unpack, packed)
                except (Exception, SystemExit) as error:
                    raise ImportError(f"A worker can't load your code: {error!r}") from None
                shelf = files.shelf_of(self._scratch)
                plans = {name: replace(plan, shelf=shelf) for name, plan in got.plans.items()}
                self._shipment = replace(got, plans=plans)
            cases = (each.case for each in unit.tasks if isinstance(each, ToMake))
            for attachment in (each for case in cases for each in case.attachments):
                if not (folder := self._scratch.folder / files.FOLDER / attachment.id).exists():
                    contents = await link.ask("attachment", attachment)
                    folder.mkdir(parents=True)
                    for name, content in contents.items():
                        (folder / name).write_bytes(content)
        return self._shipment

    async def _serve(self) -> None:
        worker = self._worker
        try:
            with tempfile.TemporaryDirectory(dir=worker.local_directory) as folder:
                self._scratch = Project(Path(folder))
                how = {"security": worker.security, "asynchronous": True, "set_as_default": False}
                async with Client(worker.scheduler.address, **how) as client, self._gateway:
                    self._connected.set_result(outbox := Outbox(client, self._channel))
                    duties = [outbox.deliver(), self._listen(client), self._watch(client)]
                    running = list(map(asyncio.create_task, duties))
                    await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED)
                    self._close()
                    for each in running:
                        each.cancel()
                    await asyncio.gather(*running, return_exceptions=True)
        except Exception as error:
            with suppress(asyncio.InvalidStateError):
                self._connected.set_exception(error)
        finally:
            self._close()

    def _close(self) -> None:
        if _sessions.get(place := (self._channel, self._worker.address)) is self:
            del _sessions[place]
            for task in self._tasks if self._connected.exception() is None else ():
                task.cancel()

    async def _listen(self, client: Client) -> None:
        async for number, *reply in received(client, self.name):
            if (asked := self._asked.get(number)) and not asked.done():
                asked.set_result(reply)

    async def _watch(self, client: Client) -> None:
        """Dask doesn't stop a task whose driver has cancelled it, or has died."""
        while self._idle < _IDLE_WATCHES:
            await asyncio.sleep(_WATCH_SECONDS)
            self._idle = 0 if self._tasks else self._idle + 1
            if begun := dict(self._tasks):
                address = self._worker.address
                wanted = (await client.processing([address])).get(address, ())
                for task in (task for task, key in begun.items() if key not in wanted):
                    task.cancel()


class _Link:
    """One attempt at a unit, to the driver."""

    def __init__(self, session: _Session) -> None:
        self._session, self._attempt = session, new_id()
        self.budget: stand_ins.RemoteBudget | None = None

    def tell(self, name: str, *arguments: Any) -> None:
        self._session.outbox.send(self._session.name, None, self._attempt, name, *arguments)

    async def ask(self, name: str, *arguments: Any) -> Any:
        answer, spending = await self._session.ask(self._attempt, name, *arguments)
        if self.budget and spending:
            self.budget.spent, self.budget.refused = spending
        return answer
