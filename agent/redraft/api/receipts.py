"""Idempotency keys: a request that is sent again gets the first one's result."""

import asyncio
import hashlib
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any
from weakref import WeakValueDictionary

from starlette.requests import Request

from redraft import store
from redraft.api.errors import ApiError
from redraft.api.queries import keep_receipts_since
from redraft.core.project import Project
from redraft.core.records import now
from redraft.experiments import queries

HEADER = "Idempotency-Key"
KEPT_FOR = timedelta(days=7)
LONGEST_KEY = 255


@dataclass(frozen=True)
class Key:
    key_hash: str
    body_hash: str


def key_of(route: str, request: Request, body: dict[str, Any]) -> Key | None:
    """The request's key, which belongs to its route. Spacing and field order don't count."""
    given = request.headers.get(HEADER)
    if given is None:
        return None
    if not 0 < len(given) <= LONGEST_KEY:
        message = f"An {HEADER} has from 1 to {LONGEST_KEY} characters."
        raise ApiError(400, "invalid_idempotency_key", message)
    tidy = json.dumps(body, sort_keys=True)
    return Key(_digest(f"{route} {given}"), _digest(tidy))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]


class _KeyFilter:
    """A Bloom filter of 4 MB. It misses no key, and with a million mistakes few others for one."""

    _BITS = 2**25

    def __init__(self) -> None:
        self._bytes = bytearray(self._BITS // 8)

    def add(self, key_hash: str) -> None:
        for byte, bit in self._places(key_hash):
            self._bytes[byte] |= 1 << bit

    def __contains__(self, key_hash: str) -> bool:
        return all(self._bytes[byte] >> bit & 1 for byte, bit in self._places(key_hash))

    def _places(self, key_hash: str) -> list[tuple[int, int]]:
        number = int(key_hash, 16)
        return [divmod((number >> shift) % self._BITS, 8) for shift in (0, 32, 64)]


class Receipts:
    """Memory says which keys may be known, so the history is seldom read but for a retry."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self._stored, self._recent, self._new = _KeyFilter(), _KeyFilter(), _KeyFilter()
        self._reloading = asyncio.Lock()
        self._turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def reload(self) -> None:
        """Read the stored keys, dropping old ones."""
        async with self._reloading:
            stored = _KeyFilter()
            await asyncio.to_thread(keep_receipts_since, self.project, now() - KEPT_FOR, stored.add)
            # A key noted just before this may be stored just after, so the new are carried over.
            self._stored, self._recent, self._new = stored, self._new, _KeyFilter()

    @asynccontextmanager
    async def turn(self, key: Key | None) -> AsyncIterator[dict[str, Any] | None]:
        """Wait for any request with this key to finish, and give its result if there is one."""
        if key is None:
            yield None
            return
        async with self._turns.setdefault(key.key_hash, asyncio.Lock()):
            receipt = None
            if any(key.key_hash in each for each in (self._stored, self._recent, self._new)):
                receipt = await asyncio.to_thread(queries.load_receipt, self.project, key.key_hash)
            if receipt and receipt["body_hash"] != key.body_hash:
                message = f"This {HEADER} was already used for a request with another body."
                raise ApiError(422, "idempotency_key_reused", message)
            yield receipt["result"] if receipt else None

    def rows(self, key: Key | None, result: dict[str, Any]) -> store.Rows:
        """Store these in one batch with the request's own rows, so a crash keeps both or none."""
        if key is None:
            return {}
        self._new.add(key.key_hash)
        return queries.receipt_rows(key.key_hash, key.body_hash, result)
