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

from redraft import history
from redraft.api.errors import ApiError
from redraft.history import experiments as store
from redraft.records import now

HEADER = "Idempotency-Key"
KEPT_FOR = timedelta(days=7)
LONGEST_KEY = 255


@dataclass(frozen=True)
class Key:
    key_hash: str
    body_hash: str


def key_of(request: Request, body: bytes) -> Key | None:
    """The request's key, which belongs to its route. Spacing and field order don't count."""
    given = request.headers.get(HEADER)
    if given is None:
        return None
    if not 0 < len(given) <= LONGEST_KEY:
        message = f"An {HEADER} has from 1 to {LONGEST_KEY} characters."
        raise ApiError(400, "invalid_idempotency_key", message)
    tidy = json.dumps(json.loads(body), sort_keys=True)
    return Key(_digest(f"{request.scope['path']} {given}"), _digest(tidy))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]


class Receipts:
    """Only the keys are held in memory, so the history is read for a retry and nothing else."""

    def __init__(self) -> None:
        self._known: set[str] = set()
        self._new: set[str] = set()
        self._turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def reload(self) -> None:
        """Read the stored keys, dropping old ones."""
        # A key noted just before this may be stored just after, so recent ones are carried over.
        recent, self._new = self._new, set()
        stored = await asyncio.to_thread(store.keep_receipts_since, now() - KEPT_FOR)
        self._known = {*stored, *recent, *self._new}

    @asynccontextmanager
    async def turn(self, key: Key | None) -> AsyncIterator[dict[str, Any] | None]:
        """Wait for any request with this key to finish, and give its result if there is one."""
        if key is None:
            yield None
            return
        async with self._turns.setdefault(key.key_hash, asyncio.Lock()):
            receipt = None
            if key.key_hash in self._known:
                receipt = await asyncio.to_thread(store.load_receipt, key.key_hash)
            if receipt and receipt["body_hash"] != key.body_hash:
                message = f"This {HEADER} was already used for a request with another body."
                raise ApiError(422, "idempotency_key_reused", message)
            yield receipt["result"] if receipt else None

    def rows(self, key: Key | None, result: dict[str, Any]) -> history.Rows:
        """Store these in one batch with the request's own rows, so a crash keeps both or none."""
        if key is None:
            return {}
        self._known.add(key.key_hash)
        self._new.add(key.key_hash)
        return store.receipt_rows(key.key_hash, key.body_hash, result)
