"""What a strategy works with: its models and tools, its limits, and the record that it emits."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

from pydantic import BaseModel

from redraft.core.records import (
    CUT_SHORT,
    Call,
    Critique,
    Message,
    ModelRole,
    RedraftError,
    Round,
    RoundKind,
    Run,
    StopReason,
    ToolRequest,
)
from redraft.models import Gateway, ModelChoice, strip_thinking
from redraft.models.budget import Budget
from redraft.scorers.checks import apply_checks
from redraft.strategies.own_agent import call_function
from redraft.strategies.plan import Plan
from redraft.strategies.template import opening_messages
from redraft.tools import ToolEnvironment, call_tool, make_tools, tool_message
from redraft.tools.urls import found_by_tools, unsourced_urls

T = TypeVar("T", bound=BaseModel)


class RunStopped(Exception):
    """Ends a run from anywhere inside it, with its best answer so far."""

    def __init__(self, stop_reason: StopReason, detail: str) -> None:
        super().__init__(detail)
        self.stop_reason = stop_reason
        self.detail = detail


class Listener:
    """Hears a run as it goes. Storage and screens subclass this."""

    wants_text = False
    """Streaming costs CPU, so it is only done for a person."""

    def started(self, run: Run) -> None: ...

    def step(self, label: str) -> None: ...

    def text(self, so_far: str) -> None: ...

    def call_made(self, call: Call) -> None: ...

    async def round_added(self, added: Round) -> None: ...

    async def round_reviewed(self, reviewed: Round) -> None: ...

    async def ended(self, run: Run) -> None: ...

    def broke_off(self, run: Run) -> None:
        """In place of `ended`. It is not awaited, so a second cancellation can't cut it short."""


