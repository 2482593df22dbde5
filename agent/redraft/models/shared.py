"""What all the calls of one piece of work share, in whichever process they are made."""

import asyncio
import time
from typing import Any, Protocol

Entry = dict[str, Any]


class Cache(Protocol):
    def get(self, key: str, /) -> Entry | None: ...

    def put(self, key: str, value: Entry, /) -> None: ...


class Replies:
    """A cache in which a request that is already in flight is waited for.

    Two replies under one key would be paid for twice, and a cached rerun would differ from the
    first run.
    """

    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        self._in_flight: dict[str, asyncio.Event] = {}

    async def claim(self, key: str) -> Entry | None:
        """The caller holds the key until it releases it."""
        while key in self._in_flight:
            await self._in_flight[key].wait()
        entry = self._cache.get(key)
        self._in_flight[key] = asyncio.Event()
        return entry

    def put(self, key: str, entry: Entry) -> None:
        self._cache.put(key, entry)

    def release(self, key: str) -> None:
        self._in_flight.pop(key).set()


class Pace:
    """The user's own rate limit, and the pauses that endpoints ask for."""

    def __init__(self, requests_per_minute: float | None = None) -> None:
        self._gap = 60 / requests_per_minute if requests_per_minute else 0.0
        self._next_turn = 0.0
        self._paused_until: dict[str, float] = {}

    async def book(self, url: str) -> float:
        """Waits out any pause, and gives the seconds until this request's turn."""
        while (pause := self._paused_until.get(url, 0) - time.monotonic()) > 0:
            await asyncio.sleep(pause)
        now = time.monotonic()
        turn = max(self._next_turn, now)
        self._next_turn = turn + self._gap
        return turn - now

    def pause(self, url: str, seconds: float) -> None:
        self._paused_until[url] = max(self._paused_until.get(url, 0), time.monotonic() + seconds)
