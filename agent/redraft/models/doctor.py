"""A few tiny real calls, which say what works with a model and what to change."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel, Field

from redraft.core.errors import RedraftError
from redraft.core.records import Call, Message
from redraft.core.wording import format_cost
from redraft.models.choice import ModelChoice
from redraft.models.errors import UnreadableReply
from redraft.models.gateway import Gateway
from redraft.models.sender import OnStatus
from redraft.models.text import strip_thinking, tool_turn

State = Literal["works", "limited", "fails"]
Result = tuple[State, str]

_PATIENCE_SECONDS = 90
_LOCKER = "4721"
_TOOL = {
    "name": "find_locker",
    "description": "Give the number of a person's locker.",
    "parameters": {
        "type": "object",
        "properties": {"owner": {"type": "string"}},
        "required": ["owner"],
    },
}


class _Remark(BaseModel):
    word: str = Field(max_length=20)


class _Probe(BaseModel):
    """With each kind of field that a critique has."""

    remarks: list[_Remark] = Field(default_factory=list, json_schema_extra={"maxItems": 1})
    number: int = Field(ge=1, le=5)
    colour: Literal["red", "blue"]


@dataclass(frozen=True)
class Finding:
    check: str
    state: State
    text: str


@dataclass(frozen=True)
class Diagnosis:
    """If there is no reply, nothing else is tried."""

    model: str
    findings: list[Finding]

    @property
    def answers(self) -> bool:
        return self.findings[0].state != "fails"

    @property
    def sentence(self) -> str:
        if not self.answers:
            return self.findings[0].text
        if faults := [each.check.lower() for each in self.findings if each.state == "fails"]:
            return f"{self.model} answers, but these don't work: {', '.join(faults)}."
        return f"{self.model} works."


async def examine(choice: ModelChoice, on_status: OnStatus | None = None) -> Diagnosis:
    findings: list[Finding] = []
    async with Gateway(on_status=on_status) as gateway:
        visit = _Visit(gateway, choice)
        checks = {
            "Reply": visit.reply,
            "Stream": visit.stream,
            "Structured reply": visit.structured,
            "Tools": visit.tools,
            "Price": visit.price,
        }
        for name, check in checks.items():
            if on_status:
                on_status(f"Checking {choice.name}: {name.lower()}", None)
            findings.append(Finding(name, *await _patiently(check, choice)))
            if findings[0].state == "fails":
                break
    return Diagnosis(choice.name, findings)


async def _patiently(check: Callable[[], Awaitable[Result]], choice: ModelChoice) -> Result:
    try:
        # The embedded model may have to be downloaded first.
        async with asyncio.timeout(None if choice.small else _PATIENCE_SECONDS):
            return await check()
    except TimeoutError:
        return "fails", f"{choice.name} gave no answer in {_PATIENCE_SECONDS} s."
    except RedraftError as error:
        return "fails", str(error)


class _Visit:
    def __init__(self, gateway: Gateway, choice: ModelChoice) -> None:
        self._gateway, self._choice = gateway, choice
        self._calls: list[Call] = []

    async def reply(self) -> Result:
        call = await self._chat([_user("Reply with the word OK.")])
        if not strip_thinking(call.reply).strip():
            cause = " Raise its token limit." if call.finish_reason == "length" else ""
            return "fails", f"{self._choice.name} was reached, but said nothing.{cause}"
        took = f"It answered in {call.seconds:.2f} s."
        if left_out := " or ".join(call.parameters.get("not_sent", [])).replace("_", " "):
            return "limited", f"{took} It doesn't take this {left_out}, so that is left out."
        return "works", took

    async def stream(self) -> Result:
        pieces: list[str] = []
        call = await self._chat([_user("Count from one to five in words.")], on_text=pieces.append)
        if len(pieces) < 2:
            return "limited", "Its answer came all at once, so Ask may not show it being written."
        if call.input_tokens is None and self._calls[0].input_tokens is not None:
            return "limited", "It counts no tokens in a stream, so costs on Ask will be unknown."
        return "works", "Ask shows its answers as they are written."

    async def structured(self) -> Result:
        asked = [_user('Reply with this JSON: {"remarks": [], "number": 3, "colour": "red"}')]
        try:
            await self._gateway.structured(
                self._choice, asked, _Probe, role="utility", on_call=self._calls.append
            )
        except UnreadableReply:
            return "fails", "It gave no readable JSON. Choose another model as critic and judge."
        if self._calls[-1].parameters.get("response_format") != "json_schema":
            return "limited", "It takes no JSON schema, so the shape of a reply goes in the prompt."
        return "works", "It can be a critic or a judge."

    async def tools(self) -> Result:
        if not self._choice.calls_tools:
            return "limited", "It can't use tools, so choose another model for variants with any."
        tools = [{"type": "function", "function": _TOOL}]
        messages = [_user("Use the tool to find the number of the visitor's locker.")]
        call = await self._chat(messages, tools=tools)
        if not call.tool_requests:
            return "limited", "It was offered a tool and told to use it, and did not."
        results = [
            {"role": "tool", "tool_call_id": each.id, "content": _LOCKER}
            for each in call.tool_requests
        ]
        messages += [tool_turn(call.tool_requests, call.reply, call.turn), *results]
        if _LOCKER not in (await self._chat(messages, tools=tools)).reply:
            return "limited", "It called a tool, and then left its result out of the answer."
        return "works", "It called a tool and used the result."

    async def price(self) -> Result:
        first = self._calls[0]
        if first.cost is not None:
            spent = sum(call.cost or 0.0 for call in self._calls)
            return "works", f"These checks cost {format_cost(spent)}."
        if first.input_tokens is None:
            return "limited", "It counts no tokens, so costs are unknown and no cap can be kept."
        return (
            "limited",
            "Its price is unknown. For costs and spend caps, add it under Prices in Settings.",
        )

    async def _chat(
        self,
        messages: list[Message],
        tools: list[Message] | None = None,
        on_text: Callable[[str], None] | None = None,
    ) -> Call:
        note = self._calls.append
        return await self._gateway.chat(
            self._choice, messages, role="utility", on_call=note, tools=tools, on_text=on_text
        )


def _user(text: str) -> Message:
    return {"role": "user", "content": text}
