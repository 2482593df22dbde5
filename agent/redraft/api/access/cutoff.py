"""Ending a websocket, an upload or a download when its session ends."""

import asyncio
from collections.abc import Callable

from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

IDLE_CHECK_SECONDS = 1.0
CLOSE: Message = {"type": "websocket.close", "code": 1008}


class Cutoff:
    """Checks each message, both ways. To the app, an ended session is a client that has left."""

    def __init__(
        self, allowed: Callable[[], bool], scope: Scope, receive: Receive, send: Send
    ) -> None:
        self._allowed, self._scope, self._receive, self._send = allowed, scope, receive, send
        self._ended = self._replied = self._closed = False

    async def run(self, app: ASGIApp, refusal: Callable[[], Response]) -> None:
        try:
            await app(self._scope, self._checked_receive, self._checked_send)
        except Exception:
            if not self._ended:
                raise
        # A download that has begun is left unfinished, so that it can't pass for a whole file.
        if self._ended and self._scope["type"] == "http" and not self._replied:
            await refusal()(self._scope, self._receive, self._send)

    async def _has_ended(self) -> bool:
        if not self._ended and not self._allowed():
            self._ended = True
            if self._scope["type"] == "websocket" and not self._closed:
                await self._send(CLOSE)
        return self._ended

    async def _checked_receive(self) -> Message:
        arriving = asyncio.ensure_future(self._receive())
        try:
            while not self._ended:
                await asyncio.wait([arriving], timeout=IDLE_CHECK_SECONDS)
                if not await self._has_ended() and arriving.done():
                    return arriving.result()
        finally:
            arriving.cancel()
        return {"type": f"{self._scope['type']}.disconnect", "code": CLOSE["code"]}

    async def _checked_send(self, message: Message) -> None:
        if await self._has_ended():
            raise ConnectionAbortedError("The session has ended.")
        self._replied, self._closed = True, message["type"] == CLOSE["type"]
        await self._send(message)
