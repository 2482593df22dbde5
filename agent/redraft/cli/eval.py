"""`redraft eval`: run variants on cases, score them, and act as a gate in CI."""

import asyncio
import os
import shlex
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from redraft.cli.common import JsonFlag, print_json, print_table, say, show
from redraft.cli.progress import ProgressLine
from redraft.cli.sheet_options import AUTOMATIC, CASE_ROLES, SheetChoices, sheet_options
from redraft.core.errors import RedraftError
from redraft.core.files import WriteError, require_writable
from redraft.core.project import Project
from redraft.core.records import Variant
from redraft.core.settings import redact
from redraft.core.user_code import finds_code, load, names_code
from redraft.evals.estimate import estimate
from redraft.evals.queries.definition import load_eval
from redraft.evals.results import (
    NO_MODEL_FOR_A_GATE,
    EvalResults,
    describe_gaps,
    early_stop_notes,
    load_results,
)
from redraft.evals.runner import Sitting, run_eval
from redraft.evals.setup import (
    falls_back_unasked,
    models_used,
    pin_for_rescoring,
    set_up,
    stored_destinations,
)
from redraft.jobs.background import run_sync
from redraft.jobs.pacing import Limits
from redraft.jobs.progress import Progress
from redraft.library.agents import resolve_agent
from redraft.library.folder.config import CONFIG, Folder
from redraft.library.suites import resolve_suite
from redraft.library.variants import variant_at
from redraft.runs.scoring import resolve_scorers
from redraft.scorers.checks import CHECKS, parse_check
from redraft.scorers.checks.function import FunctionCheck
from redraft.scorers.scoring import Scorer
from redraft.store import HistoryError
from redraft.strategies.own_agent.shapes import check_agent
from redraft.strategies.template import uses_input
from redraft.tables.write import require_xlsx_fits
from redraft.tables.yaml_files import names_yaml

app = typer.Typer()

_EXPORTS = (".csv", ".xlsx")
_CARRY_ON = "Carry on with: redraft eval --resume"


def _option(help: str, metavar: str | None = None, **more: Any) -> Any:
    return typer.Option(help=help, metavar=metavar, show_default=False, **more)


