"""`redraft tools`: list, add and remove a team's own tools."""

from pathlib import Path
from typing import Annotated

import typer

from redraft.cli.common import JsonFlag, print_json, print_table, say, show
from redraft.core.settings import load_settings, secret
from redraft.core.wording import joined
from redraft.library.own_tools import add_tool, remove_tools
from redraft.tools import list_tools

app = typer.Typer(help="List, add and remove your own tools.", no_args_is_help=True)


@app.command("list")
def list_all(as_json: JsonFlag = False) -> None:
    """Every tool that a variant can name."""
    rows = [
        {
            "name": each.name,
            "on": each.on,
            "changes": bool(each.own and each.own.changes),
            "server": each.own.server or None if each.own else None,
            "summary": each.how_to_turn_on or each.summary,
        }
        for each in list_tools()
    ]
    if as_json:
        print_json(rows)
    else:
        print_table(list(rows[0]), [list(row.values()) for row in rows])


@app.command()
def add(
    files: Annotated[
        list[Path], typer.Argument(help="YAML, each with a request or an MCP server.")
    ],
    ask_key: Annotated[bool, typer.Option("--ask-key", help="Ask for a key, and save it.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Add tools, in place of any with the same name."""
    names = []
    for file in files:
        key = typer.prompt(f"The key for {file}", hide_input=True, err=True) if ask_key else None
        names += add_tool(file, key=key)
    tools = [each for each in load_settings().tools.values() if each.name in names]
    if as_json:
        print_json([each.model_dump(include={"name", "changes", "server"}) for each in tools])
    for each in [] if as_json else tools:
        show(f"Added {each.name}." + " It changes things, so evals won't run it." * each.changes)
    for name in dict.fromkeys(each.key_name for each in tools if each.url):
        if not secret(name):
            say(f"If it needs a key, set {name}, or add it again with --ask-key.")


@app.command()
def remove(name: Annotated[str, typer.Argument(help="A request's or a server's name.")]) -> None:
    """Remove a tool, or a server with all its tools, and forget its key."""
    show(f"Removed {joined(remove_tools(name))}.")
