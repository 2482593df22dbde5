"""`redraft revise`: overrule the critic of a stored run."""

from typing import Annotated

import typer

from redraft.cli.common import JsonFlag, say
from redraft.cli.one_run import finish, print_run
from redraft.core.people import local_user
from redraft.core.project import Project
from redraft.models.destinations import sent_to
from redraft.runs.live import LiveRun
from redraft.runs.queries.records import load_run
from redraft.runs.steering import Steer, deliver, revising
from redraft.tools import web_tools

app = typer.Typer()


@app.command()
def revise(
    run_id: str,
    round: Annotated[
        int | None, typer.Option(help="0 is the first draft. By default, the delivered round.")
    ] = None,
    dismiss: Annotated[
        list[int] | None,
        typer.Option(help="An issue of its critique, from 1. May be repeated.", metavar="K"),
    ] = None,
    note: Annotated[str, typer.Option(help="What you want changed.")] = "",
    as_it_is: Annotated[
        bool, typer.Option("--deliver", help="Deliver that round as it is, with no revision.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Revise a round by the issues that you keep and your note. The old run stays as it was."""
    project = Project.chosen()
    old = load_run(project, run_id)
    steer = Steer(local_user(), round, dismiss=dismiss or [], note=note)
    made = (deliver if as_it_is else revising)(project, old, steer, "cli")
    if isinstance(made, LiveRun):
        plan = made.plan
        tools = [] if plan.tools_off(old.case) else web_tools(plan.variant.tools)
        say(sent_to(plan.models.items(), tools))
        made = finish(made)
    print_run(made, as_json)
