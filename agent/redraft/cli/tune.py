"""`redraft tune`: search for a better prompt, or fine-tune a model.

The library is imported inside each command, so that `validate` starts at once.
"""

import shutil
import time
from contextlib import ExitStack
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from redraft.cli.common import JsonFlag, print_json, print_table, say, show
from redraft.cli.sheet_options import AUTOMATIC, CASE_ROLES, SheetChoices, sheet_options
from redraft.core.errors import RedraftError
from redraft.core.files import WriteError, replacing
from redraft.core.project import Project

if TYPE_CHECKING:
    from redraft.library.queries.suites import SuiteInfo
    from redraft.tuning.fine_tuning.plan import FineTune
    from redraft.tuning.jobs import TuningJob
    from redraft.tuning.search.plan import PromptSearch

app = typer.Typer(no_args_is_help=True, help="Search for a better prompt, or fine-tune a model.")

_MOST_SHOWN = 50


def _option(help: str, metavar: str | None = None, **more: Any) -> Any:
    return typer.Option(help=help, metavar=metavar, show_default=False, **more)


class Where(StrEnum):
    local = "local"
    hosted = "hosted"


JobId = Annotated[str, typer.Argument(help="A job's id, or last.")]
SetName = Annotated[str, typer.Argument(help="A training set's name or id, or last.")]
VariantName = Annotated[str, _option("A saved name or a YAML file.", "V")]
Checks = Annotated[list[str] | None, _option("NAME or NAME:ARGUMENT. It repeats.", "C")]
Judges = Annotated[list[str] | None, _option("A built-in or saved judge. It repeats.", "J")]
JudgeModel = Annotated[str | None, _option("The judges' model.", "M")]
Scorer = Annotated[str | None, _option("Decide by this scorer's mean, not the pass rate.", "NAME")]
Seed = Annotated[int, _option("The seed (0).", "N", min=0)]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Only check and estimate.")]
Day = Annotated[datetime | None, _option("A day in UTC, inclusive.", "DAY", formats=["%Y-%m-%d"])]


@app.command()
@sheet_options(**CASE_ROLES)
def prompt(
    cases: Annotated[str, typer.Argument(help="A saved suite's name, or a file.")],
    variant: VariantName,
    check: Checks = None,
    judge: Judges = None,
    judge_model: JudgeModel = None,
    scorer: Scorer = None,
    rewrite_model: Annotated[str | None, _option("Writes new prompts (the critic's).", "M")] = None,
    max_calls: Annotated[int | None, _option("The search's budget of model calls.", "N")] = None,
    max_spend: Annotated[
        float | None, _option("For the search and its comparison.", "DOLLARS")
    ] = None,
    held_out: Annotated[float, _option("The share of cases held out (0.4).", "X")] = 0.4,
    seed: Seed = 0,
    concurrency: Annotated[int | None, _option("Runs in flight (8).", "N")] = None,
    reading: SheetChoices = AUTOMATIC,
    dry_run: DryRun = False,
    as_json: JsonFlag = False,
) -> None:
    """Suggest a better system prompt, and test it on held-out cases. Try this first."""
    from redraft.library.variants import resolve_variant
    from redraft.tuning.jobs import Scoring
    from redraft.tuning.search.plan import plan_search

    project = Project.chosen(make=True)
    planned = plan_search(
        project,
        resolve_variant(project, variant),
        _suite(project, cases, reading),
        Scoring(checks=check or [], judges=judge or [], judge_model=judge_model, scorer=scorer),
        max_calls=max_calls,
        max_spend=max_spend,
        model=rewrite_model,
        held_out=held_out,
        seed=seed,
        concurrency=concurrency,
    )
    _run(planned, dry_run, as_json)


