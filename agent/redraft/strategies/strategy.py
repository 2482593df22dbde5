"""What every strategy provides."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, ConfigDict

from redraft.records import StopReason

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


class Options(BaseModel):
    """A strategy's own settings, read from a variant's `options`."""

    model_config = ConfigDict(extra="forbid", frozen=True)


@dataclass(frozen=True)
class Strategy:
    """`build` returns an uncompiled StateGraph whose state ends with an `outcome`.

    Its nodes get the RunContext as `runtime.context`. LangGraph takes a second to import, so
    `build` imports it, and a graph of one node can name a `shortcut` that skips it.
    """

    name: str
    title: str
    description: str
    build: Callable[[], Any]
    has_critic: bool = False
    options: type[Options] = Options
    shortcut: Callable[["RunContext"], Awaitable[Outcome]] | None = None

    @cached_property
    def graph(self) -> Any:
        return self.build().compile()

    async def run(self, context: "RunContext") -> Outcome:
        if self.shortcut:
            return await self.shortcut(context)
        from langsmith import tracing_context

        # Prompts must not leave the machine because another project's tracing is switched on.
        with tracing_context(enabled=False):
            state = await self.graph.ainvoke({}, {"recursion_limit": _GRAPH_STEPS}, context=context)
        return state["outcome"]
