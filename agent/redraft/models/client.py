"""One attempt at one request. Importing this takes seconds, so it is imported on first use."""

import asyncio
import json
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import aiohttp
import httpx2
import openai
from langchain_openai import ChatOpenAI
from langchain_openai.chat_models.base import _convert_dict_to_message
from pydantic import SecretStr

from redraft.models.endpoints import ENVIRONMENT, api_root, auth_headers, is_loopback
from redraft.models.errors import ModelError, explain
from redraft.models.quirks import Request
from redraft.models.replies import Reply
from redraft.models.schemas import Json
from redraft.models.text import well_formed
from redraft.settings import Endpoint

_CONNECT_SECONDS = 15
_NO_KEY = "unused"
"""Given no key, both libraries would take the one in the environment."""
_FINAL_EVENTS = ("response.completed", "response.incomplete", "response.failed")


class _Connection(openai.AsyncOpenAI):
    """The SDK's client, sending only the given headers: it would add keys from the environment."""

    only_headers: dict[str, Any]

    @property
    def default_headers(self) -> dict[str, Any]:
        return self.only_headers

    def _validate_headers(self, headers: Any, custom_headers: Any) -> None:
        """A local server needs no key."""


class EndpointChat(ChatOpenAI):
    """ChatOpenAI, which words each request for its API, with the reply left as plain JSON.

    `ainvoke` is passed over: it adds to each call's CPU time, would report to LangSmith, and raises
    on cut-off JSON before the text and tokens can be recorded.
    """

    def body(self, request: Request) -> Json:
        """The JSON to send. `request` is brought into line with it, for the call's record."""
        messages = [_convert_dict_to_message(message) for message in request.messages]
        body = self._get_request_payload(messages, **request.options)
        if not body["stream"]:
            del body["stream"]
        if "temperature" in request.options and "temperature" not in body:
            del request.options["temperature"]
            request.not_sent.append("temperature")
        if not request.responses:
            request.messages = body["messages"]
            if "max_tokens" in request.options:
                # ChatOpenAI always uses the newer name, which some servers ignore.
                body["max_tokens"] = body.pop("max_completion_tokens")
        return body


