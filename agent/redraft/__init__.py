"""Redraft's Python API. What `__all__` lists is public; all else may change."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from redraft.history.runs import load_run
    from redraft.history.user_sql import sql
    from redraft.records import (
        Call,
        Case,
        Critique,
        Issue,
        RedraftError,
        Round,
        Run,
        Score,
        Turn,
        Variant,
    )
    from redraft.runs.asking import ask

__all__ = [
    "Call",
    "Case",
    "Critique",
    "Issue",
    "RedraftError",
    "Round",
    "Run",
    "Score",
    "Turn",
    "Variant",
    "ask",
    "load_run",
    "sql",
]

# Loaded on first use, so that `redraft --help` stays quick. The rest are records.
_MODULES = {
    "ask": "runs.asking",
    "load_run": "history.runs",
    "sql": "history.user_sql",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'redraft' has no attribute '{name}'")
    return getattr(import_module(f"redraft.{_MODULES.get(name, 'records')}"), name)


def __dir__() -> list[str]:
    return __all__
