"""The public functions that need no model, on the project in the data folder."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.core.public import public
from redraft.core.records import Run

if TYPE_CHECKING:
    import pandas as pd

    from redraft.evals.results import EvalResults


@public
def load_run(run_id: str) -> Run:
    """A stored run, with its rounds, calls and scores."""
    from redraft.runs.queries import records

    project = Project.chosen()
    return records.load_run(project, run_id)


@public
def load_results(eval_id: str) -> "EvalResults":
    """The results so far of the eval with this id, or of the newest for `last`."""
    from redraft.evals import results

    project = Project.chosen()
    return results.load_results(project, eval_id)


@public
def sql(query: str, *, seconds: float = 30, memory_mb: int = 1024) -> "pd.DataFrame":
    """The result of a read-only query on the public views, within those limits."""
    from redraft.insights.sql.query import sql as run_query

    return run_query(Project.chosen(), query, seconds=seconds, memory_mb=memory_mb)


@public
def import_runs(
    file: str | Path,
    *,
    variant: str | None = None,
    columns: Mapping[str, str | None] | None = None,
    sheet: str | None = None,
    header_row: int | None = None,
    encoding: str | None = None,
) -> dict[str, Any]:
    """Import a log as runs, and return what `redraft import --json` prints.

    `columns` names a table's column for a role, as in `{"input": "review"}`.
    """
    from redraft.importers.traffic.importing import import_traffic
    from redraft.importers.traffic.reading import Traffic
    from redraft.tables.choices import SheetChoices

    if not isinstance(file, str | Path):
        raise RedraftError(f"import_runs: `file` is a path, not {type(file).__name__}.")
    traffic = Traffic(file, SheetChoices(sheet, header_row, encoding, columns=columns or {}))
    return import_traffic(Project.chosen(make=True), traffic, variant).as_dict()
