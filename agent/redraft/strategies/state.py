"""The state of every strategy's graph, and how a node's result joins it."""

import operator
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Annotated, Any

from typing_extensions import TypedDict

from redraft.core.details import RunDetails
from redraft.core.errors import RedraftError, checked
from redraft.core.records import Call, Case, Message, Round, StopReason

ToolTurns = dict[str, list[Message]]
"""By role, its tool requests and their results."""


@dataclass(frozen=True)
class Outcome:
    """Why a run stopped and which round it delivers; with none named, the best one."""

    stop_reason: StopReason
    detail: str = ""
    delivered_round: int | None = None


def add_messages(earlier: list[Any], added: Any) -> Any:
    # LangGraph takes a second to import, which a run of one node never has to wait for.
    from langgraph.graph import add_messages as langgraph_add

    return langgraph_add(earlier, added)


def add_rounds(earlier: list[Round], added: Iterable[Round | Mapping[str, Any]]) -> list[Round]:
    """A round takes the place of the one with its number, and what was built on that goes."""
    if not isinstance(added, list | tuple):
        raise RedraftError("`rounds` takes a list of rounds.")
    rounds = list(earlier)
    for given in added:
        each = given if isinstance(given, Round) else _round_from(given, len(rounds))
        if each.round > len(rounds):
            each = _renumbered(each, len(rounds))
        built_on = (later.round for later in rounds if later.parent == each.round)
        del rounds[next(built_on, len(rounds)) :]
        rounds[each.round : each.round + 1] = [each]
    return rounds


def add_turns(earlier: ToolTurns, added: ToolTurns) -> ToolTurns:
    return {role: [*earlier.get(role, []), *added.get(role, [])] for role in earlier | added}


def add_dollars(earlier: float | None, added: float | None) -> float | None:
    return None if earlier is None or added is None else earlier + added


class Input(TypedDict, total=False):
    """`case` has what a conversation can't: variables, a context, instructions."""

    messages: Annotated[list[Any], add_messages]
    case: Case
    rounds: Annotated[list[Round], add_rounds]
    tool_turns: Annotated[ToolTurns, add_turns]


class State(Input, total=False):
    """A node returns `rounds`, `details` and at last an `outcome`. Its `Step` fills in the rest."""

    calls: Annotated[list[Call], operator.add]
    spend: Annotated[float | None, add_dollars]
    """Dollars that count against `max_cost`. None once a call's price is unknown."""
    seconds: Annotated[float, operator.add]
    """The longest chain of calls, at their original times: waits for a turn are left out."""
    elapsed: Annotated[float, operator.add]
    """Seconds that count against `max_seconds`. A pause between nodes does not."""
    details: Annotated[RunDetails, operator.or_]
    limit_reached: str | None
    """Set when an answer was forced at the limit on tool steps. No further one is written."""
    outcome: Outcome | None
    violations: list[str]
    """In the user's own program: the rules that the best round breaks, once there is an outcome."""


def _round_from(fields: object, number: int) -> Round:
    if not isinstance(fields, Mapping):
        raise RedraftError(f"A round is a Round or a dict, not {type(fields).__name__}.")
    return checked(Round, {"round": number} | dict(fields), "The round")


def _renumbered(given: Round, number: int) -> Round:
    """A round that comes without those before it can't refer to them."""
    details = given.details.copy()
    details.pop("same_as", None)
    details.pop("agrees_with", None)
    kind = "draft" if number == 0 else given.kind
    parent = number - 1 if number else None
    return given.model_copy(
        update={"round": number, "kind": kind, "parent": parent, "details": details}
    )
