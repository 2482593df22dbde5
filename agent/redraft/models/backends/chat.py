"""Chat Completions, for any compatible server. It imports neither LangChain nor an SDK."""

import json
import math
from collections import defaultdict
from collections.abc import Iterator
from contextlib import aclosing, contextmanager
from typing import Any

import httpx2

from redraft.core.records import AS_IT_CAME, Message, ToolRequest, new_id
from redraft.core.settings import Endpoint
from redraft.models.backends.attempt import Attempt, broke_off, not_a_reply
from redraft.models.backends.cut_prompts import refuse_if_cut
from redraft.models.refusals import explain
from redraft.models.replies import Reply, check_tool_count, usage_from
from redraft.models.schemas import Json
from redraft.models.text import well_formed
from redraft.models.web.body import Body
from redraft.models.web.transport import Transport


class ChatCompletions:
    def __init__(self, endpoint: Endpoint, model: str, key: str | None) -> None:
        self.model, self.url = model, endpoint.url
        self._endpoint = endpoint
        self._address = httpx2.URL(f"{endpoint.url}/chat/completions")
        self._transport = Transport(endpoint, model, key)

    async def close(self) -> None:
        await self._transport.close()

    async def send(self, attempt: Attempt) -> None:
        request = attempt.request
        request.messages = _as_they_came(request.messages)
        worded = {"model": self.model, "messages": request.messages, **request.options}
        content = well_formed(json.dumps(worded, ensure_ascii=False)).encode()
        reader = _Reader(attempt.reply)
        async with aclosing(
            await self._transport.post(self._address, content, attempt.heard)
        ) as body:
            if request.options.get("stream") and await _is_stream(body):
                await self._read_stream(body, reader, attempt)
            else:
                whole = (await body.read()).decode("utf-8-sig", "replace")
                with self._unexpected_shapes():
                    text = reader.read(self._checked(json.loads(whole)), "message")
                attempt.on_text(text)
        reader.finish()
        refuse_if_cut(self._endpoint, self.model, request, attempt.reply, reader.fingerprint)

    async def _read_stream(self, body: Body, reader: "_Reader", attempt: Attempt) -> None:
        async with aclosing(body.events()) as events:
            async for event in events:
                with self._unexpected_shapes():
                    text = reader.read(self._checked(json.loads(event)), "delta")
                attempt.on_text(text)
        if attempt.reply.ending is None and attempt.reply.usage.output is None:
            raise broke_off(self.url)

    def _checked(self, body: Json) -> Json:
        """Some gateways report a failure inside a 200."""
        if fault := body.get("error") or (body.get("choices") or [{}])[0].get("error"):
            raise explain(None, fault, {}, model=self.model, url=self.url)
        return body

    @contextmanager
    def _unexpected_shapes(self) -> Iterator[None]:
        try:
            yield
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise not_a_reply(self.url) from None


async def _is_stream(body: Body) -> bool:
    """Asked for a stream, some servers send a whole reply, and some mislabel the stream."""
    return body.labelled_as_stream or await body.starts_with(b"data:", b"event:", b":")


def _as_they_came(messages: list[Message]) -> list[Message]:
    """Gemini wants its thought signatures back, and DeepSeek its reasoning."""
    sent = [
        each.get(AS_IT_CAME, {}).get("chat") or {k: v for k, v in each.items() if k != AS_IT_CAME}
        for each in messages
    ]
    if not any("reasoning_content" in each for each in sent):
        return sent
    # DeepSeek then wants that field on the assistant's other turns too.
    blank = {"reasoning_content": ""}
    return [blank | each if each["role"] == "assistant" else each for each in sent]


