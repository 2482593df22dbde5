"""Redraft's Python API. What `__all__` lists is public; all else may change."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from redraft.comparisons.python import compare
    from redraft.core.errors import RedraftError
    from redraft.core.records import (
        Attachment,
        Call,
        Case,
        Critique,
        Issue,
        Round,
        Run,
        Score,
        Turn,
        Variant,
    )
    from redraft.evals.evaluate import evaluate, resume_eval, score_eval
    from redraft.evals.results import EvalResults
    from redraft.library.own_tools import add_tool
    from redraft.python import import_runs, load_results, load_run, sql
    from redraft.runs.asking import ask, attach, revise
    from redraft.runs.graph import graph
    from redraft.scorers.judges.rubric import Judge

__all__ = [
    "Attachment",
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
    "add_tool",
    "ask",
    "attach",
    "compare",
    "evaluate",
    "graph",
    "import_runs",
    "load_results",
    "load_run",
    "resume_eval",
    "revise",
    "score_eval",
    "sql",
]

# Loaded on first use, so that `redraft --help` stays quick. The rest are records.
_MODULES = {
    "EvalResults": "evals.results",
    "Judge": "scorers.judges.rubric",
    "RedraftError": "core.errors",
    "add_tool": "library.own_tools",
    "ask": "runs.asking",
    "attach": "runs.asking",
    "compare": "comparisons.python",
    "evaluate": "evals.evaluate",
    "graph": "runs.graph",
    "import_runs": "python",
    "load_results": "python",
    "resume_eval": "evals.evaluate",
    "revise": "runs.asking",
    "score_eval": "evals.evaluate",
    "load_run": "python",
    "sql": "python",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'redraft' has no attribute '{name}'")
    return getattr(import_module(f"redraft.{_MODULES.get(name, 'core.records')}"), name)


def __dir__() -> list[str]:
    return __all__
