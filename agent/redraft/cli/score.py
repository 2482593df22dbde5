"""`redraft score`: grade stored runs where they are."""

from typing import Annotated

import typer

from redraft.cli.common import JsonFlag, print_json, say, show
from redraft.cli.progress import run_job
from redraft.cli.selection_options import EVERY_RUN, selection_options
from redraft.core.project import Project
from redraft.evals.in_place import Scoring
from redraft.runs.scoring import resolve_scorers
from redraft.runs.selection import Selection

app = typer.Typer()


@app.command()
@selection_options
def score(
    check: Annotated[
        list[str] | None, typer.Option(help="NAME or NAME:ARGUMENT. May be repeated.")
    ] = None,
    judge: Annotated[
        list[str] | None, typer.Option(help="A name or a YAML file. May be repeated.")
    ] = None,
    judge_model: Annotated[str | None, typer.Option(help="The judges' model.")] = None,
    sample: Annotated[int | None, typer.Option(help="Only this many runs, at random.")] = None,
    max_spend: Annotated[float | None, typer.Option(help="Stop before this many dollars.")] = None,
    concurrency: Annotated[int | None, typer.Option(help="Runs at once.")] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only say what it would cost.")
    ] = False,
    as_json: JsonFlag = False,
    wanted: Selection = EVERY_RUN,
) -> None:
    """Score the first and the delivered answer of each run that the filters select."""
    project = Project.chosen()
    scorers = resolve_scorers(project, check or (), judge or (), judge_model)
    scoring = Scoring.of(project, wanted, scorers, sample)
    say(scoring.estimate(scoring.standing()).sentence)
    problems = (
        []
        if dry_run
        else run_job(scoring.job({"max_spend": max_spend, "concurrency": concurrency}))
    )
    counts = scoring.counts()
    for line in problems:
        say(line)
    if as_json:
        print_json(counts | {"problems": problems})
    else:
        show(
            "Of {runs:,} answered runs, {scored:,} are scored and {unscored:,} are not.".format(
                **counts
            )
        )
    if not dry_run and (problems or (counts["runs"] and not counts["scored"])):
        raise typer.Exit(1)
