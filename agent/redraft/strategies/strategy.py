"""What every strategy provides."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Self, get_args, get_type_hints

from pydantic import BaseModel, ConfigDict

from redraft.core.records import Message, Round, Variant
from redraft.strategies.state import State

Route = Callable[[Any], str]
"""Picks a node from the state. Its return type is a Literal of those that it may pick."""


class Effort(NamedTuple):
    fewest_calls: int
    most_calls: int
    fewest_answers: int = 1
    most_answers: int = 1


class Options(BaseModel):
    """A strategy's own settings, read from a variant's `options`."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    def of(self, variant: Variant) -> Self:
        """With whatever the variant's other fields add to them."""
        return self

    @property
    def lessons_carried(self) -> int:
        """How many of the variant's saved lessons a run starts with."""
        return 0

    @property
    def rules(self) -> list[str]:
        """What a critic must find that an answer follows."""
        return []


@dataclass(frozen=True)
class Node:
    """`run(state, step)` returns what it made. The graph goes on to `then`, unless that holds
    an `outcome`. Any node can end at a limit; `may_end` marks those that end of their own accord.
    `tools_of` is whose tools it may call, for the graph's picture.
    """

    run: Callable[[Any, Any], Awaitable[State]]
    then: str | Route | None = None
    may_end: bool = False
    tools_of: Literal["author", "critic"] | None = None

    @property
    def name(self) -> str:
        return self.run.__name__

    @property
    def targets(self) -> tuple[str, ...]:
        return (self.then,) if isinstance(self.then, str) else choices(self.then)


def choices(route: Route | None) -> tuple[str, ...]:
    return get_args(get_type_hints(route)["return"]) if route else ()


@dataclass(frozen=True)
class Strategy:
    """A graph of `nodes`, which begins at the first, or at `go_on` if it is given rounds.

    `state` adds what its nodes hand to each other. `one_pass` gives, for some options, the effort
    of a run that needs no revision. `wording` is every built-in text that it can send, and
    `critic_request` makes, from a step and an answer, what its critic is first sent.
    """

    name: str
    title: str
    description: str
    nodes: tuple[Node, ...]
    go_on: Route | None = None
    state: type[State] = State
    has_critic: bool = False
    critic_only_steers: bool = False
    uses_utility: bool = False
    needs_author_model: bool = False
    options: type[Options] = Options
    one_pass: Callable[[Any], Effort] | None = None
    wording: tuple[str, ...] = ()
    critic_request: Callable[[Any, Round], list[Message]] | None = None

    @property
    def revises(self) -> bool:
        """Whether a variant's `max_revisions` applies."""
        return self.has_critic and not self.critic_only_steers

    def effort(self, variant: Variant, options: Options) -> Effort:
        """The range of a run, with no tool steps and no unreadable replies."""
        calls = 2 if self.has_critic else 1
        once = self.one_pass(options) if self.one_pass else Effort(calls, calls)
        passes = variant.max_revisions + 1 if self.revises else 1
        blind = self.revises and variant.critic_answers_first
        return once._replace(
            fewest_calls=once.fewest_calls + blind,
            most_calls=once.most_calls * passes + blind,
            most_answers=once.most_answers * passes,
        )
