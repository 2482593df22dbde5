"""What every strategy provides."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from pydantic import BaseModel, ConfigDict

from redraft.core.records import StopReason, Variant

if TYPE_CHECKING:
    from redraft.strategies.context import RunContext

# Each strategy stops by limits of its own, long before this many steps.
_GRAPH_STEPS = 10_000


@dataclass(frozen=True)
class Outcome:
    """Why a run stopped and which round it delivers; with none named, the best one."""

    stop_reason: StopReason
    detail: str = ""
    delivered_round: int | None = None


class Effort(NamedTuple):
    fewest_calls: int
    most_calls: int
    fewest_answers: int = 1
    most_answers: int = 1


class Options(BaseModel):
    """A strategy's own settings, read from a variant's `options`."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    @property
    def lessons_carried(self) -> int:
        """How many of the variant's saved lessons a run starts with."""
        return 0


def has_outcome(state: Any) -> bool:
    """The condition of an edge that leads to the end."""
    return state.get("outcome") is not None


@dataclass(frozen=True)
class Strategy:
    """`build` returns an uncompiled StateGraph whose state ends with an `outcome`.

    Its nodes get the RunContext as `runtime.context`. LangGraph takes a second to import, so
    `build` imports it, and a graph of one node can name a `shortcut` that skips it.
    `one_pass` gives, for some options, the effort of a run that needs no revision.
    """

    name: str
    title: str
    description: str
    build: Callable[[], Any]
    has_critic: bool = False
    critic_only_steers: bool = False
    uses_utility: bool = False
    needs_author_model: bool = False
    options: type[Options] = Options
    one_pass: Callable[[Any], Effort] | None = None
    shortcut: Callable[["RunContext"], Awaitable[Outcome]] | None = None

    @cached_property
    def graph(self) -> Any:
        return self.build().compile()

    @property
    def revises(self) -> bool:
        """Whether a variant's `max_revisions` applies."""
        return self.has_critic and not self.critic_only_steers

    def effort(self, variant: Variant, options: Options) -> Effort:
        """The range of a run, with no tool steps and no unreadable replies."""
        calls = 2 if self.has_critic else 1
        once = self.one_pass(options) if self.one_pass else Effort(calls, calls)
        passes = variant.max_revisions + 1 if self.revises else 1
        return once._replace(
            most_calls=once.most_calls * passes, most_answers=once.most_answers * passes
        )

    async def run(self, context: "RunContext") -> Outcome:
        if self.shortcut:
            return await self.shortcut(context)
        from langsmith import tracing_context

        # Prompts must not leave the machine because another project's tracing is switched on.
        with tracing_context(enabled=False):
            state = await self.graph.ainvoke({}, {"recursion_limit": _GRAPH_STEPS}, context=context)
        return state["outcome"]
