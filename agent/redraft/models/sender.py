"""Gets a request through: paces it, retries it, and leaves out what the model rejects."""

import asyncio
import importlib
import random
import time
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from redraft.core.settings import Api, Endpoint, Settings, load_settings, secret_forms
from redraft.models.backends.attempt import Backend, try_once
from redraft.models.choice import ModelChoice
from redraft.models.endpoints import is_azure, key_for, missing_package
from redraft.models.errors import ModelError, cannot_use_tools
from redraft.models.quirks import (
    NO_TOOLS,
    Prompt,
    Request,
    api_of,
    build_request,
    known_quirks,
    quirk_behind,
)
from redraft.models.replies import Reply
from redraft.models.shared import Pace
from redraft.models.text import TextRelay

OnStatus = Callable[[str, float | None], None]

LONGEST_WAIT = 300.0
FIRST_BACK_OFF = 0.5
_EMBEDDED_TIMEOUT = 1800.0
_RETRIES = {"rate_limit": 20, "server": 20, "connection": 2, "bad_reply": 2, "timeout": 1}
"""The most that each fault is worth; Settings may allow fewer."""

on_held_back: ContextVar[Callable[[float], None] | None] = ContextVar("on_held_back", default=None)
"""Hears the seconds that a request is about to wait for the user's own rate limit."""


@dataclass
class Snapshot:
    """Settings and keys, read at most once a second and not for each of thousands of calls."""

    settings: Settings = field(default_factory=load_settings)
    secrets: list[str] = field(default_factory=secret_forms)
    keys: dict[str, str | None] = field(default_factory=dict)
    taken: float = field(default_factory=time.monotonic)


@dataclass
class Exchange:
    """The latest attempt. It is filled in as it goes, so a failed call can be recorded too."""

    request: Request
    reply: Reply = field(default_factory=Reply)
    attempts: int = 0


class Sender:
    def __init__(self, pace: Pace, on_status: OnStatus) -> None:
        self.pace = pace
        self._on_status = on_status
        self._backends: dict[tuple[str | None, ...], Backend] = {}
        self._opening = asyncio.Lock()
        self._embedded_turn = asyncio.Lock()
        self._snapshot: Snapshot | None = None

    @property
    def snapshot(self) -> Snapshot:
        if self._snapshot is None or time.monotonic() - self._snapshot.taken > 1:
            self._snapshot = Snapshot()
        return self._snapshot

    def use_connections_of(self, other: "Sender") -> None:
        self._backends, self._opening = other._backends, other._opening
        self._embedded_turn = other._embedded_turn

    async def close(self) -> None:
        while self._backends:
            await self._backends.popitem()[1].close()

    async def send(
        self,
        choice: ModelChoice,
        prompt: Prompt,
        exchange: Exchange,
        relay: TextRelay | None,
        admit: Callable[[], AbstractAsyncContextManager[ModelChoice]],
    ) -> None:
        """`admit` surrounds each attempt, and gives the model with the limits to send."""
        known = known_quirks(choice)
        tried: set[str] = set()
        failures = 0
        while True:
            async with self._turn(choice) as (endpoint, key):
                quirks = frozenset(known | tried)
                backend = await self._backend(endpoint, api_of(endpoint, quirks), choice.name, key)
                try:
                    async with admit() as limited:
                        exchange.request = build_request(limited, endpoint, prompt, quirks)
                        exchange.reply = Reply()
                        exchange.attempts += 1
                        await self._attempt(backend, choice, exchange, relay)
                    break
                except ModelError as caught:
                    error = caught
            quirk = quirk_behind(error, exchange.request, endpoint)
            if quirk == NO_TOOLS:
                raise cannot_use_tools(choice.name, error.detail)
            if quirk and quirk not in quirks:
                tried.add(quirk)
            else:
                failures += 1
                await self._back_off(error, failures, choice, endpoint)
        if tried - known and exchange.request.not_sent:
            left_out = " or ".join(exchange.request.not_sent).replace("_", " ")
            self._on_status(f"{choice.name} doesn't take {left_out}, so that was left out.", None)
        known |= tried

    async def _attempt(
        self, backend: Backend, choice: ModelChoice, exchange: Exchange, relay: TextRelay | None
    ) -> None:
        timeout = _EMBEDDED_TIMEOUT if choice.small else self.snapshot.settings.timeout_seconds
        if relay:
            relay.restart()
        on_text = relay.feed if relay else lambda text: None
        await try_once(backend, exchange.request, exchange.reply, timeout, on_text)
        if relay:
            relay.finish()

    @asynccontextmanager
    async def _turn(self, choice: ModelChoice) -> AsyncIterator[tuple[Endpoint, str | None]]:
        """Waits until a request may go, and gives the endpoint and its key."""
        if choice.endpoint is None:
            from redraft.models.embedded.server import embedded_server

            # It answers one request at a time, and queueing is no part of a call's latency.
            async with self._embedded_turn:
                with embedded_server(choice.name) as server:
                    yield await server.ready(self._on_status), server.key
            return
        url = choice.endpoint.url
        if wait := await self.pace.book(url):
            if listener := on_held_back.get():
                listener(wait)
            await asyncio.sleep(wait)
        keys = self.snapshot.keys
        if url not in keys:
            keys[url] = key_for(url)
        yield choice.endpoint, keys[url]

    async def _backend(self, endpoint: Endpoint, api: Api, model: str, key: str | None) -> Backend:
        slot = (endpoint.url, endpoint.api_version, api, model, key)
        if slot not in self._backends:
            async with self._opening:
                if slot not in self._backends:
                    self._backends[slot] = await _open(endpoint, api, model, key)
        return self._backends[slot]

    async def _back_off(
        self, error: ModelError, failures: int, choice: ModelChoice, endpoint: Endpoint
    ) -> None:
        """Waits before the next attempt, or raises if there shouldn't be one."""
        allowed = min(_RETRIES.get(error.kind, 0), self.snapshot.settings.max_retries)
        wait = error.retry_after
        if wait is not None and wait > LONGEST_WAIT and error.kind in _RETRIES:
            # Every other call would be told the same.
            message = f"{endpoint.url} asks for a wait of {wait / 60:.0f} minutes. {error.detail}"
            raise ModelError(message.strip(), "quota", status=error.status, retry_after=wait)
        if failures > allowed:
            raise error
        if wait is None:
            first = FIRST_BACK_OFF * (4 if error.kind == "rate_limit" else 1)
            wait = min(first * 2 ** (failures - 1), 30) * random.uniform(0.75, 1.25)
        elif error.kind == "rate_limit":
            # The limit is the account's, so the other calls wait too.
            self.pace.pause(endpoint.url, wait)
        problem = "is busy" if error.kind == "rate_limit" else "didn't answer"
        self._on_status(f"{choice.name} {problem}. Trying again in {wait:.0f} s.", None)
        await asyncio.sleep(wait)


async def _open(endpoint: Endpoint, api: Api, model: str, key: str | None) -> Backend:
    """Imports are made in a thread, so that Stop works during the seconds that they can take."""
    if api == "chat" and not is_azure(endpoint):
        chat = await asyncio.to_thread(importlib.import_module, "redraft.models.backends.chat")
        return chat.ChatCompletions(endpoint, model, key)
    if missing := missing_package(api):
        raise ModelError(missing, "bad_address", sent=False)
    module = await asyncio.to_thread(importlib.import_module, "redraft.models.backends.langchain")
    backend = module.LangChain(endpoint, api, model, key)
    try:
        await asyncio.to_thread(backend.load)
    except BaseException:
        await backend.close()
        raise
    return backend
