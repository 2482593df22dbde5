"""One attempt at one request. Importing this takes seconds, so it is imported on first use."""

import asyncio
import json
import time
from collections.abc import Callable, Iterator
from contextlib import aclosing, contextmanager
from typing import Any

from langchain_openai import ChatOpenAI
from langchain_openai.chat_models.base import _convert_dict_to_message
from pydantic import SecretStr

from redraft.core.settings import Endpoint
from redraft.models.body import Body
from redraft.models.errors import ModelError, endless, explain
from redraft.models.quirks import Request
from redraft.models.replies import Reply, TooMuch
from redraft.models.schemas import Json
from redraft.models.text import well_formed
from redraft.models.transport import Transport

_NO_KEY = "unused"
"""Given no key, ChatOpenAI would take the one in the environment."""
_TIME_OUTS_A_STREAM = 10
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
        """Fill in `reply`. For a stream, `timeout` is the longest silence; it may last ten."""
        worded = self._chats[request.responses].body(request)
        content = well_formed(json.dumps(worded, ensure_ascii=False)).encode()
        started, body = time.perf_counter(), None
        try:
            async with asyncio.timeout(timeout) as deadline:
                body = await self._transport.post(content, responses=request.responses)
                async with aclosing(body):
                    await self._transport.check(body)
                    if request.options.get("stream") and await self._is_stream(body):
                        await self._read_stream(body, reply, on_text, deadline, timeout)
                    else:
                        self._read_whole(await body.read(), reply, on_text)
        except TimeoutError:
            advice = "The time-out can be raised in Settings."
            if body and time.monotonic() - body.heard_at < timeout / 2:
                seconds = round(time.perf_counter() - started, 1)
                dropped = endless(self._url, f"was still coming after {seconds:g} seconds")
                raise ModelError(f"{dropped} {advice}", dropped.kind) from None
            raise ModelError(
                f"The call to {self._model} at {self._url} timed out after {timeout:g} seconds. "
                + advice,
                "timeout",
            ) from None
        finally:
            reply.seconds = time.perf_counter() - started

    async def _is_stream(self, body: Body) -> bool:
        """Asked for a stream, some servers send a whole reply, and some mislabel the stream."""
        label = body.response.headers.get("content-type", "event-stream")
        return "event-stream" in label or await body.starts_with(b"data:", b"event:")

    async def _read_stream(
        self,
        body: Body,
        reply: Reply,
        on_text: Callable[[str], None] | None,
        deadline: asyncio.Timeout,
        timeout: float,
    ) -> None:
        clock = asyncio.get_running_loop().time
        latest = clock() + timeout * _TIME_OUTS_A_STREAM
        async with aclosing(body.events()) as events:
            async for event in events:
                deadline.reschedule(min(clock() + timeout, latest))
                with self._unexpected_shapes():
                    text = self._read_event(json.loads(event), reply)
                if text and on_text:
                    on_text(text)
        if reply.ending is None and not reply.usage:
            raise ModelError(f"The reply from {self._url} broke off half-way.", "connection")

    def _read_event(self, event: Any, reply: Reply) -> str:
        kind = event.get("type") or ""
        if kind == "response.output_text.delta":
            return reply.add_text(event["delta"] + "")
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
        except TooMuch as fault:
            raise endless(self._url, str(fault)) from None
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise ModelError(
                f"{self._url} sent something that is not a model's reply. Check that it is the "
                "address of an OpenAI-compatible API.",
                "bad_reply",
            ) from None
