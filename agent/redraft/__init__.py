"""Redraft's Python API. What `__all__` lists is public; all else may change."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from redraft.evals.compare_api import compare
    from redraft.evals.evaluate import evaluate, resume_eval, score_eval
    from redraft.evals.results import EvalResults, load_results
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
    from redraft.scorers.judges import Judge

__all__ = [
    "Call",
    "Case",
    "Critique",
    "EvalResults",
    "Issue",
    "Judge",
    "RedraftError",
    "Round",
    "Run",
    "Score",
    "Turn",
    "Variant",
    "ask",
    "compare",
    "evaluate",
    "load_results",
    "load_run",
    "resume_eval",
    "score_eval",
    "sql",
]

# Loaded on first use, so that `redraft --help` stays quick. The rest are records.
_MODULES = {
    "EvalResults": "evals.results",
    "Judge": "scorers.judges",
    "ask": "runs.asking",
    "compare": "evals.compare_api",
    "evaluate": "evals.evaluate",
    "load_results": "evals.results",
    "resume_eval": "evals.evaluate",
    "score_eval": "evals.evaluate",
    "load_run": "history.runs",
    "sql": "history.user_sql",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'redraft' has no attribute '{name}'")
    return getattr(import_module(f"redraft.{_MODULES.get(name, 'records')}"), name)


def __dir__() -> list[str]:
    return __all__
