"""HTTP to one endpoint, with its own key and no other."""

import json
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import aclosing, contextmanager, suppress
from typing import Any

import aiohttp
import httpx2

from redraft.core.settings import Endpoint
from redraft.models.endpoints import headers_for
from redraft.models.errors import ModelError
from redraft.models.refusals import explain
from redraft.models.web.body import Body
from redraft.models.web.routes import client_options

_CONNECT_SECONDS = 15
_NEVER_CONNECTED = (
    aiohttp.ClientConnectorError,
    aiohttp.ConnectionTimeoutError,
    httpx2.ConnectError,
    httpx2.ConnectTimeout,
    httpx2.ProxyError,
)
_USUAL_HEADERS = {
    "accept": "application/json",
    "accept-encoding": "gzip, deflate",
    "content-type": "application/json",
    "user-agent": "redraft",
}


class Transport:
    """Every failure is a ModelError. It belongs to the event loop that first uses it.

    It follows no redirect, which would take the key to an address that it wasn't given for.
    """

    def __init__(self, endpoint: Endpoint, model: str, key: str | None) -> None:
        self._model, self._url = model, endpoint.url
        self._own_headers = headers_for(endpoint, key)
        options = client_options(endpoint.url)
        self._http: httpx2.AsyncBaseTransport = (
            httpx2.AsyncHTTPTransport(**options, limits=httpx2.Limits(max_connections=None))
            if options["proxy"]
            else _Direct(options["verify"])
        )

    async def close(self) -> None:
        await self._http.aclose()

    async def post(
        self,
        address: httpx2.URL,
        content: bytes,
        on_heard: Callable[[], None],
        headers: Mapping[str, str] | None = None,
    ) -> Body:
        """A successful response, whose body is still to be read. The caller closes it."""
        sent = {**_USUAL_HEADERS, **(headers or {}), **self._own_headers}
        timeout = {"timeout": {"connect": _CONNECT_SECONDS}}
        with self._network_faults():
            request = httpx2.Request(
                "POST", address, headers=sent, content=content, extensions=timeout
            )
            response = await self._http.handle_async_request(request)
        response.request = request
        body = Body(response, self._url, self._network_faults, on_heard)
        if response.is_success:
            return body
        async with aclosing(body):
            raise await self._failure(body)

    async def _failure(self, body: Body) -> ModelError:
        said: Any = ""
        unread = None
        # The status is worth reporting even if the body breaks off or isn't JSON.
        try:
            said = (await body.read()).decode(errors="replace").strip()
        except ModelError as error:
            unread = error
        with suppress(ValueError, RecursionError):
            said = json.loads(said)
        status, headers = body.response.status_code, body.response.headers
        failure = explain(status, said, headers, model=self._model, url=self._url)
        if unread and unread.kind == "endless" and not failure.fatal:
            return ModelError(f"{failure} {unread}", "endless")
        return failure

    @contextmanager
    def _network_faults(self) -> Iterator[None]:
        try:
            yield
        except ModelError:
            raise
        except Exception as error:  # Of httpx2, aiohttp, the socket or a SOCKS proxy's library.
            # `from None`: these errors carry the request, and so the key.
            raise ModelError(
                f"The connection to {self._url} failed ({str(error) or type(error).__name__}). "
                "Check the address, and that the server is running.",
                "connection",
                sent=not isinstance(error, _NEVER_CONNECTED),
            ) from None


class _Direct(httpx2.AsyncBaseTransport):
    """aiohttp's connections, since httpx2's own cost far more CPU with many calls in flight."""

    def __init__(self, certificates: Any) -> None:
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, ssl=certificates or True),
            timeout=aiohttp.ClientTimeout(sock_connect=_CONNECT_SECONDS),
            cookie_jar=aiohttp.DummyCookieJar(),
            auto_decompress=False,
        )

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        response = await self._session.post(
            str(request.url), data=request.content, headers=request.headers, allow_redirects=False
        )
        return httpx2.Response(
            response.status, headers=response.raw_headers, stream=_Pieces(response)
        )

    async def aclose(self) -> None:
        await self._session.close()


class _Pieces(httpx2.AsyncByteStream):
    def __init__(self, response: aiohttp.ClientResponse) -> None:
        self._response = response

    async def __aiter__(self) -> AsyncIterator[bytes]:
        async for piece in self._response.content.iter_any():
            yield piece

    async def aclose(self) -> None:
        self._response.release()
