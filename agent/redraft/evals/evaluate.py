"""Evals from Python. These block until the work is done, and also work in a notebook."""

import asyncio
import warnings
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from redraft.core.errors import RedraftError
from redraft.core.given_models import ModelName, model_ref
from redraft.core.project import Project
from redraft.core.public import listed, public
from redraft.core.records import Case, Variant
from redraft.evals.queries.definition import load_eval
from redraft.evals.results import EvalResults, load_results
from redraft.evals.runner import Sitting, run_eval
from redraft.evals.setup import Tools, set_up
from redraft.jobs.background import run_sync
from redraft.jobs.pacing import Limits
from redraft.library.agents import is_pair, resolve_agent
from redraft.library.suites import resolve_suite
from redraft.library.variants import make_variant
from redraft.runs.scoring import CheckLike, JudgeLike, resolve_scorers
from redraft.scorers.scoring import Scorer
from redraft.strategies.own_agent.shapes import Agent
from redraft.strategies.template import uses_input
from redraft.tables.choices import SheetChoices
from redraft.tables.read import HiddenRows

Named = str | Path | Variant
VariantLike = Named | Agent | tuple[Named, Agent]
"""A saved name, a YAML file, a Variant, your own agent, or a variant with it as the author."""
Checks = CheckLike | Iterable[CheckLike] | Mapping[str, Callable[..., Any]]


@public
def evaluate(
    cases: str | Path | Iterable[Case | Mapping[str, Any] | str],
    variants: VariantLike | Iterable[VariantLike] | Mapping[str, VariantLike],
    *,
    checks: Checks = (),
    judges: JudgeLike | Iterable[JudgeLike] = (),
    judge_model: ModelName = None,
    tools: Tools = (),
    repeats: int = 1,
    concurrency: int | None = None,
    requests_per_minute: float | None = None,
    max_spend: float | None = None,
    cache: bool = True,
    scheduler: str | None = None,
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
    `variants` are names, files, Variants or your own agents. `checks` are text such as
    "max_words:150", or functions. A mapping of either names them by its keys. `judges` are names,
    files or Judges, and `judge_model` is the model of them all. `tools` are LangChain tools: a list
    for every variant, or lists by variant name.

    Each case runs `repeats` times, with `concurrency` runs in flight and at most
    `requests_per_minute`. `max_spend` caps the dollars, judges included. `cache=False` asks every
    model afresh. `scheduler` is the address of a Dask cluster to run on, or "none" to overrule
    Settings. `name` is what the app calls the eval.

    `columns` names the column for a role, as in `{"expected": "gold"}`; None there means that no
    column has it. `input_column` is short for its "input". `sheet`, `header_row`, `encoding` and
    `hidden_rows` say how a file is read.
    """
    limits = Limits(concurrency, requests_per_minute, max_spend, cache, scheduler)
    project = Project.chosen(make=True)
    chosen = _variants(project, variants)
    scorers = _scorers(project, checks, judges, judge_model)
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
        warnings.warn(warning, stacklevel=3)
    given = [cases, *(variants if isinstance(variants, list | tuple) else [variants])]
    sitting = Sitting(
        setup.save(name, given), add=setup.function_checks, functions=setup.functions, tools=tools
    )
    return _finish(project, sitting)


@public
def resume_eval(
    eval_id: str = "last",
    *,
    errors_only: bool = False,
    max_spend: float | None = None,
    scheduler: str | None = None,
    functions: Mapping[str, Agent] | None = None,
    checks: Checks = (),
    tools: Tools = (),
    models: Iterable[Any] = (),
) -> EvalResults:
    """Make the runs and scores that an eval lacks, or only those that failed.

    Code is never stored. So `functions`, which are your agents by variant name, `checks` that are
    functions, `tools` and LangChain chat `models` give again those that it was started with.
    """
    for chat in listed(models):
        model_ref(chat)
    if not isinstance(functions or {}, Mapping):
        raise RedraftError("`functions` takes your agents by variant name, as in {'mine': agent}.")
    project, limits = Project.chosen(), {"max_spend": max_spend, "scheduler": scheduler}
    sitting = Sitting(
        load_eval(project, eval_id).eval_id,
        "errors" if errors_only else "missing",
        limits={name: value for name, value in limits.items() if value is not None},
        add=_scorers(project, checks, (), None),
        functions=functions or {},
        tools=tools,
    )
    return _finish(project, sitting)


@public
def score_eval(
    eval_id: str = "last",
    *,
    checks: Checks = (),
    judges: JudgeLike | Iterable[JudgeLike] = (),
    judge_model: ModelName = None,
) -> EvalResults:
    """Give an eval more scorers, and apply them to its stored answers."""
    project = Project.chosen()
    scorers = _scorers(project, checks, judges, judge_model)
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
    return [resolve_agent(project, each) for each in ([given] if is_pair(given) else listed(given))]


def _renamed(variant: Variant, name: str) -> Variant:
    if name == variant.name:
        return variant
    return make_variant(variant.model_dump() | {"name": name, "version": None})


def _scorers(project: Project, checks: Any, judges: Any, judge_model: str | None) -> list[Scorer]:
    named = checks if isinstance(checks, Mapping) else listed(checks)
    return resolve_scorers(project, named, listed(judges), judge_model)
