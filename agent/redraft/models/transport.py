"""HTTP to one endpoint, over the OpenAI SDK's aiohttp client.

The SDK's own request layer is passed over. It doubles the CPU time of sending, and adds keys from
the environment whatever the address.
"""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import aiohttp
import httpx2
import openai

from redraft.core.settings import Endpoint
from redraft.models.body import Body
from redraft.models.endpoints import ENVIRONMENT, api_root, auth_headers, connection_options
from redraft.models.errors import ModelError, explain

_CONNECT_SECONDS = 15
_NEVER_CONNECTED = (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError)
_ACCOUNT_VARIABLES = {"OpenAI-Organization": "OPENAI_ORG_ID", "OpenAI-Project": "OPENAI_PROJECT_ID"}


class Transport:
    """Every failure is a ModelError. It belongs to the event loop that first uses it."""

    def __init__(self, endpoint: Endpoint, model: str, key: str | None) -> None:
        self._model, self._url = model, endpoint.url
        self._headers = _headers(endpoint, key)
        self.root = api_root(endpoint, model)
        query = {"api-version": endpoint.api_version} if endpoint.api_version else None
        self._addresses = {
            responses: httpx2.URL(f"{self.root}/{path}", params=query)
            for responses, path in ((False, "chat/completions"), (True, "responses"))
        }
        self._http = openai.DefaultAioHttpClient(
            timeout=httpx2.Timeout(None, connect=_CONNECT_SECONDS),
            # A redirect would take the key to an address that it wasn't given for.
            follow_redirects=False,
            **connection_options(endpoint.url),
        )

    async def close(self) -> None:
        await self._http.aclose()

    async def post(self, content: bytes, *, responses: bool) -> Body:
        """A response whose body is still to be read. The caller closes it."""
        address = self._addresses[responses]
        with self._network_faults():
            request = httpx2.Request("POST", address, headers=self._headers, content=content)
            response = await self._http.send(request, stream=True)
        return Body(response, self._url, self._network_faults)

    async def check(self, body: Body) -> None:
        if body.response.is_success:
            return
        said: Any = ""
        unread = None
        # The status is worth reporting even if the body breaks off or isn't JSON.
        try:
            said = (await body.read()).decode(errors="replace").strip()
        except ModelError as error:
            unread = error
        with suppress(ValueError, RecursionError):
            said = json.loads(said)
        said = said.get("error", said) if isinstance(said, dict) else said
        status, headers = body.response.status_code, body.response.headers
        failure = explain(status, said, headers, model=self._model, url=self._url)
        if unread and unread.kind == "endless" and not failure.fatal:
            raise ModelError(f"{failure} {unread}", "endless")
        raise failure

    @contextmanager
    def _network_faults(self) -> Iterator[None]:
        try:
            yield
        except (httpx2.HTTPError, aiohttp.ClientError, OSError, ValueError) as error:
            # `from None`: these errors carry the request, and so the key.
            raise ModelError(
                f"The connection to {self._url} failed ({str(error) or type(error).__name__}). "
                "Check the address, and that the server is running.",
                "connection",
                sent=not isinstance(error.__cause__, _NEVER_CONNECTED),
            ) from None


def _headers(endpoint: Endpoint, key: str | None) -> dict[str, str]:
    headers = {
        "Accept": "application/json",
        "Accept-Encoding": "gzip, deflate",
        "Content-Type": "application/json",
        "User-Agent": "redraft",
    }
    if endpoint.name == ENVIRONMENT:
        for name, variable in _ACCOUNT_VARIABLES.items():
            if value := os.environ.get(variable):
                headers[name] = value
    return headers | auth_headers(endpoint, key)
