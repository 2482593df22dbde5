"""Reading what an endpoint sends, up to a limit that holds after it is unpacked."""

import asyncio
import time
from collections.abc import AsyncGenerator, Callable
from contextlib import AbstractContextManager, aclosing

import httpx2

from redraft.models.errors import endless

LARGEST_BODY_MB = 8
LARGEST_STREAM_MB = 100
"""Each streamed token comes in an envelope of some 300 bytes."""
_PIECE = 2**16


class Body:
    """A response's content, which can be read once: whole, or as server-sent events.

    Each wait for the network is inside `guard`, which turns its faults into ModelErrors.
    """

    def __init__(
        self,
        response: httpx2.Response,
        url: str,
        guard: Callable[[], AbstractContextManager[None]],
        on_heard: Callable[[], None],
    ) -> None:
        self.response, self._url, self._guard = response, url, guard
        self._on_heard = on_heard
        self._taken = bytearray()
        self._pieces = response.aiter_bytes()

    @property
    def labelled_as_stream(self) -> bool:
        return "event-stream" in self.response.headers.get("content-type", "event-stream")

    async def aclose(self) -> None:
        await self._pieces.aclose()
        await self.response.aclose()

    async def starts_with(self, *openings: bytes) -> bool:
        """Blank space aside."""
        while len(self._taken) < max(map(len, openings)) and await self._take():
            self._taken = self._taken.lstrip()
        return self._taken.startswith(openings)

    async def read(self) -> bytes:
        while await self._take():
            pass
        return bytes(self._taken)

    async def events(self) -> AsyncGenerator[str, None]:
        """The data of each event."""
        # Servers mislabel their streams, which are UTF-8 by definition.
        label, request = {"content-type": "text/event-stream"}, self.response.request
        async with aclosing(self.pieces()) as pieces:
            stream = httpx2.Response(200, headers=label, content=pieces, request=request)
            try:
                async for event in httpx2.EventSource(stream, LARGEST_BODY_MB * 10**6):
                    if event.data.startswith("[DONE]"):
                        return
                    if event.data:
                        yield event.data
            except httpx2.SSEError:
                raise endless(self._url, f"had an event of over {LARGEST_BODY_MB} MB") from None

    async def pieces(self) -> AsyncGenerator[bytes, None]:
        size = 0
        while self._taken or await self._take():
            piece = bytes(self._taken[:_PIECE])
            del self._taken[:_PIECE]
            if (size := size + len(piece)) > LARGEST_STREAM_MB * 10**6:
                raise endless(self._url, f"went past {LARGEST_STREAM_MB} MB")
            yield piece
            if self._taken:
                # A few packed bytes can unpack into seconds of work, with no wait between.
                await asyncio.sleep(0)

    async def _take(self) -> bool:
        _refuse_nested_packing(self.response, self._url)
        with self._guard():
            piece = await anext(self._pieces, b"")
        self._on_heard()
        _add(self._taken, piece, self._url)
        return bool(piece)


def read_within(response: httpx2.Response, url: str, seconds: float) -> bytes:
    """The whole content of a response to a blocking request."""
    _refuse_nested_packing(response, url)
    content, deadline = bytearray(), time.monotonic() + seconds
    for piece in response.iter_bytes():
        _add(content, piece, url)
        if time.monotonic() > deadline:
            raise endless(url, f"was still coming after {seconds:g} seconds")
    return bytes(content)


def _add(content: bytearray, piece: bytes, url: str) -> None:
    content += piece
    if len(content) > LARGEST_BODY_MB * 10**6:
        raise endless(url, f"went past {LARGEST_BODY_MB} MB")


def _refuse_nested_packing(response: httpx2.Response, url: str) -> None:
    """The layers between could be of any size, and are never seen here to be counted."""
    if "," in response.headers.get("content-encoding", ""):
        raise endless(url, "was compressed more than once")
