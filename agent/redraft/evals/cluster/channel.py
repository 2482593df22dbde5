"""Messages between the driver and a worker. Those sent together travel together, in order."""

import asyncio
import pickle
from collections.abc import AsyncIterator
from typing import Any

from distributed import Client, Queue

Message = tuple[Any, ...]


class Outbox:
    def __init__(self, client: Client, name: str) -> None:
        self._queue = Queue(name, client)
        self._waiting: list[bytes] = []
        self._filled = asyncio.Event()

    def send(self, *message: Any) -> None:
        """It is copied at once, as a run goes on changing."""
        self._waiting.append(pickle.dumps(message))
        self._filled.set()

    async def deliver(self) -> None:
        """Until it is cancelled."""
        await self._queue
        try:
            while await self._filled.wait():
                self._filled.clear()
                batch, self._waiting = self._waiting, []
                await self._queue.put(pickle.dumps(batch))
        finally:
            self._queue.close()


async def received(client: Client, name: str) -> AsyncIterator[Message]:
    queue = await Queue(name, client)
    try:
        while True:
            for message in pickle.loads(await queue.get()):
                yield pickle.loads(message)
    finally:
        queue.close()