class Client:
    """A model on an endpoint. It belongs to the event loop that first uses it."""

    def __init__(self, endpoint: Endpoint, model: str, key: str | None) -> None:
        self._model, self._url = model, endpoint.url
        self._connection = _connect(endpoint, model, key)
        self._chats = {
            responses: EndpointChat(
                model=model,
                base_url=str(self._connection.base_url),
                api_key=SecretStr(_NO_KEY),
                client=self._connection,
                async_client=self._connection,
                root_async_client=self._connection,
                use_responses_api=responses,
                # Responses would otherwise keep every reply on OpenAI's servers.
                store=False if responses else None,
                temperature=None,
            )
            for responses in (False, True)
        }

    async def close(self) -> None:
        await self._connection.close()

    async def send(
        self, request: Request, reply: Reply, timeout: float, on_text: Callable[[str], None] | None
    ) -> None:
        """Fill in `reply`. For a stream, `timeout` is the longest silence."""
        path = "/responses" if request.responses else "/chat/completions"
        worded = self._chats[request.responses].body(request)
        body = well_formed(json.dumps(worded, ensure_ascii=False)).encode()
        started = time.perf_counter()
        try:
            async with asyncio.timeout(timeout) as deadline:
                if request.options.get("stream"):
                    await self._stream(path, body, reply, on_text, deadline, timeout)
                else:
                    with self._network_faults():
                        raw = await self._connection.post(
                            path, content=body, cast_to=httpx2.Response
                        )
                    self._read_whole(raw.content, reply, on_text)
        except TimeoutError:
            raise ModelError(
                f"The call to {self._model} at {self._url} timed out after {timeout:g} seconds. "
                "The time-out can be raised in Settings.",
                "timeout",
            ) from None
        finally:
            reply.seconds = time.perf_counter() - started

    async def _stream(
        self,
        path: str,
        body: bytes,
        reply: Reply,
        on_text: Callable[[str], None] | None,
        deadline: asyncio.Timeout,
        timeout: float,
    ) -> None:
        with self._network_faults():
            stream = await self._connection.post(
                path,
                content=body,
                cast_to=object,
                stream=True,
                stream_cls=openai.AsyncStream[object],
            )
        async with stream:
            if "event-stream" not in stream.response.headers.get("content-type", "event-stream"):
                with self._network_faults():
                    content = await stream.response.aread()
                if not content.lstrip().startswith((b"data:", b"event:")):
                    self._read_whole(content, reply, on_text)
                    return
            while True:
                with self._network_faults():
                    event = await anext(stream, None)
                if event is None:
                    break
                deadline.reschedule(asyncio.get_running_loop().time() + timeout)
                with self._unexpected_shapes():
                    text = self._read_event(event, reply)
                if text and on_text:
                    on_text(text)
        if reply.ending is None and not reply.usage:
            raise ModelError(f"The reply from {self._url} broke off half-way.", "connection")

    def _read_event(self, event: Any, reply: Reply) -> str:
        kind = event.get("type") or ""
        if kind == "response.output_text.delta":
            reply.pieces.append(event["delta"] + "")
            return event["delta"]
        if kind in _FINAL_EVENTS:
            self._check(event["response"])
            reply.read_response(event["response"])
        elif kind == "error":
            self._check({"error": event})
        elif not kind.startswith("response."):
            self._check(event)
            return reply.read_chat(event, "delta")
        return ""

    def _read_whole(
        self, content: bytes, reply: Reply, on_text: Callable[[str], None] | None
    ) -> None:
        with self._unexpected_shapes():
            body = json.loads(content.decode("utf-8-sig", "replace"))
            self._check(body)
            if "output" in body and "choices" not in body:
                reply.read_response(body)
            else:
                reply.read_chat(body, "message")
        if on_text:
            on_text(reply.text)

    def _check(self, body: Json) -> None:
        """Some gateways report a failure inside a 200."""
        choice = (body.get("choices") or [{}])[0]
        fault = body.get("error") or choice.get("error")
        if fault or choice.get("finish_reason") == "error":
            raise explain(None, fault, {}, model=self._model, url=self._url)

    @contextmanager
    def _unexpected_shapes(self) -> Iterator[None]:
        try:
            yield
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise ModelError(
                f"{self._url} sent something that is not a model's reply. Check that it is the "
                "address of an OpenAI-compatible API.",
                "bad_reply",
            ) from None

    @contextmanager
    def _network_faults(self) -> Iterator[None]:
        # `from None` throughout: the SDK's errors carry the request, and so the key.
        with self._unexpected_shapes():
            try:
                yield
            except openai.APIStatusError as error:
                status, headers = error.status_code, error.response.headers
                raise explain(
                    status, error.body, headers, model=self._model, url=self._url
                ) from None
            except (openai.APIConnectionError, httpx2.HTTPError, aiohttp.ClientError) as error:
                cause = error.__cause__ or error
                raise ModelError(
                    f"The connection to {self._url} failed ({str(cause) or type(cause).__name__})."
                    " Check the address, and that the server is running.",
                    "connection",
                ) from None
            except openai.APIError as error:
                raise explain(None, error.body, {}, model=self._model, url=self._url) from None


def _connect(endpoint: Endpoint, model: str, key: str | None) -> _Connection:
    timeout = httpx2.Timeout(None, connect=_CONNECT_SECONDS)
    connection = _Connection(
        api_key=_NO_KEY,
        base_url=api_root(endpoint, model),
        default_query={"api-version": endpoint.api_version} if endpoint.api_version else None,
        max_retries=0,
        timeout=timeout,
        http_client=openai.DefaultAioHttpClient(
            timeout=timeout,
            # A redirect would take the key to an address that it wasn't given for.
            follow_redirects=False,
            trust_env=not is_loopback(endpoint.url),
        ),
    )
    connection.api_key, connection.admin_api_key = "", None
    headers = {"Accept": "application/json", "Content-Type": "application/json"}
    if endpoint.name == ENVIRONMENT:
        account = {
            "OpenAI-Organization": connection.organization,
            "OpenAI-Project": connection.project,
        }
        headers |= {name: value for name, value in account.items() if value}
    connection.only_headers = headers | {"User-Agent": "redraft"} | auth_headers(endpoint, key)
    return connection
