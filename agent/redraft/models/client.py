"""One attempt at one request. Importing this takes seconds, so it is imported on first use."""

import asyncio
import json
import time
from collections.abc import Callable, Iterator
from contextlib import aclosing, contextmanager
from typing import Any

import httpx2
from langchain_openai import ChatOpenAI
from langchain_openai.chat_models.base import _convert_dict_to_message
from pydantic import SecretStr

from redraft.models.errors import ModelError, explain
from redraft.models.quirks import Request
from redraft.models.replies import Reply
from redraft.models.schemas import Json
from redraft.models.text import well_formed
from redraft.models.transport import Transport
from redraft.settings import Endpoint

_NO_KEY = "unused"
"""Given no key, ChatOpenAI would take the one in the environment."""
_FINAL_EVENTS = ("response.completed", "response.incomplete", "response.failed")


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
        self._transport = Transport(endpoint, model, key)
        self._chats = {
            responses: EndpointChat(
                model=model,
                base_url=self._transport.root,
                api_key=SecretStr(_NO_KEY),
                # Given no clients, it would build its own.
                client=self._transport,
                async_client=self._transport,
                use_responses_api=responses,
                # Responses would otherwise keep every reply on OpenAI's servers.
                store=False if responses else None,
                temperature=None,
            )
            for responses in (False, True)
        }

    async def close(self) -> None:
        await self._transport.close()

    async def send(
        self, request: Request, reply: Reply, timeout: float, on_text: Callable[[str], None] | None
    ) -> None:
        """Fill in `reply`. For a stream, `timeout` is the longest silence."""
        worded = self._chats[request.responses].body(request)
        body = well_formed(json.dumps(worded, ensure_ascii=False)).encode()
        started = time.perf_counter()
        try:
            async with asyncio.timeout(timeout) as deadline:
                posted = await self._transport.post(body, responses=request.responses)
                async with aclosing(posted) as response:
                    await self._transport.check(response)
                    if request.options.get("stream") and await self._is_stream(response):
                        await self._read_stream(response, reply, on_text, deadline, timeout)
                    else:
                        self._read_whole(await self._transport.read(response), reply, on_text)
        except TimeoutError:
            raise ModelError(
                f"The call to {self._model} at {self._url} timed out after {timeout:g} seconds. "
                "The time-out can be raised in Settings.",
                "timeout",
            ) from None
        finally:
            reply.seconds = time.perf_counter() - started

    async def _is_stream(self, response: httpx2.Response) -> bool:
        """Asked for a stream, some servers send a whole reply, and some mislabel the stream."""
        if "event-stream" in response.headers.get("content-type", "event-stream"):
            return True
        return (await self._transport.read(response)).lstrip().startswith((b"data:", b"event:"))

    async def _read_stream(
        self,
        response: httpx2.Response,
        reply: Reply,
        on_text: Callable[[str], None] | None,
        deadline: asyncio.Timeout,
        timeout: float,
    ) -> None:
        async with aclosing(self._transport.events(response)) as events:
            async for event in events:
                deadline.reschedule(asyncio.get_running_loop().time() + timeout)
                with self._unexpected_shapes():
                    text = self._read_event(json.loads(event), reply)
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