@app.command()
def adopt(
    what: Annotated[str, typer.Argument(help="A job's id, last, or a candidate as NAME@VERSION.")],
    name: Annotated[
        str | None, typer.Option("--as", help="The variant that takes it.", metavar="NAME")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what switches.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Make a suggested prompt, a tuned model or any candidate what a variant's name means."""
    from redraft.experiments.switches import switch_of_adopting
    from redraft.library.queries.variants import load_variant, save_variant
    from redraft.library.variants import override, resolve_variant
    from redraft.tuning import jobs
    from redraft.tuning.adoption import to_adopt
    from redraft.tuning.comparison import outcome

    project = Project.chosen()
    if "@" in what:
        variant = override(resolve_variant(project, what), name=name)
    else:
        variant = to_adopt(job := jobs.load_job(project, what), name)
        if not (found := outcome(job)) or not found.recommended:
            say(f"Warning: {found.advice if found else 'Its comparison has not finished.'}")
    switch = switch_of_adopting(project, variant)
    say(switch.sentence if switch else f"'{variant.name}' serves this already.")
    if dry_run:
        if as_json:
            print_json({"switches": [switch] if switch else []})
        return
    saved = save_variant(project, variant) if switch else load_variant(project, variant.name)
    if as_json:
        print_json({"name": saved.name, "version": saved.version})
    else:
        show(f"{saved.name} now means version {saved.version}.")


@app.command()
@sheet_options(**CASE_ROLES)
def build(
    variant: Annotated[list[str] | None, _option("Only its runs. It repeats.", "NAME")] = None,
    scorer: Annotated[str | None, _option("Only answers that it passed.", "NAME")] = None,
    min_score: Annotated[float | None, _option("Or that --scorer gave this much.", "X")] = None,
    min_label: Annotated[float | None, _option("Only with people's label this high.", "X")] = None,
    thumbs_up: Annotated[bool, typer.Option("--thumbs-up", help="Only with a thumb up.")] = False,
    unchecked: Annotated[bool, typer.Option("--unchecked", help="Ungraded answers too.")] = False,
    since: Day = None,
    until: Day = None,
    pairs: Annotated[bool, typer.Option("--pairs", help="Drafts and better revisions.")] = False,
    prompt_from: Annotated[str | None, _option("Word the examples as it would.", "V")] = None,
    from_file: Annotated[Path | None, _option("Take a JSONL file, not history.", "FILE")] = None,
    test: Annotated[str | None, _option("Keep this suite's cases out.", "CASES")] = None,
    reading: SheetChoices = AUTOMATIC,
    validation: Annotated[float, _option("The share for validation (0.1).", "X")] = 0.1,
    limit: Annotated[int, _option("The most examples from history (5000).", "N", min=1)] = 5000,
    seed: Seed = 0,
    name: Annotated[str, _option("A name for the set.")] = "",
    out: Annotated[Path | None, _option("Also copy the files to a new folder.", "DIR")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only preview.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Build a training set from history."""
    from redraft.library.variants import resolve_variant
    from redraft.runs.selection import Selection
    from redraft.tuning.fine_tuning.examples import all_messages, text_of
    from redraft.tuning.fine_tuning.training_sets import build_set, read_set
    from redraft.tuning.fine_tuning.validation import readiness
    from redraft.tuning.queries.examples import ExampleFilter

    first, last = (day.date() if day else None for day in (since, until))
    runs = Selection(variant=variant or None, since=first, until=last)
    chosen = ExampleFilter(runs, scorer, min_score, min_label, thumbs_up, unchecked)
    if from_file and (chosen != ExampleFilter() or pairs or prompt_from):
        raise RedraftError("--from-file takes the file as it is. The filters are for history.")
    if reading.flags and not test:
        raise RedraftError(f"{reading.flags[0]} is for the file of cases that --test names.")
    if out and any((out / f"{part}.jsonl").exists() for part in ("train", "validation")):
        raise RedraftError(f"{out} holds a training set already. Choose another folder.")
    options: dict[str, Any] = {"validation_share": validation, "seed": seed}
    project = Project.chosen(make=True)
    options["test_suite"] = _suite(project, test, reading) if test else None
    if from_file:
        preview = read_set(project, from_file, from_file.stem, **options)
    else:
        options["prompt_from"] = resolve_variant(project, prompt_from) if prompt_from else None
        preview = build_set(
            project, chosen, "preference" if pairs else "chat", limit=limit, **options
        )
    made = preview.summary if dry_run else preview.save(name)
    if out and not dry_run:
        try:
            _copy_files(made.folder, out)
        except (OSError, WriteError) as error:
            raise RedraftError(f"The set is saved, but can't be copied: {error}") from None
    if not test:
        say("Warning: no suite was kept out. Name the one that will test the model with --test.")
    ready = readiness(made.train)
    if as_json:
        place = {"set_id": None, "folder": None} if dry_run else {"folder": out or made.folder}
        print_json(made.model_dump() | place | {"readiness": ready, "preview": preview.train[:3]})
        return
    for example in preview.train[:3] if dry_run else []:
        print_table(["role", "content"], [[m["role"], text_of(m)] for m in all_messages(example)])
        show("")
    left_out = made.left_out_sentence if made.train else preview.why_empty
    show("\n".join(filter(None, [made.sentence, left_out, ready])))
    if not dry_run:
        show(f"Saved as '{made.name}' ({made.set_id}) in {out or made.folder}")


@app.command()
def validate(
    file: Annotated[Path, typer.Argument(help="JSONL of chat examples or preference pairs.")],
    max_tokens: Annotated[int, _option("Warn of longer examples (4000).", "N", min=1)] = 4000,
    as_json: JsonFlag = False,
) -> None:
    """Check a training file, line by line. The exit status is 1 if it is not valid."""
    from redraft.tuning.fine_tuning.validation import validate_file

    found = validate_file(file, max_tokens)
    if as_json:
        print_json(found.as_dict())
    else:
        for kind, problems in (("Error", found.errors), ("Warning", found.warnings)):
            for problem in problems[:_MOST_SHOWN]:
                show(f"{kind}: {problem}")
            if len(problems) > _MOST_SHOWN:
                show(f"And {len(problems) - _MOST_SHOWN:,} more, which --json lists.")
        show(found.sentence)
    if not found.valid:
        raise typer.Exit(1)


@app.command()
@sheet_options(**CASE_ROLES)
def train(
    training_set: SetName,
    variant: Annotated[str, _option("Whose prompt both models answer with.", "V")],
    test: Annotated[str, _option("The held-out suite, or a file.", "CASES")],
    where: Annotated[Where, _option("On this machine (local), or at a provider.")] = Where.local,
    base_model: Annotated[str | None, _option("The model to tune.", "M")] = None,
    epochs: Annotated[int, _option("Passes over the set (3).", "N")] = 3,
    suffix: Annotated[str, _option("Goes in the model's name (tuned).", "TEXT")] = "tuned",
    learning_rate: Annotated[float | None, _option("For local training.", "X")] = None,
    seed: Seed = 0,
    check: Checks = None,
    judge: Judges = None,
    judge_model: JudgeModel = None,
    scorer: Scorer = None,
    reading: SheetChoices = AUTOMATIC,
    dry_run: DryRun = False,
    as_json: JsonFlag = False,
) -> None:
    """Fine-tune a model, and compare it with its base on held-out cases."""
    from redraft.library.variants import resolve_variant
    from redraft.tuning.fine_tuning.local import DEFAULT_BASE
    from redraft.tuning.fine_tuning.plan import plan_fine_tune
    from redraft.tuning.fine_tuning.training_sets import load_set
    from redraft.tuning.jobs import Scoring

    if where == Where.hosted and (learning_rate is not None or not base_model):
        raise RedraftError("A hosted job needs --base-model, and takes no --learning-rate.")
    project = Project.chosen(make=True)
    planned = plan_fine_tune(
        load_set(project, training_set),
        resolve_variant(project, variant),
        _suite(project, test, reading),
        Scoring(checks=check or [], judges=judge or [], judge_model=judge_model, scorer=scorer),
        where="local" if where == Where.local else "hosted",
        base_model=base_model or DEFAULT_BASE,
        epochs=epochs,
        suffix=suffix,
        learning_rate=learning_rate,
        seed=seed,
    )
    _run(planned, dry_run, as_json)


@app.command(name="list")
def list_all(as_json: JsonFlag = False) -> None:
    """List the jobs and the training sets."""
    from redraft.tuning import jobs
    from redraft.tuning.fine_tuning.training_sets import list_sets

    project = Project.chosen()
    found, sets = map(jobs.current, jobs.list_jobs(project)), list_sets(project)
    rows = [[job.job_id, job.kind, status, job.title] for job, status in found]
    columns = ["job_id", "kind", "status", "title"]
    if as_json:
        print_json({"jobs": [dict(zip(columns, row, strict=True)) for row in rows], "sets": sets})
        return
    print_table(columns, rows)
    show("")
    sizes = [[each.set_id, each.name, each.format, each.train, each.validation] for each in sets]
    print_table(["set_id", "name", "format", "train", "validation"], sizes)


@app.command()
def follow(job_id: JobId, as_json: JsonFlag = False) -> None:
    """Show a job's result. First wait for it, or carry it on if it was cut short."""
    from redraft.tuning import control, jobs

    project = Project.chosen()
    job, status = jobs.current(jobs.load_job(project, job_id))
    if status != "running" and control.can_resume(job):
        control.resume(job)
    _wait(job)
    _report(job, as_json)


@app.command()
def cancel(job_id: JobId) -> None:
    """Cancel a job, in whichever process runs it and at its provider."""
    from redraft.tuning import control, jobs

    project = Project.chosen()
    job = jobs.load_job(project, job_id)
    control.cancel(job)
    _wait(job)
    job, status = jobs.current(jobs.load_job(project, job.job_id))
    show(control.describe(job, status) or "It had finished already.")
    if job.at_provider:
        raise typer.Exit(1)


@app.command()
def delete_set(training_set: SetName) -> None:
    """Delete a training set and its files."""
    from redraft.tuning.fine_tuning import training_sets

    project = Project.chosen()
    doomed = training_sets.load_set(project, training_set)
    training_sets.delete_set(doomed)
    show(f"Deleted '{doomed.name}' ({doomed.set_id}).")


def _copy_files(folder: Path, out: Path) -> None:
    """No file takes its place until all have been written."""
    out.mkdir(parents=True, exist_ok=True)
    with ExitStack() as drafts:
        for file in folder.iterdir():
            copy = drafts.enter_context(replacing(out / file.name))
            with file.open("rb") as original:
                shutil.copyfileobj(original, copy)
            copy.flush()


def _suite(project: Project, cases: str, reading: SheetChoices) -> "SuiteInfo":
    from redraft.library.suites import resolve_suite

    found = resolve_suite(project, cases, reading, need_question=False)
    for note in found.notes:
        say(note)
    return found


def _run(planned: "PromptSearch | FineTune", dry_run: bool, as_json: bool) -> None:
    say("\n".join([planned.sentence, *(f"Warning: {each}" for each in planned.job.warnings)]))
    if dry_run:
        if as_json:
            print_json({"estimate": planned.sentence, "warnings": planned.job.warnings})
        return
    job = planned.start()
    say(f"Job {job.job_id}")
    _wait(job)
    _report(job, as_json)


def _wait(job: "TuningJob") -> None:
    """Ctrl-C stops this process's own work. A provider's training carries on."""
    from redraft.cli.progress import ProgressLine
    from redraft.jobs.background import find_job, is_running, progress_of
    from redraft.tuning.jobs import load_job

    own = find_job(job.project, job.key)
    try:
        with ProgressLine(lambda: progress_of(job.project, job.key)):
            while is_running(job.project, job.key):
                time.sleep(0.1)
    except KeyboardInterrupt:
        if own:
            own.cancel()
    if own:
        own.wait()
        # Any other failure is in the stored job.
        if own.error and own.error != load_job(job.project, job.job_id).detail:
            raise RedraftError(own.error)


def _report(job: "TuningJob", as_json: bool) -> None:
    from redraft.tuning import control, jobs
    from redraft.tuning.comparison import outcome

    job, status = jobs.current(jobs.load_job(job.project, job.job_id))
    found, detail = outcome(job), control.describe(job, status)
    if as_json:
        print_json(control.document(job, status, found))
    else:
        lines = [detail, job.search.sentence if job.search else ""]
        if job.result and job.search:
            lines += [f"Saved as {control.reference(job.result)}:\n\n{job.result.system}\n"]
        elif job.result:
            lines += [f"The model is {job.result.model}, in {control.reference(job.result)}."]
        if found:
            contrast = found.contrast
            trust = [f"{note.trust} {note.corrected}".strip() for note in found.trust]
            lines += [contrast.sentence, contrast.basis, *contrast.warnings, *trust, found.advice]
        show("\n".join(filter(None, lines)))
    if control.can_resume(job):
        say(f"Carry on with: redraft tune follow {job.job_id}")
    if job.at_provider:
        say(f"Or cancel it with: redraft tune cancel {job.job_id}")
    if found and found.recommended:
        say(f"Adopt it with: redraft tune adopt {job.job_id}")
    if status != "finished":
        raise typer.Exit(1)
