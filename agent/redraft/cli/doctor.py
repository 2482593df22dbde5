"""`redraft doctor`: what works with the models in use."""

from dataclasses import asdict
from typing import Annotated, get_args

import typer

from redraft.cli.common import JsonFlag, print_json, say, show
from redraft.cli.progress import ProgressLine
from redraft.core.records import ModelRole
from redraft.jobs.background import run_sync
from redraft.jobs.progress import Progress
from redraft.models import choose
from redraft.models.destinations import sent_to
from redraft.models.doctor import examine

app = typer.Typer()

_MARKS = {"works": "ok", "limited": "note", "fails": "FAILS"}


@app.command()
def doctor(
    model: Annotated[
        list[str] | None, typer.Option(help="NAME or NAME@ENDPOINT. Default: each role's.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Try a reply, a stream, a structured reply, a tool and the price, in a few tiny calls."""
    uses = [("author", choose("author", each)) for each in model or []]
    uses = uses or [(role, choose(role)) for role in get_args(ModelRole)]
    say(sent_to(uses))
    reports, progress = [], Progress()
    for choice in {choice.ref: choice for _, choice in uses}.values():
        with ProgressLine(lambda: progress):
            diagnosis = run_sync(examine(choice, progress.report))
        findings = diagnosis.findings
        works = all(each.state != "fails" for each in findings)
        reports.append({"model": choice.ref, "works": works, "checks": list(map(asdict, findings))})
        if not as_json:
            show(diagnosis.sentence if diagnosis.answers else f"{choice.name} doesn't work.")
            for each in findings:
                show(f"  {_MARKS[each.state]:5} {each.check}. {each.text}")
    if as_json:
        print_json({"models": reports})
    if not all(each["works"] for each in reports):
        raise typer.Exit(1)
