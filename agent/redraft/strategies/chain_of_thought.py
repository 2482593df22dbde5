"""`chain_of_thought`: reason first, and deliver the answer without the reasoning."""

from typing import Any, TypedDict

from redraft.strategies.context import RunContext
from redraft.strategies.reasoning import Reasoned, reason
from redraft.strategies.strategy import Effort, Outcome, Strategy


class State(TypedDict, total=False):
    reasoned: Reasoned
    outcome: Outcome


async def think(state: State, runtime: Any) -> State:
    context: RunContext = runtime.context
    context.step("Reasoning")
    return {"reasoned": await reason(context)}


async def deliver(state: State, runtime: Any) -> State:
    context: RunContext = runtime.context
    reasoning, answer = state["reasoned"]
    await context.add_round(answer, details={"reasoning": reasoning})
    return {"outcome": Outcome("done")}


def build() -> Any:
    from langgraph.graph import END, START, StateGraph

    graph = StateGraph(State).add_sequence([think, deliver])
    return graph.add_edge(START, "think").add_edge("deliver", END)


STRATEGY = Strategy(
    "chain_of_thought",
    "Chain of thought",
    "Reasons step by step, and keeps the reasoning apart from the answer.",
    build=build,
    one_pass=lambda _: Effort(1, 2),
)