class _Reader:
    """Takes in a completion or its chunks, and keeps the fields that it doesn't know."""

    def __init__(self, reply: Reply) -> None:
        self.fingerprint = ""
        self._reply = reply
        self._others: defaultdict[str, list[Any]] = defaultdict(list)
        self._calls: list[Json] = []

    def read(self, body: Json, part: str) -> str:
        """`part` is message or delta. Returns the new text."""
        reply = self._reply
        self._read_envelope(body)
        if part == "delta" and not body.get("choices"):
            return ""
        choice = body["choices"][0]
        reply.ending = choice.get("finish_reason") or reply.ending
        message = (choice.get(part) or {}) if reply.ending or part == "delta" else choice[part]
        reply.keep(reply.refusal, message.get("refusal"))
        for call in message.get("tool_calls") or []:
            self._read_tool_call(call, continues=part == "delta")
        for name in message.keys() - {"role", "content", "tool_calls", "refusal"}:
            if message[name] or message[name] == "":
                self._others[name].append(message[name])
        return reply.keep(reply.pieces, _text_of(message.get("content")))

    def finish(self) -> None:
        reply, calls = self._reply, []
        for call in self._calls:
            request = ToolRequest(
                id=call["id"] or f"call_{new_id()}",
                name=call["name"],
                arguments="".join(call["arguments"]) or "{}",
            )
            reply.tool_requests.append(request)
            function = {"name": request.name, "arguments": request.arguments}
            calls.append(
                {**call["others"], "id": request.id, "type": "function", "function": function}
            )
        if calls:
            others = {name: _joined(pieces) for name, pieces in sorted(self._others.items())}
            turn = {"role": "assistant", "content": "".join(reply.pieces), "tool_calls": calls}
            reply.turn = {"chat": turn | others}

    def _read_envelope(self, body: Json) -> None:
        reply = self._reply
        if isinstance(usage := body.get("usage"), dict):
            cache = usage.get("prompt_tokens_details")
            cache = cache if isinstance(cache, dict) else {}
            reply.usage = usage_from(
                usage.get("prompt_tokens", usage.get("input_tokens")),
                usage.get("completion_tokens", usage.get("output_tokens")),
                usage.get("total_tokens"),
                cache.get("cached_tokens") or usage.get("prompt_cache_hit_tokens"),
                cache.get("cache_write_tokens"),
            )
            cost = usage.get("cost")  # OpenRouter's.
            known = isinstance(cost, int | float) and math.isfinite(cost) and cost >= 0
            reply.billed = cost if known and not usage.get("is_byok") else None
        if isinstance(body.get("model"), str):
            reply.served_by = body["model"] or reply.served_by
        self.fingerprint = str(body.get("system_fingerprint") or self.fingerprint)

    def _read_tool_call(self, piece: Json, *, continues: bool) -> None:
        # Some servers give every streamed call the same index, and only the id differs.
        index, given_id = piece.get("index"), str(piece.get("id") or "")
        earlier = [
            call
            for call in self._calls
            if continues and call["index"] == index and given_id in ("", call["id"])
        ]
        if not earlier:
            earlier = [{"index": index, "id": given_id, "name": "", "arguments": [], "others": {}}]
            self._calls += earlier
            check_tool_count(len(self._calls))
        call, function = earlier[-1], piece.get("function") or {}
        call["name"] = call["name"] or str(function.get("name") or "")
        arguments = function.get("arguments") or ""
        written = arguments if isinstance(arguments, str) else json.dumps(arguments)
        self._reply.keep(call["arguments"], written)
        known = ("index", "id", "type", "function")
        call["others"] |= {name: each for name, each in piece.items() if each and name not in known}


def _joined(pieces: list[Any]) -> Any:
    """A field as a whole reply would have had it."""
    if all(isinstance(each, str) for each in pieces):
        return "".join(pieces)
    if all(isinstance(each, list) for each in pieces):
        return [item for each in pieces for item in each]
    return pieces[-1]


def _text_of(content: Any) -> str:
    if content is None or isinstance(content, str):
        return content or ""
    return "".join(part["text"] for part in content if part["type"] in ("text", "output_text"))
