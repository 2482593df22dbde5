"""What a node works with: models and tools, and a count of what it has used."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar, cast

from pydantic import BaseModel

from redraft.core.details import DOUBTS, CutShort, RoundDetails, RunDetails
from redraft.core.errors import RedraftError
from redraft.core.records import (
    CUT_SHORT,
    Call,
    Message,
    ModelRole,
    Round,
    RoundKind,
    Run,
    StopReason,
    ToolRequest,
    Variant,
    total_cost,
)
from redraft.models import Gateway, ModelChoice, ModelError, UnreadableReply, strip_thinking
from redraft.models.budget import Budget
from redraft.models.text import tool_turn
from redraft.scorers.checks import apply_checks
from redraft.strategies.listener import Listener
from redraft.strategies.own_agent.calling import ask_agent
from redraft.strategies.own_agent.shapes import Agent
from redraft.strategies.plan import Plan
from redraft.strategies.start import own_tool_turns
from redraft.strategies.state import State, ToolTurns, add_rounds, add_turns
from redraft.strategies.template import opening_messages
from redraft.tools import Tool, ToolEnvironment, call_tool, make_tools, tool_message
from redraft.tools.attached.checking import doubts
from redraft.tools.attached.querying import CHART, QUERY, WRITE_SQL, ShortQuery, table_tools
from redraft.tools.attached.reading import document_tools
from redraft.tools.calling import TOOL_FAILED
from redraft.tools.rehearsal import guarded
from redraft.tools.urls import found_by_tools, unsourced_urls

T = TypeVar("T", bound=BaseModel)

_SQL_ATTEMPTS = 3
INSPECTED = {*DOUBTS, "unmet", "accept_score", "major_issues_only"}
"""The details that `inspect` may give."""


class RunStopped(Exception):
    """Ends a run from anywhere inside it, with its best answer so far."""

    def __init__(self, stop_reason: StopReason, detail: str) -> None:
        super().__init__(detail)
        self.stop_reason = stop_reason
        self.detail = detail


@dataclass(frozen=True)
class Services:
    """A graph's run context. Each `repeat` of a case has cache entries of its own.

    Only a run that is `for_real` may use a tool that changes things.
    """

    plan: Plan
    gateway: Gateway
    listener: Listener
    repeat: int = 0
    for_real: bool = False


class Step:
    """One visit to one node. It never changes `state`: `made` gives what to add to it."""

    def __init__(self, state: State, services: Services) -> None:
        self.state = state
        self.plan = services.plan
        self.variant = services.plan.variant
        self.case = state["case"]
        self.briefing = self.plan.briefing(self.case)
        shown = self.briefing.text if self.briefing else ""
        self.opening = opening_messages(self.variant, self.case, shown)
        self.rounds = state.get("rounds", [])
        self.limit_reached = state.get("limit_reached")
        self.details: RunDetails = {}
        self.seconds = 0.0
        self.budget = _budget(self.variant.max_cost, state)
        self._services = services
        self._kept: list[Round] = []
        self._calls: list[Call] = []
        self._tool_turns: ToolTurns = {}
        self._cut_short: dict[int, CutShort | None] = {}
        """By round, how the author's latest reply ended, if it was cut short."""

    @cached_property
    def tools(self) -> list[Tool]:
        off = self.plan.tools_off(self.case)
        names = [name for name in self.variant.tools if name not in off]
        environment = ToolEnvironment(self._ask_utility, self._given)
        made = make_tools(names, environment, [*self.plan.extra_tools, *self._file_tools])
        canned, for_real = self.case.tool_results, self._services.for_real
        return [guarded(each, canned, for_real, lambda: self.calls) for each in made]

    @property
    def critics_tools(self) -> list[Tool]:
        """It can always look at the attachments, which sends nothing anywhere."""
        if not (self.plan.critic and self.plan.critic.calls_tools):
            return []
        if self.variant.critic_tools:
            safe = (t for t in self.tools if not t.changes or t.name in self.case.tool_results)
            return [tool for tool in safe if tool.name != CHART or not self._file_tools]
        small = self.plan.critic.small
        return [t for t in self._file_tools if (t.name == QUERY if small else t.name != CHART)]

    @cached_property
    def _file_tools(self) -> list[Tool]:
        briefing, tools = self.briefing, []
        if briefing and briefing.tables and self.plan.shelf:
            tools += table_tools(self.plan.shelf, briefing.tables)
        if briefing and briefing.long_documents and briefing.has_tools:
            tools += document_tools(briefing.documents, small_model=briefing.small_model)
        return tools

    @property
    def calls(self) -> list[Call]:
        return [*self.state.get("calls", []), *self._calls]

    @property
    def run(self) -> Run:
        """The run so far."""
        return Run(case=self.case, variant=self.variant, rounds=self.rounds, calls=self.calls)

    @property
    def next_round(self) -> int:
        return len(self.rounds)

    def tool_turns(self, role: ModelRole) -> list[Message]:
        return add_turns(self.state.get("tool_turns", {}), self._tool_turns).get(role, [])

    def made(self) -> State:
        spent_before = self.state.get("spend") or 0.0
        spend = self.budget.spent - spent_before if self.budget else total_cost(self._calls)
        update: State = {"calls": self._calls, "spend": spend, "seconds": self.seconds}
        if self._kept:
            update["rounds"] = self._kept
        if self._tool_turns:
            update["tool_turns"] = self._tool_turns
        if self.details:
            update["details"] = self.details
        if self.limit_reached:
            update["limit_reached"] = self.limit_reached
        return update

    def say(self, label: str) -> None:
        self._services.listener.step(label)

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
        if self.plan.function is not None:
            reply = await self._ask_agent(self.plan.function, messages, number)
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
            self.details["cut_short"] = ending
            cause = f": it was {CUT_SHORT[ending]}"
            cause += ". Raise max_tokens, which thinking uses too" if ending == "length" else ""
        raise RedraftError(f"{self.plan.author_name} returned an empty answer{cause}.")

    async def converse(
        self, role: ModelRole, messages: list[Message], *, round: int, **options: Any
    ) -> str:
        """Let a model call tools until it replies in words, or reaches the limit and must."""
        messages = list(messages)
        tools = self.critics_tools if role == "critic" else self.tools
        specs = [tool.spec for tool in tools]
        steps = self.variant.max_tool_steps if specs else 0
        if steps and self.model(role).small and self.briefing and self.briefing.tables:
            messages += await self._queries_by_schema(
                role, messages, round, options.get("salt", "")
            )
            if role == "critic" and not self.variant.critic_tools:
                return ""
        for _ in range(steps):
            try:
                call = await self.chat(role, messages, round=round, tools=specs, **options)
            except ModelError as error:
                if error.kind != "no_tools" or not self._can_do_without(tools, role):
                    raise
                specs = []
                break
            if not call.tool_requests:
                return self._said(call, round)
            messages += await self._use_tools(tools, call, round)
        if specs and steps:
            if role == "author":
                self.limit_reached = tool_limit(self.variant)
            last_word = "No more tools can be used. Reply now with what you have."
            # In the tool's own message, since Mistral takes none from the user straight after.
            messages[-1] = messages[-1] | {"content": f"{messages[-1]['content']}\n\n{last_word}"}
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
        return await self._services.gateway.chat(
            choice,
            list(messages),
            role=role,
            on_call=await self._begin_call(round),
            tools=tools,
            on_text=self._streamer(shown) if shown and self._services.listener.wants_text else None,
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
        return await self._services.gateway.structured(
            self.model(role),
            messages,
            schema,
            role=role,
            on_call=await self._begin_call(round),
            salt=self._salt(salt),
            budget=self.budget,
        )

    async def new_round(
        self,
        answer: str,
        kind: RoundKind = "draft",
        *,
        parent: int | None = None,
        note: str = "",
        details: RoundDetails | None = None,
        written_as: int | None = None,
    ) -> Round:
        """The next round, with what code can tell of it.

        `written_as` is the round that `write` was given, where that was not the next one.
        """
        found = await self.inspect(answer)
        ending = self._cut_short.get(self.next_round if written_as is None else written_as)
        if ending == "length":
            found["cut_off"] = True
        elif ending == "content_filter":
            found["filtered"] = True
        details = found | (details or {})
        return Round(
            round=self.next_round,
            kind=kind,
            parent=parent,
            answer=answer,
            note=note,
            details=details,
        )

    async def inspect(self, answer: str) -> RoundDetails:
        found: RoundDetails = {}
        for check in self.plan.requirements:
            result = (await apply_checks([check.spec], answer, self.run))[check.spec]
            if not result.passed:
                found.setdefault("unmet", []).append(f"{check.name}: {result.reason}")
        known = [*(turn.content for turn in self.case.turns), *self._given()]
        if urls := unsourced_urls(answer, known):
            found["unsourced_urls"] = urls
        if self.briefing:
            found |= await asyncio.to_thread(
                doubts, answer, self.briefing, self._written(), self.calls
            )
        if self.plan.strategy.revises and self.variant.accept_score:
            found["accept_score"] = self.variant.accept_score
        if self.plan.strategy.revises and self.variant.major_issues_only:
            found["major_issues_only"] = True
        return found

    async def keep(self, *rounds: Round) -> None:
        """Hand over finished rounds before the node returns, so that a failure can't lose them.

        A round can be reviewed once. In Redraft's own runs each is on disk when this returns.
        """
        listener = self._services.listener
        for each in rounds:
            is_new = each.round == self.next_round
            self.rounds = add_rounds(self.rounds, [each])
            self._kept.append(each)
            await (listener.round_added if is_new else listener.round_reviewed)(each)

    def _said(self, call: Call, round: int) -> str:
        if call.role == "author":
            ending = call.finish_reason if call.finish_reason in CUT_SHORT else None
            self._cut_short[round] = cast(CutShort | None, ending)
        return strip_thinking(call.reply)

    def _given(self) -> list[str]:
        """What the user wrote, and the addresses that tools found."""
        return [*self._written(), *found_by_tools(self.calls)]

    def _written(self) -> list[str]:
        return [each["content"] for each in self.opening if each["role"] != "assistant"]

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
            self._record(call, round)

        return record

    async def _queries_by_schema(
        self, role: ModelRole, messages: list[Message], round: int, salt: str
    ) -> list[Message]:
        """A small model describes a tool call instead of making it, so it is asked for the SQL."""
        turns: list[Message] = []
        for attempt in range(0 if any(m["role"] == "tool" for m in messages) else _SQL_ATTEMPTS):
            *earlier, last = [*messages, *turns]
            asking = [*earlier, last | {"content": f"{last['content']}\n\n{WRITE_SQL}"}]
            try:
                written = await self.ask_for(ShortQuery, role, asking, round=round, salt=salt)
            except UnreadableReply:
                break
            request = ToolRequest(
                id=f"sql{attempt}", name=QUERY, arguments=written.model_dump_json()
            )
            call = Call(role=role, model=QUERY, tool_requests=[request])
            turns += await self._use_tools(self._file_tools, call, round)
            if not turns[-1]["content"].startswith(TOOL_FAILED):
                break
        return turns

    def _can_do_without(self, tools: list[Tool], role: ModelRole) -> bool:
        """An author has a document's best passages, and a critic has the author's results."""
        has_enough = role == "critic" or not (self.briefing and self.briefing.tables)
        return has_enough and all(tool in self._file_tools for tool in tools)

    async def _use_tools(self, tools: list[Tool], call: Call, round: int) -> list[Message]:
        async def use(request: ToolRequest) -> Message:
            record = await self._begin_call(round)
            result = await call_tool(tools, request)
            result.parameters = result.parameters | {"asked_by": call.role}
            record(result)
            return tool_message(request, result)

        self.say(f"Using {', '.join(request.name for request in call.tool_requests)}")
        results = await asyncio.gather(*map(use, call.tool_requests))
        turns = [tool_turn(call.tool_requests, strip_thinking(call.reply), call.turn), *results]
        self._add_turns(cast(ModelRole, call.role), turns)
        return turns

    async def _ask_utility(self, messages: list[Message]) -> str:
        tool_round = next(c.round for c in reversed(self.calls) if c.tool_requests)
        return strip_thinking((await self.chat("utility", messages, round=tool_round or 0)).reply)

    async def _ask_agent(self, agent: Agent, messages: list[Message], round: int) -> str:
        budgets = [each for each in (self.budget, self._services.gateway.budget) if each]
        follow_up = len(messages) > len(self.opening)
        before, started = self.seconds, time.perf_counter()
        calls: list[Call] = []
        try:
            reply = await ask_agent(agent, messages, follow_up, self.case, budgets, calls)
        finally:
            self.seconds = max(self.seconds, before + time.perf_counter() - started)
            for call in calls:
                self._record(call, round)
        self._add_turns("author", own_tool_turns(calls))
        for call in calls:
            if call.role != "tool" and call.reply == reply:
                self._said(call, round)
        return reply

    def _record(self, call: Call, round: int) -> None:
        call.round = round
        self._calls.append(call)
        self._services.listener.call_made(call)

    def _add_turns(self, role: ModelRole, turns: list[Message]) -> None:
        if turns:
            self._tool_turns = add_turns(self._tool_turns, {role: turns})

    def _streamer(self, shown: Callable[[str], str]) -> Callable[[str], None]:
        pieces: list[str] = []

        def on_text(piece: str) -> None:
            pieces.append(piece)
            self._services.listener.text(shown(strip_thinking("".join(pieces))))

        return on_text

    def _salt(self, salt: str) -> str:
        return f"{self._services.repeat}:{salt}"


def tool_limit(variant: Variant) -> str:
    return f"It reached its limit of {variant.max_tool_steps} tool steps."


def _budget(cap: float | None, state: State) -> Budget | None:
    if not cap:
        return None
    budget = Budget(cap, state.get("spend") or 0.0)
    for call in state.get("calls", []):
        budget.expect(call.model, call.cost or 0.0)
    return budget
