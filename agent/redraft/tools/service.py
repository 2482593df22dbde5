"""Asking a web service for JSON, with a size cap, one retry and errors that name the cause."""

import asyncio
import json
import os
import threading
import zlib
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from dataclasses import dataclass
from typing import Any

import httpx2

from redraft.core.settings import load_settings, secret
from redraft.models.web.routes import client_options
from redraft.tools.tool import ToolError

_MAX_REPLY_BYTES = 8_000_000
_MAX_RETRY_WAIT = 5.0
_WIKIMEDIA_AT_ONCE = 3
_wikimedia_places = threading.Semaphore(_WIKIMEDIA_AT_ONCE)


def usual_headers(contact: str = "") -> dict[str, str]:
    about = "; ".join(filter(None, ["LLM evaluation workbench", contact]))
    return {"User-Agent": f"Redraft/0.1 ({about}) httpx2", "Accept-Encoding": "gzip"}


@asynccontextmanager
async def _turn_at_wikimedia() -> AsyncIterator[None]:
    """Its limit is for the whole process, which may have several event loops."""
    while not _wikimedia_places.acquire(blocking=False):
        await asyncio.sleep(0.02)
    try:
        yield
    finally:
        _wikimedia_places.release()


@dataclass(frozen=True)
class Service:
    """`REDRAFT_<NAME>_URL` replaces `default_url`. `key` names the secret that it needs.

    Wikimedia's policy asks for contact details and at most three requests at once.
    """

    name: str
    default_url: str
    key: str | None = None
    wikimedia: bool = False

    @property
    def url(self) -> str:
        return (os.environ.get(f"REDRAFT_{self.name.upper()}_URL") or self.default_url).rstrip("/")

    def secret(self) -> str:
        return (secret(self.key) if self.key else None) or ""

    async def ask(self, method: str, url: str, **request: Any) -> dict[str, Any]:
        response, body = await self._send(method, url, request)
        if response.status_code in (429, 502, 503) and (wait := _wait(response)) <= _MAX_RETRY_WAIT:
            await asyncio.sleep(wait)
            response, body = await self._send(method, url, request)
        try:
            reply = json.loads(body)
        except (ValueError, RecursionError):
            reply = None
        if not response.is_success:
            raise ToolError(self._explain(response.status_code, reply))
        if not isinstance(reply, dict):
            raise ToolError(f"{self.name} sent a reply that is not a JSON object.")
        if reply.get("error"):  # MediaWiki reports errors with status 200.
            raise ToolError(f"{self.name} reported an error: {_detail(reply)}")
        return reply

    async def _send(
        self, method: str, url: str, request: dict[str, Any]
    ) -> tuple[httpx2.Response, bytes]:
        # No time-out here: `call_tool` holds one over all of a tool's requests.
        headers = usual_headers(load_settings().contact if self.wikimedia else "")
        client = httpx2.AsyncClient(headers=headers, timeout=None, **client_options(url))
        turn = _turn_at_wikimedia() if self.wikimedia else nullcontext()
        try:
            async with client, turn, client.stream(method, url, **request) as response:
                body = await read_capped(response, _MAX_REPLY_BYTES)
        except httpx2.LocalProtocolError:
            raise ToolError(f"The key for {self.name} holds a character that no key has.") from None
        except httpx2.HTTPError as error:
            raise ToolError(f"{self.name} could not be reached: {error!r}") from None
        if len(body) == _MAX_REPLY_BYTES:
            raise ToolError(f"{self.name} sent more than {_MAX_REPLY_BYTES // 10**6} MB.")
        return response, body

    def _explain(self, status: int, reply: Any) -> str:
        detail = _detail(reply)
        # Brave answers a bad key with 422; Serper, spent credit with 400; Tavily, with 432 or 433.
        if self.key and (status in (401, 403) or "subscription token" in detail.lower()):
            cause = f"refused the key in {self.key}"
        elif status in (402, 432, 433) or any(w in detail.lower() for w in ("credits", "quota")):
            cause = "says that its quota is spent"
        elif status == 429:
            cause = "is limiting requests"
            if self.wikimedia and not load_settings().contact:
                cause += ", and allows far more with contact details in Settings"
        else:
            cause = "is failing" if status >= 500 else "refused the request"
        return f"{self.name} {cause} (HTTP {status}). {detail}".strip()


async def read_capped(response: httpx2.Response, limit: int) -> bytes:
    """The first `limit` bytes of the body. The cap holds while unzipping, which httpx2 can't do."""
    encoding = response.headers.get("content-encoding", "identity").lower()
    if encoding not in ("identity", "gzip", "deflate"):
        raise ToolError(f"The reply is compressed with {encoding}, which was not asked for.")
    unzipper = None if encoding == "identity" else zlib.decompressobj(zlib.MAX_WBITS | 32)
    body = bytearray()
    async for chunk in response.aiter_raw():
        try:
            body += unzipper.decompress(chunk, limit - len(body)) if unzipper else chunk
        except zlib.error:
            raise ToolError("The reply's compression is damaged.") from None
        if len(body) >= limit or (unzipper and unzipper.eof):
            break
    return bytes(body[:limit])


def _wait(response: httpx2.Response) -> float:
    """Seconds until a retry may work. Brave lists its per-second window first."""
    told = response.headers.get("retry-after") or response.headers.get("x-ratelimit-reset", "1")
    first = told.split(",")[0].strip()
    return float(first) if first.isdecimal() else float("inf")


def _detail(reply: Any) -> str:
    """The message in an error body, wherever the service nests it."""
    if isinstance(reply, dict):
        keys = ("error", "detail", "message", "info")
        return next((_detail(reply[key]) for key in keys if reply.get(key)), "")
    return reply[:300] if isinstance(reply, str) else ""