@app.command()
@sheet_options(**CASE_ROLES)
def run(
    cases: Annotated[
        str | None, typer.Argument(help="A saved suite's name, or a file.", metavar="CASES")
    ] = None,
    variant: Annotated[
        list[str] | None, _option("A saved name, a YAML file, or MODULE:AGENT.", "V")
    ] = None,
    check: Annotated[
        list[str] | None, _option("NAME, NAME:ARGUMENT or MODULE:FUNCTION.", "C")
    ] = None,
    judge: Annotated[list[str] | None, _option("A judge's name, or a YAML file.", "J")] = None,
    judge_model: Annotated[str | None, _option("The judges' model.", "M")] = None,
    name: Annotated[str | None, _option("A name for this eval.", "TEXT")] = None,
    repeats: Annotated[int | None, _option("Runs of each case (1).", "N")] = None,
    concurrency: Annotated[int | None, _option("Runs in flight (8).", "N")] = None,
    requests_per_minute: Annotated[float | None, _option("A rate limit.", "N")] = None,
    max_spend: Annotated[float | None, _option("A cap, judges included.", "DOLLARS")] = None,
    scheduler: Annotated[
        str | None, _option("Run on this Dask cluster, or with none, here.", "ADDRESS")
    ] = None,
    no_cache: Annotated[bool, typer.Option("--no-cache", help="Ask every model afresh.")] = False,
    min_pass_rate: Annotated[float | None, _option("Fail under this, from 0 to 1.", "X")] = None,
    baseline_ref: Annotated[
        str | None, _option("Also run each variant's file as git has it there.", "REF")
    ] = None,
    junit: Annotated[Path | None, _option("Write a JUnit report.", "FILE")] = None,
    export: Annotated[Path | None, _option("Write every run to .csv or .xlsx.", "FILE")] = None,
    resume: Annotated[str | None, _option("Finish what an eval lacks.", "ID|last")] = None,
    retry: Annotated[str | None, _option("Retry only an eval's errors.", "ID|last")] = None,
    score: Annotated[str | None, _option("Add scorers to an eval.", "ID|last")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only check and estimate.")] = False,
    as_json: JsonFlag = False,
    reading: SheetChoices = AUTOMATIC,
) -> None:
    """Run variants on cases and score their answers. --variant, --check and --judge repeat.

    With no CASES, it does what the folder's redraft.yaml says, and flags override that.
    """
    folder = None if cases or resume or retry or score else Folder.find()
    if folder:
        usual = folder.config
        cases, variant, judge = folder.cases(), folder.variants(variant), folder.judges(judge)
        check, judge_model = check or usual.checks, judge_model or usual.judge_model
        repeats, baseline_ref = _either(repeats, usual.repeats), baseline_ref or usual.baseline_ref
        concurrency = _either(concurrency, usual.concurrency)
        requests_per_minute = _either(requests_per_minute, usual.requests_per_minute)
        max_spend = _either(max_spend, usual.max_spend)
        min_pass_rate = _either(min_pass_rate, usual.min_pass_rate)
    if min_pass_rate is not None and not 0 <= min_pass_rate <= 1:
        raise RedraftError("--min-pass-rate is a fraction from 0 to 1, such as 0.9.")
    if export and export.suffix.lower() not in _EXPORTS:
        raise RedraftError("--export takes a file ending in .csv or .xlsx.")
    given = {"concurrency": concurrency, "requests_per_minute": requests_per_minute}
    limits: dict[str, Any] = given | {"max_spend": max_spend, "cache": False if no_cache else None}
    limits["scheduler"] = scheduler
    limits = {key: value for key, value in limits.items() if value is not None}
    checks = [_check(each) for each in check or []]
    for file in filter(None, (junit, export)):
        _check_writable(file, inputs=[cases or "", *(variant or [])])

    project = Project.chosen(make=True)
    if earlier := [each for each in (resume, retry, score) if each]:
        pinned = [
            cases,
            not all(map(names_code, variant or [])),
            reading.flags,
            name,
            repeats,
            dry_run,
            baseline_ref,
        ]
        new_scorers = judge or judge_model or not all(map(_is_code, check or []))
        if len(earlier) > 1 or any(pinned) or (not score and new_scorers):
            raise RedraftError(
                "Use one of --resume, --retry and --score, with no cases or variants: an eval "
                "keeps those that it started with. Only --score takes checks and judges."
            )
        record = load_eval(project, earlier[0])
        added = resolve_scorers(project, checks, judge or [], judge_model)
        if score and not added:
            raise RedraftError("--score needs at least one --check or --judge.")
        _check_gate(min_pass_rate, [*record.scorers, *added])
        _check_fits(export, record.cases * record.repeats * len(record.variants))
        added, warnings = pin_for_rescoring(project, added, record.eval_id)
        _warn(warnings)
        mode: Any = "scores" if score else "errors" if retry else "missing"
        say(stored_destinations(project, record, mode, added))
        agents = {each: check_agent(load(each)) for each in variant or []}
        sitting = Sitting(record.eval_id, mode, limits, added, functions=agents)
    else:
        if not cases or not variant:
            raise RedraftError(
                "Give the cases and at least one variant, as in: "
                "redraft eval cases.csv --variant direct --judge helpfulness"
            )
        chosen = [resolve_agent(project, each) for each in variant]
        baselines = _baselines(variant, baseline_ref) if baseline_ref else []
        chosen = [*((each, None) for each in baselines), *chosen]
        variants = [each for each, _ in chosen]
        with_models = [each for each, agent in chosen if agent is None]
        if min_pass_rate is not None and falls_back_unasked(with_models, []):
            raise RedraftError(NO_MODEL_FOR_A_GATE)
        scorers = resolve_scorers(project, checks, judge or [], judge_model)
        suite = resolve_suite(project, cases, reading, need_question=any(map(uses_input, variants)))
        setup = set_up(
            project,
            suite,
            chosen,
            scorers,
            judge_model=judge_model,
            repeats=1 if repeats is None else repeats,
            limits=Limits(**limits),
        )
        _check_gate(min_pass_rate, setup.scorers)
        _check_fits(export, suite.size * setup.repeats * len(variants))
        if min_pass_rate is not None and falls_back_unasked([], setup.scorers):
            raise RedraftError(NO_MODEL_FOR_A_GATE)
        expected = estimate(setup)
        say("\n".join([*suite.notes, expected.sentence]))
        _warn(setup.warnings)
        # In CI this usually means a missing key, and would otherwise pass for a bad result.
        for small in {each.name for each in models_used(setup.plans, []) if each.small}:
            say(f"Using {small}, the small embedded model. For another, set OPENAI_API_KEY.")
        if dry_run:
            if as_json:
                print_json({"estimate": expected, "warnings": setup.warnings})
            return
        inputs = [*variant, cases, *(judge or []), *([folder.root / CONFIG] if folder else [])]
        eval_id = setup.save(name or "", inputs, [each.name for each in baselines])
        sitting = Sitting(eval_id, add=setup.function_checks, functions=setup.functions)

    say(f"Eval {sitting.eval_id}")
    stopped = _work(project, sitting)
    try:
        _report(project, sitting.eval_id, stopped, min_pass_rate, junit, export, as_json)
    except (HistoryError, KeyboardInterrupt) as error:
        # The results can't be read either, so all that there is to give is the way back to them.
        problems = [stopped or _cause(error)]
        if as_json and isinstance(error, HistoryError):
            print_json({"eval_id": sitting.eval_id, "variants": [], "problems": problems})
        say(f"Failed: {problems[0]}\n{_CARRY_ON} {sitting.eval_id}")
        raise typer.Exit(1) from None


def _either(flag: Any, configured: Any) -> Any:
    return configured if flag is None else flag


def _baselines(given: list[str], revision: str) -> list[Variant]:
    found = {each: variant_at(Path(each), revision) for each in given if names_yaml(each)}
    if not found:
        raise RedraftError("--baseline-ref needs a variant that is a YAML file in git.")
    new = [file for file, variant in found.items() if variant is None]
    if len(new) == len(found):
        raise RedraftError(f"{revision} has no file {new[0]}, so there is no baseline.")
    _warn([f"{revision} has no file {file}, so that variant has no baseline." for file in new])
    return [variant for variant in found.values() if variant]


def _is_code(check: str) -> bool:
    return check.partition(":")[0].lower().removeprefix("not_") not in CHECKS and finds_code(check)


def _check(typed: str) -> Scorer:
    if not _is_code(typed):
        return parse_check(typed, files=True)
    if not callable(function := load(typed)):
        raise RedraftError(f"{typed} is not a function, so it can't be a check.")
    return FunctionCheck.of(function, typed)


def _work(project: Project, sitting: Sitting) -> str | None:
    """Returns why it stopped, if history may have had no room to note that."""
    progress = Progress()
    try:
        with suppress(KeyboardInterrupt, asyncio.CancelledError), ProgressLine(lambda: progress):
            run_sync(run_eval(project, sitting, progress))
    except (HistoryError, OSError) as error:
        return _cause(error)
    return None


def _cause(error: BaseException) -> str:
    return redact(str(error)) or "It was interrupted."


def _report(
    project: Project,
    eval_id: str,
    stopped: str | None,
    minimum: float | None,
    junit: Path | None,
    export: Path | None,
    as_json: bool,
) -> None:
    results = load_results(project, eval_id)
    problems = results.problems(minimum)
    if stopped and not any(stopped in each for each in problems):
        problems.insert(0, stopped)
    # All reading and writing comes first, so that a closed pipe can't cost the files.
    notes, gaps = early_stop_notes(results), describe_gaps(results)
    unwritten = _write_files(results, junit, export) if junit or export else {}
    problems += unwritten.values()
    if as_json:
        gate = None if minimum is None else {"min_pass_rate": minimum, "passed": not problems}
        print_json(results.to_dict() | {"gate": gate, "problems": problems})
    else:
        _print_results(results)
    _warn(notes)
    for gap in gaps:
        say(gap)
    for problem in problems:
        say(f"Failed: {problem}")
    if results.status != "finished" or unwritten:
        say(" ".join([_CARRY_ON, eval_id, *unwritten]))
    elif results.errors:
        say(f"Try them again with: redraft eval --retry {eval_id}")
    elif len(results.variants) > 1 and results.eval.scorers:
        baseline = shlex.quote(results.variants[0].name)
        say(f"Is the difference real? redraft compare {eval_id} --baseline {baseline}")
    if problems:
        raise typer.Exit(1)


def _print_results(results: EvalResults) -> None:
    for columns, rows in results.tables():
        if rows:
            print_table(columns, rows)
            show("")
    show(results.spend_sentence)


def _write_files(results: EvalResults, junit: Path | None, export: Path | None) -> dict[str, str]:
    """Returns why a file was not written, by the flag that asks for it again."""
    from redraft.evals.export import write_junit, write_results_csv, write_results_xlsx

    write_runs = write_results_xlsx if _is_xlsx(export) else write_results_csv
    unwritten = {}
    for flag, path, write in (("--junit", junit, write_junit), ("--export", export, write_runs)):
        try:
            if path:
                write(path, results)
        except RedraftError as error:
            unwritten[shlex.join([flag, str(path)])] = f"{error} The results are stored."
    return unwritten


def _is_xlsx(export: Path | None) -> bool:
    return export is not None and export.suffix.lower() == ".xlsx"


def _check_fits(export: Path | None, runs: int) -> None:
    if _is_xlsx(export):
        require_xlsx_fits(runs)


def _check_gate(minimum: float | None, scorers: Sequence[Scorer | str]) -> None:
    if minimum is not None and not scorers:
        raise RedraftError("--min-pass-rate needs something to pass. Add a --check or a --judge.")


def _check_writable(file: Path, inputs: list[str]) -> None:
    """Better found now than after the calls are paid for."""
    if os.path.realpath(file) in map(os.path.realpath, inputs):
        raise RedraftError(f"{file} is an input to this eval, so it won't be written over.")
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise WriteError(file, error) from None
    require_writable(file)


def _warn(warnings: Sequence[str]) -> None:
    for warning in warnings:
        say(f"Warning: {warning}")
