"""Where a run begins if it doesn't write its own first draft: at a round of another run."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Self

from redraft.core.details import RoundDetails
from redraft.core.records import Call, Message, Round, Run, ToolRequest, new_id, now
from redraft.models.text import tool_turn
from redraft.tools import tool_message


@dataclass(frozen=True)
class Start:
    """`calls` are what the rounds took, and `tool_turns` what their author learnt from tools."""

    rounds: Sequence[Round]
    calls: Sequence[Call] = ()
    tool_turns: list[Message] = field(default_factory=list)
    seconds: float = 0.0

    @classmethod
    def at_draft(cls, run: Run, seconds: float | None = None) -> Self:
        """The first draft with all that went into it, so that it counts in each critic's cost."""
        draft, calls = run.answers[0], []
        for call in (each for each in run.calls if each.scorer is None):
            if call.role == "critic" and draft.round == 0:
                break
            if (call.round or 0) <= draft.round and (call.role == "tool" or not call.error):
                calls.append(call.model_copy(update={"round": 0}))
        took = sum(call.seconds for call in calls) if seconds is None else seconds
        return cls([as_first(draft)], calls, tool_turns_until(run, draft.round), took)

    def copied_calls(self) -> list[Call]:
        """As from a cache: they keep their cost, and no money goes out."""
        return [
            call.model_copy(update={"call_id": new_id(), "cached": True, "started_at": now()})
            for call in self.calls
        ]


def as_first(given: Round) -> Round:
    """Its text alone, as another run's first draft."""
    details: RoundDetails = {}
    if given.cut_short:
        details = {"cut_off": True} if given.cut_short == "length" else {"filtered": True}
    return Round(round=0, answer=given.answer, details=details)


def authors_tool_calls(run: Run, last_round: int) -> list[Call]:
    return [
        call
        for call in run.calls
        if call.role == "tool" and (call.round or 0) <= last_round
        if call.parameters.get("asked_by") != "critic"
    ]


def tool_turns_until(run: Run, last_round: int) -> list[Message]:
    """As the author's model was last sent them, since providers want their own turns back."""
    tools = authors_tool_calls(run, last_round)
    asked = [each for each in run.calls if each.role == "author" and each.round == last_round]
    sent = asked[-1].messages if tools and asked and not run.by_function else []
    turns = [each for each in sent if each.get("role") == "tool" or each.get("tool_calls")]
    return turns or own_tool_turns(tools)


def own_tool_turns(calls: Iterable[Call]) -> list[Message]:
    """Tool calls as a conversation, so that the critic sees what the author's tools told it."""
    turns = []
    for call in (each for each in calls if each.role == "tool"):
        request = ToolRequest(
            id=call.call_id, name=call.model, arguments=call.messages[0]["content"]
        )
        turns += [tool_turn([request]), tool_message(request, call)]
    return turns
