"""`redraft insights`: is quality moving, does reflection pay, and what goes wrong most?"""

from pathlib import Path
from typing import Annotated

import typer

from redraft.cli.common import JsonFlag, print_json, print_table, say, show
from redraft.cli.progress import run_job
from redraft.cli.selection_options import EVERY_RUN, selection_options
from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.insights.audit import Audit, load_audit
from redraft.insights.overview import Overview, load_overview
from redraft.insights.themes.figures import evidence_sentence, fault_sentence, topic_table
from redraft.insights.themes.finding import describe_work, naming_model, themes_job
from redraft.runs.selection import Selection

app = typer.Typer()


@app.command()
@selection_options
def insights(
    scorer: Annotated[
        str | None, typer.Option(help="As typed. Default: the one with most scores.")
    ] = None,
    themes: Annotated[
        bool, typer.Option("--themes", help="Sort new runs into topics and faults, and list them.")
    ] = False,
    theme_model: Annotated[
        str | None, typer.Option(help="The model that names themes, or none.")
    ] = None,
    max_spend: Annotated[float | None, typer.Option(help="For that model, in dollars.")] = None,
    audit: Annotated[
        Path | None,
        typer.Option(help="Write the audit of rules on live runs to this .xlsx, and do no more."),
    ] = None,
    as_json: JsonFlag = False,
    wanted: Selection = EVERY_RUN,
) -> None:
    """Say what the runs that the filters select show."""
    project, problems = Project.chosen(), []
    if audit:
        _write_audit(load_audit(project, wanted), audit, as_json)
        return
    found = load_overview(project, wanted, scorer)
    if themes and found.other_faults.unsorted + found.other_topics.unsorted:
        model = naming_model(project, wanted, theme_model)
        say(describe_work(project, wanted, model))
        problems = run_job(themes_job(project, wanted, model, {"max_spend": max_spend}))
        found = load_overview(project, wanted, scorer)
    for line in problems:
        say(line)
    if as_json:
        print_json(found.as_dict(themes=themes))
    else:
        _print(found, themes)
    if problems:
        raise typer.Exit(1)


def _write_audit(audit: Audit, path: Path, as_json: bool) -> None:
    if path.suffix.lower() != ".xlsx":
        raise RedraftError("--audit takes a file ending in .xlsx.")
    audit.write(path)
    if as_json:
        print_json({"runs": audit.runs, "broken": audit.broken, "rules": audit.rows()})
    else:
        show(f"{audit.sentence} Wrote {path}.")


def _print(found: Overview, themes: bool) -> None:
    for answer in found.answers:
        show(f"{answer.question} {answer.sentence}\n  {answer.basis}".rstrip() + "\n")
    if themes:
        for fault in found.faults:
            show(f"{fault.name}: {fault_sentence(fault)}. {evidence_sentence(fault)}")
        show("")
        print_table(*topic_table(found.topics, found.unit))
