"""Evals from Python. These block until the work is done, and also work in a notebook."""

import asyncio
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from redraft.core.project import Project
from redraft.core.records import Case, Suite, Variant
from redraft.evals.queries.definition import load_eval
from redraft.evals.results import EvalResults, load_results
from redraft.evals.runner import Sitting, run_eval
from redraft.evals.setup import Tools, set_up
from redraft.jobs.background import run_sync
from redraft.jobs.pacing import Limits
from redraft.library.agents import is_pair, resolve_agent
from redraft.library.suites import resolve_suite
from redraft.library.variants import make_variant
from redraft.runs.scoring import resolve_scorers
from redraft.scorers.judges.rubric import Judge
from redraft.strategies.own_agent.shapes import Agent
from redraft.strategies.template import uses_input
from redraft.tables.choices import SheetChoices
from redraft.tables.read import HiddenRows

Named = str | Path | Variant
VariantLike = Named | Agent | tuple[Named, Agent]
"""A saved name, a YAML file, a Variant, your own agent, or a variant with it as the author."""


def evaluate(
    cases: str | Path | Suite | Iterable[Case | Mapping[str, Any] | str],
    variants: VariantLike | Iterable[VariantLike] | Mapping[str, VariantLike],
    *,
    checks: str | Iterable[str] = (),
    judges: str | Judge | Iterable[str | Judge] = (),
    judge_model: str | None = None,
    tools: Tools = (),
    repeats: int = 1,
    concurrency: int | None = None,
    requests_per_minute: float | None = None,
    max_spend: float | None = None,
    cache: bool = True,
    input_column: str | None = None,
    columns: Mapping[str, str | None] | None = None,
    sheet: str | None = None,
    header_row: int | None = None,
    encoding: str | None = None,
    hidden_rows: HiddenRows | None = None,
    name: str = "",
) -> EvalResults:
    """Run each variant on each case, score every answer, and store it all as one eval.

    `cases` is a saved suite's name, a file, a DataFrame, or a list of cases, dicts or questions.
    A mapping of `variants` names them by its keys. `tools` are LangChain tools: a list for every
    variant, or lists by variant name.

    `columns` names the column for a role, as in `{"expected": "gold"}`; None there means that no
    column has it. `sheet`, `header_row`, `encoding` and `hidden_rows` say how a file is read.
    """
    limits = Limits(concurrency, requests_per_minute, max_spend, cache)
    project = Project.default()
    chosen = _variants(project, variants)
    scorers = resolve_scorers(project, _listed(checks), _listed(judges), judge_model)
    named = dict(columns or {}) | ({"input": input_column} if input_column else {})
    suite = resolve_suite(
        project,
        cases,
        SheetChoices(sheet, header_row, encoding, hidden_rows, named),
        need_question=any(uses_input(variant) for variant, _ in chosen),
    )
    setup = set_up(
        project,
        suite,
        chosen,
        scorers,
        judge_model=judge_model,
        repeats=repeats,
        limits=limits,
        tools=tools,
    )
    for warning in setup.warnings:
        warnings.warn(warning, stacklevel=2)
    return _finish(project, Sitting(setup.save(name), functions=setup.functions, tools=tools))


def resume_eval(
    eval_id: str = "last",
    *,
    errors_only: bool = False,
    max_spend: float | None = None,
    functions: Mapping[str, Agent] | None = None,
    tools: Tools = (),
) -> EvalResults:
    """Make the runs and scores that an eval lacks, or only those that failed.

    `functions`, by variant name, and `tools` give again those that it was started with.
    """
    project = Project.default()
    sitting = Sitting(
        load_eval(project, eval_id).eval_id,
        "errors" if errors_only else "missing",
        limits={} if max_spend is None else {"max_spend": max_spend},
        functions=functions or {},
        tools=tools,
    )
    return _finish(project, sitting)


def score_eval(
    eval_id: str = "last",
    *,
    checks: str | Iterable[str] = (),
    judges: str | Judge | Iterable[str | Judge] = (),
    judge_model: str | None = None,
) -> EvalResults:
    """Give an eval more scorers, and apply them to its stored answers."""
    project = Project.default()
    scorers = resolve_scorers(project, _listed(checks), _listed(judges), judge_model)
    return _finish(project, Sitting(load_eval(project, eval_id).eval_id, "scores", add=scorers))


def _finish(project: Project, sitting: Sitting) -> EvalResults:
    try:
        run_sync(run_eval(project, sitting))
    except asyncio.CancelledError:
        pass  # Someone pressed Cancel in the app, as the results' status will say.
    except KeyboardInterrupt as interrupt:
        interrupt.add_note(f"Carry on with redraft.resume_eval({sitting.eval_id!r}).")
        raise
    return load_results(project, sitting.eval_id)


def _variants(project: Project, given: Any) -> list[tuple[Variant, Agent | None]]:
    if isinstance(given, Mapping):
        named = {name: resolve_agent(project, each) for name, each in given.items()}
        return [(_renamed(variant, name), agent) for name, (variant, agent) in named.items()]
    return [
        resolve_agent(project, each) for each in ([given] if is_pair(given) else _listed(given))
    ]


def _renamed(variant: Variant, name: str) -> Variant:
    if name == variant.name:
        return variant
    return make_variant(variant.model_dump() | {"name": name, "version": None})


def _listed(given: Any) -> list[Any]:
    alone = isinstance(given, str | BaseModel) or not isinstance(given, Iterable)
    return [given] if alone else list(given)
