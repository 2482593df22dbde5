"""`direct`: one answer and no critic, the baseline for every comparison."""

from typing import Any, TypedDict

from redraft.strategies.context import RunContext
from redraft.strategies.strategy import Outcome, Strategy


class State(TypedDict, total=False):
    outcome: Outcome


async def answer(context: RunContext) -> Outcome:
    context.step("Answering")
    await context.add_round(await context.write(context.opening))
    return Outcome("done")


def build() -> Any:
    from langgraph.graph import END, START, StateGraph

    async def node(state: State, runtime: Any) -> State:
        return {"outcome": await answer(runtime.context)}

    return (
        StateGraph(State).add_node("answer", node).add_edge(START, "answer").add_edge("answer", END)
    )


STRATEGY = Strategy(
    "direct", "Direct", "Answers once, with no critic.", build=build, shortcut=answer
)
