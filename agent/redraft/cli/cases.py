"""`redraft cases`: show how a file is read, without storing or sending anything."""

from pathlib import Path
from typing import Annotated

import typer

from redraft.cli.common import JsonFlag, print_json, print_table, say, show
from redraft.cli.sheet_options import AUTOMATIC, CASE_ROLES, SheetChoices, sheet_options
from redraft.core.project import Project

app = typer.Typer()

SHOWN = 20


@app.command()
@sheet_options(**CASE_ROLES)
def cases(
    file: Annotated[Path, typer.Argument(help="A CSV, TSV, xlsx, JSON or JSONL file.")],
    no_question: Annotated[
        bool, typer.Option("--no-question", help="Allow cases that have only variables.")
    ] = False,
    save: Annotated[
        str | None, typer.Option(metavar="NAME", help="Save the cases as a suite of this name.")
    ] = None,
    as_json: JsonFlag = False,
    reading: SheetChoices = AUTOMATIC,
) -> None:
    """Show how a file is read as cases. Nothing is sent to a model."""
    from redraft.scorers.checks import parse_check
    from redraft.tables.cases.export import case_grid
    from redraft.tables.cases.fields import FIELD_TITLES
    from redraft.tables.cases.sheet import open_cases
    from redraft.tables.errors import listed

    reader = open_cases(file, reading, need_question=not no_question, validate_check=parse_check)
    found = list(reader)
    for note in reader.notes:
        say(note)
    if save is not None:
        from redraft.library.suites import save_suite

        saved = save_suite(Project.chosen(make=True), save, found)
        say(f'Saved as "{saved.name}", version {saved.version}.')
    if as_json:
        print_json([case.model_dump() for case in found])
        return
    show(f"{len(found):,} {'case' if len(found) == 1 else 'cases'} in {reader.table.name}")
    for field, column in reader.mapping.items():
        show(f'  {FIELD_TITLES.get(field, "Variables")}: column "{column}"')
    if reader.choices:
        show(f"  Options, added to the question: {listed(reader.choices.columns)}")
    if reader.variables:
        show("  Variables: " + ", ".join("{{" + name + "}}" for name in reader.variables))
    show("")
    columns, rows = case_grid(found[:SHOWN])
    print_table(columns, [list(row.values()) for row in rows], width=40)
    if len(found) > SHOWN:
        show(f"and {len(found) - SHOWN:,} more. --json prints them all.")