class RunContext:
    def __init__(self, plan: Plan, run: Run, gateway: Gateway, listener: Listener) -> None:
        self.plan = plan
        self.run = run
        self.variant = plan.variant
        self.listener = listener
        self.opening = opening_messages(plan.variant, run.case)
        if off := plan.tools_off(run.case):
            run.details["tools_off"] = off
        self.tools = make_tools(
            [name for name in plan.variant.tools if name not in off],
            ToolEnvironment(self._ask_utility, self._given),
            plan.extra_tools,
        )
        self.tool_turns: dict[ModelRole, list[Message]] = {"author": [], "critic": []}
        """Each role's tool requests and their results, so far."""
        self.limit_reached: str | None = None
        """Set when an answer was forced at the limit on tool steps. No further one is written."""
        self.seconds = 0.0
        """The longest chain of calls, at their original times: waits for a turn are left out."""
        self.budget = Budget(plan.variant.max_cost) if plan.variant.max_cost else None
        self._gateway = gateway
        self._cut_short: dict[int, str | None] = {}
        """By round, how the author's latest reply ended, if it was cut short."""

    @property
    def next_round(self) -> int:
        return len(self.run.rounds)

    def step(self, label: str) -> None:
        self.listener.step(label)

    def model(self, role: ModelRole) -> ModelChoice:
        choice = getattr(self.plan, role)
        if choice is None:
            raise RedraftError(
                f"The {self.variant.strategy} strategy needs a model as its {role}, not a function."
            )
        return choice

    async def write(
        self,
        messages: list[Message],
        *,
        round: int | None = None,
        salt: str = "",
        temperature: float | None = None,
        shown: Callable[[str], str] | None = str,
    ) -> str:
        """The author's reply, after any tool calls. `shown` tidies any text that streams."""
        if self.limit_reached:
            raise RunStopped("budget", self.limit_reached)
        number = self.next_round if round is None else round
        if self.plan.function:
            reply = await self._ask_function(self.plan.function, messages, number)
        else:
            reply = await self.converse(
                "author", messages, round=number, salt=salt, temperature=temperature, shown=shown
            )
        if reply.strip():
            return reply.strip()
        if self.limit_reached:
            raise RunStopped("budget", self.limit_reached)
        cause = ""
        if ending := self._cut_short.get(number):
            self.run.details["cut_short"] = ending
            cause = f": it was {CUT_SHORT[ending]}"
            cause += ". Raise max_tokens, which thinking uses too" if ending == "length" else ""
        raise RedraftError(f"{self.plan.author_name} returned an empty answer{cause}.")

    async def converse(
        self, role: ModelRole, messages: list[Message], *, round: int, **options: Any
    ) -> str:
        """Let a model call tools until it replies in words, or reaches the limit and must."""
        messages = list(messages)
        specs = [tool.spec for tool in self.tools]
        for _ in range(self.variant.max_tool_steps if specs else 0):
            call = await self.chat(role, messages, round=round, tools=specs, **options)
            if not call.tool_requests:
                return self._said(call, round)
            turns = await self._use_tools(call, round)
            messages += turns
            self.tool_turns[role] += turns
        if specs and self.variant.max_tool_steps:
            if role == "author":
                limit = self.variant.max_tool_steps
                self.limit_reached = f"It reached its limit of {limit} tool steps."
            last_word = "No more tools can be used. Reply now with what you have."
            messages.append({"role": "user", "content": last_word})
        return self._said(await self.chat(role, messages, round=round, **options), round)

    async def chat(
        self,
        role: ModelRole,
        messages: list[Message],
        *,
        round: int,
        tools: list[dict[str, Any]] | None = None,
        salt: str = "",
        temperature: float | None = None,
        max_tokens: int | None = None,
        shown: Callable[[str], str] | None = None,
    ) -> Call:
        """One model call."""
        choice = self.model(role)
        if temperature is not None:
            choice = replace(choice, temperature=temperature)
        if max_tokens is not None:
            choice = replace(choice, max_tokens=max_tokens)
        return await self._gateway.chat(
            choice,
            list(messages),
            role=role,
            on_call=await self._begin_call(round),
            tools=tools,
            on_text=self._streamer(shown) if shown and self.listener.wants_text else None,
            salt=self._salt(salt),
            budget=self.budget,
        )

    async def ask_for(
        self,
        schema: type[T],
        role: ModelRole,
        messages: list[Message],
        *,
        round: int,
        salt: str = "",
    ) -> T:
        """A validated reply. An unreadable one is asked for again, then raises UnreadableReply."""
        return await self._gateway.structured(
            self.model(role),
            messages,
            schema,
            role=role,
            on_call=await self._begin_call(round),
            salt=self._salt(salt),
            budget=self.budget,
        )

    async def add_round(
        self,
        answer: str,
        kind: RoundKind = "draft",
        *,
        parent: int | None = None,
        note: str = "",
        details: dict[str, Any] | None = None,
        written_as: int | None = None,
    ) -> Round:
        """Record a round, with what code can tell of it. It is safe on disk when this returns.

        `written_as` is the round that `write` was given, where that was not the next one.
        """
        number = self.next_round if written_as is None else written_as
        findings = {} if kind == "thought" else await self._inspect(answer, number)
        added = Round(
            round=self.next_round,
            kind=kind,
            parent=parent,
            answer=answer,
            note=note,
            details=findings | (details or {}),
        )
        self.run.rounds.append(added)
        await self.listener.round_added(added)
        return added

    async def review(
        self, reviewed: Round, critique: Critique | None, details: dict[str, Any] | None = None
    ) -> None:
        """Record, once, what was learnt of a round after it was added."""
        reviewed.critique = critique
        reviewed.details = reviewed.details | (details or {})
        await self.listener.round_reviewed(reviewed)

    def _said(self, call: Call, round: int) -> str:
        if call.role == "author":
            self._cut_short[round] = call.finish_reason if call.finish_reason in CUT_SHORT else None
        return strip_thinking(call.reply)

    def _given(self) -> list[str]:
        """What the user wrote, and the addresses that tools found."""
        written = [each["content"] for each in self.opening if each["role"] != "assistant"]
        return [*written, *found_by_tools(self.run.calls)]

    async def _inspect(self, answer: str, round: int) -> dict[str, Any]:
        results = [
            (check, (await apply_checks([check.spec], answer, self.run))[check.spec])
            for check in self.plan.requirements
        ]
        known = [*(turn.content for turn in self.run.case.turns), *self._given()]
        findings = {
            "unmet": [f"{check.name}: {it.reason}" for check, it in results if not it.passed],
            "unsourced_urls": unsourced_urls(answer, known),
            "cut_off": self._cut_short.get(round) == "length",
            "filtered": self._cut_short.get(round) == "content_filter",
        }
        return {name: finding for name, finding in findings.items() if finding}

    async def _begin_call(self, round: int) -> Callable[[Call], None]:
        """Return what records the coming call and its retries."""
        clock = self.seconds
        # Calls begun together must all read the clock before a cached one moves it.
        await asyncio.sleep(0)

        def record(call: Call) -> None:
            nonlocal clock
            clock += call.seconds
            self.seconds = max(self.seconds, clock)
            if self.budget and call.cached:
                # Or a replay would go further than the run that it repeats.
                self.budget.charge(call.model, call.cost or 0.0)
            call.round = round
            self.run.calls.append(call)
            self.listener.call_made(call)

        return record

    async def _use_tools(self, call: Call, round: int) -> list[Message]:
        async def use(request: ToolRequest) -> Message:
            record = await self._begin_call(round)
            result = await call_tool(self.tools, request)
            result.parameters = result.parameters | {"asked_by": call.role}
            record(result)
            return tool_message(request, result)

        self.step(f"Using {', '.join(request.name for request in call.tool_requests)}")
        requests = [
            {"id": r.id, "type": "function", "function": {"name": r.name, "arguments": r.arguments}}
            for r in call.tool_requests
        ]
        results = await asyncio.gather(*map(use, call.tool_requests))
        said = strip_thinking(call.reply)
        return [{"role": "assistant", "content": said, "tool_calls": requests}, *results]

    async def _ask_utility(self, messages: list[Message]) -> str:
        tool_round = next(c.round for c in reversed(self.run.calls) if c.tool_requests)
        return strip_thinking((await self.chat("utility", messages, round=tool_round or 0)).reply)

    async def _ask_function(
        self, function: Callable[..., Any], messages: list[Message], round: int
    ) -> str:
        record = await self._begin_call(round)
        name, follow_up = self.plan.author_name, len(messages) > len(self.opening)
        call = await call_function(function, name, messages, follow_up, self.run.case, record)
        if call.error:
            raise RedraftError(f"The agent {name} failed. {call.error}")
        return strip_thinking(call.reply)

    def _streamer(self, shown: Callable[[str], str]) -> Callable[[str], None]:
        pieces: list[str] = []

        def on_text(piece: str) -> None:
            pieces.append(piece)
            self.listener.text(shown(strip_thinking("".join(pieces))))

        return on_text

    def _salt(self, salt: str) -> str:
        return f"{self.run.repeat}:{salt}"
