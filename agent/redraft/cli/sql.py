"""`redraft sql`: a read-only query over history."""

from typing import Annotated

import typer

from redraft.cli.common import JsonFlag, print_json_list, print_table
from redraft.core.project import Project
from redraft.insights.sql.query import run_query
from redraft.tables.sandbox.process import DEFAULT_MEMORY_MB, DEFAULT_SECONDS

app = typer.Typer()


@app.command()
def sql(
    query: str,
    seconds: Annotated[
        float, typer.Option(min=0.1, max=86_400, help="The time limit.")
    ] = DEFAULT_SECONDS,
    memory_mb: Annotated[int, typer.Option(min=256, help="The memory limit.")] = DEFAULT_MEMORY_MB,
    as_json: JsonFlag = False,
) -> None:
    """Run one SELECT over views such as runs, rounds, calls and scores. SHOW TABLES lists them."""
    project = Project.chosen()
    with run_query(project, query, seconds=seconds, memory_mb=memory_mb) as result:
        if not as_json:
            print_table(result.columns, result.rows())
            return
        # A value that can't be shown must be found before half a document is printed.
        for _ in result.rows():
            pass
        print_json_list(dict(zip(result.columns, row, strict=True)) for row in result.rows())
