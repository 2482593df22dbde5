"""The connection test: two tiny real calls, as an author and as a critic would make them."""

import asyncio
from dataclasses import dataclass, field

from pydantic import BaseModel

from redraft.core.records import Call
from redraft.models.choice import ModelChoice
from redraft.models.errors import ModelError, UnreadableReply
from redraft.models.gateway import Gateway
from redraft.models.sender import OnStatus

_PATIENCE_SECONDS = 90


class _Probe(BaseModel):
    working: bool


@dataclass(frozen=True)
class ConnectionReport:
    """`notes` are things that work, but not as the user may expect."""

    works: bool
    message: str
    notes: list[str] = field(default_factory=list)


async def check_connection(
    choice: ModelChoice, on_status: OnStatus | None = None
) -> ConnectionReport:
    calls: list[Call] = []
    greeting = [{"role": "user", "content": "Reply with the word OK."}]
    probe = [{"role": "user", "content": 'Reply with this JSON: {"working": true}'}]
    unreadable = []
    try:
        # The embedded model may have to be downloaded first.
        async with (
            asyncio.timeout(None if choice.small else _PATIENCE_SECONDS),
            Gateway(on_status=on_status) as gateway,
        ):
            await gateway.chat(choice, greeting, role="utility", on_call=calls.append)
            await gateway.structured(choice, probe, _Probe, role="utility", on_call=calls.append)
    except ModelError as error:
        return ConnectionReport(False, str(error))
    except TimeoutError:
        return ConnectionReport(False, f"{choice.name} gave no answer in {_PATIENCE_SECONDS} s.")
    except UnreadableReply:
        unreadable = ["It gave no readable JSON, so it will fail as a critic or a judge."]
    if not calls[0].reply.strip():
        cause = " Raise its token limit." if calls[0].finish_reason == "length" else ""
        return ConnectionReport(False, f"{choice.name} was reached, but said nothing.{cause}")
    message = f"{choice.name} answered in {calls[0].seconds:.2f} s."
    return ConnectionReport(True, message, unreadable + _notes(calls[0], calls[-1]))


def _notes(plain: Call, structured: Call) -> list[str]:
    notes = [
        f"It doesn't take this {name.replace('_', ' ')}, so that is left out."
        for name in plain.parameters.get("not_sent", [])
    ]
    if structured.parameters.get("response_format") != "json_schema":
        notes.append("It has no JSON-schema output, so the shape of a reply goes in the prompt.")
    if plain.input_tokens is None and plain.cost is None:
        notes.append("It doesn't count tokens, so costs will show as unknown.")
    elif plain.cost is None:
        notes.append("Its price is unknown, so costs will be too. You can add one under Prices.")
    return notes
