"""A strategy's nodes as a LangGraph graph."""

from collections.abc import Callable
from typing import Any

from langgraph.graph import END, START, StateGraph

from redraft.core.errors import RedraftError
from redraft.strategies.state import Input, State
from redraft.strategies.strategy import Node, Strategy, choices


def wire(
    strategy: Strategy,
    action: Callable[[Node], Any],
    current: Callable[[Any], State] = lambda state: state,
    takes: type = Input,
) -> StateGraph[Any, Any, Any, Any]:
    """`action` makes what LangGraph calls for a node. `current` leaves out an earlier run."""
    graph = StateGraph(strategy.state, input_schema=takes)
    for node in strategy.nodes:
        graph.add_node(node.name, action(node), input_schema=strategy.state)
        graph.add_conditional_edges(node.name, _after(node), [*node.targets, END])
    first = strategy.nodes[0].name

    def begin(given: Any) -> str:
        state = current(given)
        if not state.get("rounds"):
            return first
        if strategy.go_on is None:
            raise RedraftError(
                f"The {strategy.name} strategy makes no revisions, so it can't start from a "
                "round. Use reflect."
            )
        return strategy.go_on(state)

    return graph.add_conditional_edges(START, begin, [first, *choices(strategy.go_on)])


def _after(node: Node) -> Callable[[Any], str]:
    def route(state: Any) -> str:
        if state.get("outcome") or node.then is None:
            return END
        return node.then if isinstance(node.then, str) else node.then(state)

    return route
