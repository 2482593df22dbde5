"""The one way to call a model. Every call, cached or failed, comes back as a record."""

import dataclasses
import hashlib
import json
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import Self

from redraft.core.given_models import given_models
from redraft.core.records import Call, CallRole, Message, now
from redraft.models.budget import Budget, Reservation, reserve
from redraft.models.choice import ModelChoice
from redraft.models.embedded.catalogue import embedded_model
from redraft.models.endpoints import AGENT
from redraft.models.errors import ModelError, UnreadableReply
from redraft.models.parsing import Shape, parse_reply
from redraft.models.prices import call_cost, own_price_cost
from redraft.models.quirks import SHAPE_IN_PROMPT, Prompt, Request, known_quirks
from redraft.models.replies import Reply, Usage
from redraft.models.schemas import Json, wire_schema
from redraft.models.sender import Exchange, OnStatus, Sender
from redraft.models.shared import Cache, Pace, Replies
from redraft.models.text import TextRelay, strip_thinking, without_keys

OnCall = Callable[[Call], None]
_KEPT_IN_CACHE = {
    "parameters",
    "reply",
    "tool_requests",
    "finish_reason",
    "input_tokens",
    "output_tokens",
    "cost",
    "seconds",
}


class Gateway:
    """Use with `async with`, on one event loop.

    `before_call` runs before each request that could cost money, and may raise to stop it.
    `on_status(text, fraction)` hears of downloads, retries and settings that were left out.
    Replies are reused only within a `cache_scope`. All calls draw on `budget`, and each on its
    own too if it is given one. They raise OverBudget when either has no room.
    """

    def __init__(
        self,
        cache: Cache | Replies | None = None,
        requests_per_minute: float | Pace | None = None,
        on_status: OnStatus | None = None,
        cache_scope: str = "",
        budget: Budget | None = None,
    ) -> None:
        self.budget = budget
        self._cache_scope = cache_scope
        self.replies = cache if cache is None or isinstance(cache, Replies) else Replies(cache)
        self.on_status = on_status
        self.before_call: Callable[[], None] | None = None
        pace = requests_per_minute
        self.pace = pace if isinstance(pace, Pace) else Pace(pace)
        self._sender = Sender(self.pace, self._report)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._sender.close()

    def sharing(
        self,
        replies: Replies | None,
        pace: Pace,
        cache_scope: str,
        budget: Budget | None,
        on_status: OnStatus,
    ) -> "Gateway":
        """One with limits of its own, that uses this one's connections and needs no closing."""
        other = Gateway(replies, pace, on_status, cache_scope, budget)
        other._sender.use_connections_of(self._sender)
        return other

    async def chat(
        self,
        choice: ModelChoice,
        messages: list[Message],
        *,
        role: CallRole,
        on_call: OnCall,
        tools: list[Json] | None = None,
        on_text: Callable[[str], None] | None = None,
        salt: str = "",
        budget: Budget | None = None,
    ) -> Call:
        """One reply. Check `finish_reason`: it may be length, refusal, content_filter or empty."""
        prompt = Prompt(list(messages), tools=tools or None, stream=on_text is not None)
        key = self._cache_key(choice, prompt, salt)
        cached = await self._recall(key, choice, prompt, role)
        try:
            if cached:
                if on_text and cached[-1].reply:
                    on_text(cached[-1].reply)
                on_call(cached[-1])
                return cached[-1]
            call = await self._call(choice, prompt, role, key, on_call, budget, on_text)
            # With no cap, the same request would get the whole reply.
            capped = (budget or self.budget) and not choice.max_tokens
            if _worth_keeping(call) and not (capped and call.finish_reason == "length"):
                self._remember(key, prompt, [call])
            return call
        finally:
            self._release(key)

    async def structured(
        self,
        choice: ModelChoice,
        messages: list[Message],
        schema: type[Shape],
        *,
        role: CallRole,
        on_call: OnCall,
        salt: str = "",
        budget: Budget | None = None,
    ) -> Shape:
        """A reply as validated data. An unreadable one is asked for once more, then raises."""
        prompt = Prompt(list(messages), schema=wire_schema(schema, bounded=choice.small))
        key = self._cache_key(choice, prompt, salt)
        cached = await self._recall(key, choice, prompt, role)
        try:
            # The schema's own checks may have tightened since it was cached.
            with suppress(UnreadableReply):
                if cached:
                    value = parse_reply(cached[-1].reply, schema, cached[-1].finish_reason)
                    for call in cached:
                        on_call(call)
                    return value
            return await self._ask_for_data(choice, prompt, schema, role, key, on_call, budget)
        finally:
            self._release(key)

    async def _ask_for_data(
        self,
        choice: ModelChoice,
        prompt: Prompt,
        schema: type[Shape],
        role: CallRole,
        key: str | None,
        on_call: OnCall,
        budget: Budget | None,
    ) -> Shape:
        calls = [await self._call(choice, prompt, role, key, on_call, budget)]
        first = calls[0]
        try:
            value = parse_reply(first.reply, schema, first.finish_reason)
        except UnreadableReply as fault:
            again = _ask_again(prompt, first, fault, small=choice.small)
            calls.append(await self._call(choice, again, role, key, on_call, budget))
            try:
                value = parse_reply(calls[1].reply, schema, calls[1].finish_reason)
            except UnreadableReply as second:
                message = f"The reply from {choice.name} could not be read, twice: {second}."
                raise UnreadableReply(message, second.raw or first.reply) from None
            if first.finish_reason == "stop" and "{" not in first.reply:
                # The endpoint takes a schema and ignores it.
                known_quirks(choice).add(SHAPE_IN_PROMPT)
        self._remember(key, prompt, calls)
        return value

    async def _call(
        self,
        choice: ModelChoice,
        prompt: Prompt,
        role: CallRole,
        key: str | None,
        on_call: OnCall,
        budget: Budget | None,
        on_text: Callable[[str], None] | None = None,
    ) -> Call:
        exchange = Exchange(Request(prompt.messages))
        relay = TextRelay(on_text, self._sender.snapshot.secrets) if on_text else None
        call = Call(role=role, model=choice.name, endpoint=choice.address, started_at=now())
        budgets = [each for each in (budget, self.budget) if each]
        attempt = Reservation(choice)

        @asynccontextmanager
        async def admit() -> AsyncIterator[ModelChoice]:
            nonlocal attempt
            async with reserve(budgets, choice, prompt, self._sender.snapshot.settings) as attempt:
                if self.before_call:
                    self.before_call()
                attempt.cost = None
                try:
                    yield attempt.choice
                except ModelError as error:
                    if exchange.reply.usage.input or choice.small:
                        attempt.cost = self._cost(choice, exchange.reply)
                    elif not (error.may_be_billed or exchange.reply.text):
                        attempt.cost = 0.0
                    raise
                attempt.cost = self._cost(choice, exchange.reply)

        try:
            await self._sender.send(choice, prompt, exchange, relay, admit)
        except BaseException as error:
            if exchange.attempts or isinstance(error, ModelError):
                self._describe(call, exchange)
                call.cost = 0.0 if choice.small else attempt.cost
                call.error = str(error) if isinstance(error, ModelError) else "It was stopped."
                on_call(call)
            raise
        self._describe(call, exchange)
        reply, snapshot = exchange.reply, self._sender.snapshot
        call.cache_key = key
        call.finish_reason = reply.finish_reason
        call.tool_requests = reply.tool_requests
        for request in call.tool_requests:
            request.name = without_keys(request.name, snapshot.secrets)
            request.arguments = without_keys(request.arguments, snapshot.secrets)
        if reply.turn:
            call.turn = json.loads(
                without_keys(json.dumps(reply.turn, ensure_ascii=False), snapshot.secrets)
            )
        call.cost = attempt.cost
        on_call(call)
        if attempt.squeezed_by and call.finish_reason == "length":
            # It was cut off for want of money, which says nothing of the model.
            raise attempt.squeezed_by.refuse()
        return call

    def _cost(self, choice: ModelChoice, reply: Reply) -> float | None:
        settings = self._sender.snapshot.settings
        return call_cost(
            choice, settings, reply.usage, served_by=reply.served_by, billed=reply.billed
        )

    def _describe(self, call: Call, exchange: Exchange) -> None:
        call.messages = exchange.request.messages
        call.parameters = exchange.request.parameters()
        if exchange.attempts > 1:
            call.parameters["attempts"] = exchange.attempts
        call.reply = without_keys(exchange.reply.text, self._sender.snapshot.secrets)
        call.seconds = exchange.reply.seconds
        call.input_tokens, call.output_tokens = exchange.reply.usage[:2]

    def _report(self, text: str, fraction: float | None) -> None:
        if self.on_status:
            self.on_status(text, fraction)

    def _cache_key(self, choice: ModelChoice, prompt: Prompt, salt: str) -> str | None:
        # The user's own agent can change at any time, and nothing in a request would show it.
        given = given_models.get(choice.endpoint_name)
        if self.replies is None or choice.endpoint_name == AGENT or (given and not given.knowable):
            return None
        place = choice.endpoint.url if choice.endpoint else embedded_model(choice.name).identity
        temperature = None if choice.temperature is None else float(choice.temperature)
        model = [place, choice.name, temperature, choice.reasoning_effort, choice.max_tokens]
        request = [model, prompt.messages, prompt.tools, prompt.schema, salt, self._cache_scope]
        return hashlib.sha256(json.dumps(request, sort_keys=True).encode()).hexdigest()

    async def _recall(
        self, key: str | None, choice: ModelChoice, prompt: Prompt, role: CallRole
    ) -> list[Call]:
        """The cached calls, if any. Either way the caller holds the key until it releases it."""
        if key is None or self.replies is None:
            return []
        entry = await self.replies.claim(key)
        common = {"role": role, "model": choice.name, "endpoint": choice.address}
        calls = [
            Call(**({"messages": prompt.messages} | kept | common), cached=True, cache_key=key)
            for kept in (entry or {}).get("calls", [])
        ]
        if not calls or not _worth_keeping(calls[-1]):
            return []
        for call in calls:
            if call.cost is None:
                usage = Usage(call.input_tokens, call.output_tokens)
                call.cost = own_price_cost(choice, self._sender.snapshot.settings, usage)
        return calls

    def _remember(self, key: str | None, prompt: Prompt, calls: list[Call]) -> None:
        """A second ask is kept with the first, so that a replay has the original's cost."""
        if key is None or self.replies is None:
            return
        kept = [
            call.model_dump(include=_KEPT_IN_CACHE)
            | ({"turn": call.turn} if call.turn else {})
            | ({} if call.messages == prompt.messages else {"messages": call.messages})
            for call in calls
        ]
        self.replies.put(key, {"calls": kept})

    def _release(self, key: str | None) -> None:
        if key is not None and self.replies:
            self.replies.release(key)


def _worth_keeping(call: Call) -> bool:
    """A filter may let the next try through. A request for tools is no use without its turn."""
    said = call.turn if call.tool_requests else strip_thinking(call.reply).strip()
    return bool(said) and call.finish_reason != "content_filter"


def _ask_again(prompt: Prompt, first: Call, fault: UnreadableReply, *, small: bool) -> Prompt:
    complaint = f"That reply could not be read: {fault}. Give it again, briefly, as JSON only."
    messages = [
        *prompt.messages,
        {"role": "assistant", "content": strip_thinking(first.reply)[:2000].strip() or "(empty)"},
        {"role": "user", "content": complaint},
    ]
    return dataclasses.replace(prompt, messages=messages, spell_out_schema=not small)
