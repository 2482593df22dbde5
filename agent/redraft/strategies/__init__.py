"""How an answer is produced. Each strategy is a LangGraph graph in a file of its own."""

from importlib import import_module

from redraft.core.errors import RedraftError
from redraft.strategies.strategy import Strategy

__all__ = ["COMMON_STRATEGIES", "STRATEGY_NAMES", "Strategy", "find_strategy"]

STRATEGY_NAMES = (
    "direct",
    "reflect",
    "chain_of_thought",
    "self_consistency",
    "reflexion",
    "constitution",
    "tree_of_thoughts",
)
COMMON_STRATEGIES = ("direct", "reflect")
"""Screens keep the others behind "Advanced"."""


def find_strategy(name: str) -> Strategy:
    if name not in STRATEGY_NAMES:
        raise RedraftError(
            f"There is no strategy called '{name}'. The strategies are {', '.join(STRATEGY_NAMES)}."
        )
    return import_module(f"{__name__}.{name}").STRATEGY
