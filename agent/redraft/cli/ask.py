"""`redraft ask`: one question, answered and recorded."""

from pathlib import Path
from typing import Annotated

import typer

from redraft.cli.common import JsonFlag, say
from redraft.cli.one_run import finish, print_run
from redraft.cli.sheet_options import AUTOMATIC, SheetChoices, sheet_options
from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.core.records import Case, Run
from redraft.models.destinations import sent_to
from redraft.runs.asking import plan_for
from redraft.runs.attachments.attaching import attach_all
from redraft.runs.live import LiveRun
from redraft.store.files import open_attachment
from redraft.tables.errors import quoted
from redraft.tools import web_tools

app = typer.Typer()


@app.command()
@sheet_options()
def ask(
    question: str,
    variant: Annotated[
        str | None, typer.Option(help="A saved name, a YAML file, or MODULE:AGENT.")
    ] = None,
    system: Annotated[str | None, typer.Option(help="The system prompt.")] = None,
    context: Annotated[str | None, typer.Option(help="Text to answer from.")] = None,
    file: Annotated[
        list[Path] | None, typer.Option(help="A table or document to answer from. May be repeated.")
    ] = None,
    var: Annotated[
        list[str] | None,
        typer.Option(
            help="A value for {{NAME}} in a prompt. May be repeated.", metavar="NAME=VALUE"
        ),
    ] = None,
    strategy: Annotated[str | None, typer.Option(help="reflect (default), direct, ...")] = None,
    model: Annotated[str | None, typer.Option(help="The author's model.")] = None,
    critic_model: Annotated[str | None, typer.Option(help="The critic's model.")] = None,
    max_revisions: Annotated[int | None, typer.Option(help="3 by default.")] = None,
    tools: Annotated[str | None, typer.Option(help="Names with commas between, or none.")] = None,
    as_json: JsonFlag = False,
    reading: SheetChoices = AUTOMATIC,
) -> None:
    """Answer one question. Flags override the variant."""
    values = _values(var or [])
    project = Project.chosen(make=True)
    if reading.flags and not file:
        raise RedraftError(f"{reading.flags[0]} says how a file is read. Give one with --file.")
    attachments = attach_all(project, file or [], reading)
    for each in (open_attachment(project, each) for each in attachments):
        say(" ".join([f"{each.name}: {each.summary}.", *each.notes]))
    case = Case(input=question, context=context, vars=values, attachments=attachments)
    plan = plan_for(
        project,
        variant,
        system=system,
        strategy=strategy,
        model=model,
        critic_model=critic_model,
        max_revisions=max_revisions,
        tools=tools,
        web_with_context=True if tools and case.has_material else None,
    )
    chosen, off = plan.variant, plan.tools_off(case)
    say(sent_to(plan.models.items(), [] if off else web_tools(chosen.tools)))
    if off:
        names = ",".join(chosen.tools)
        say(f"With a context or a file, web tools are off. To use them, add --tools {names}")
    if plan.critic and plan.critic.small:
        say(
            f"The critic is {plan.critic.name}, a small model whose critiques are weak. "
            "Set OPENAI_API_KEY or OPENAI_BASE_URL to use a better one."
        )
    run = Run(source="cli", case=case, variant=chosen)
    print_run(finish(LiveRun(project, plan, run)), as_json)


def _values(given: list[str]) -> dict[str, str]:
    values: dict[str, str] = {}
    for each in given:
        name, equals, value = each.partition("=")
        if not (equals and (name := name.strip())):
            raise RedraftError(f"--var takes NAME=VALUE, not {quoted(each)}.")
        if name in values:
            raise RedraftError(f"--var gives {quoted(name)} twice.")
        if name in ("input", "context", "instructions"):
            raise RedraftError(f"{quoted(name)} is the question's own, so --var can't set it.")
        values[name] = value
    return values
