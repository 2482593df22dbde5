"""The public functions that only read, on the project in the data folder."""

from typing import TYPE_CHECKING, Any

from redraft.core.project import Project
from redraft.core.records import Run

if TYPE_CHECKING:
    import pandas as pd

    from redraft.evals.results import EvalResults


def load_run(run_id: str) -> Run:
    """A stored run, with its rounds, calls and scores."""
    from redraft.runs.queries import records

    project = Project.default()
    return records.load_run(project, run_id)


def load_results(eval_id: str) -> "EvalResults":
    """The results so far of the eval with this id, or of the newest for `last`."""
    from redraft.evals import results

    project = Project.default()
    return results.load_results(project, eval_id)


def sql(query: str, **limits: Any) -> "pd.DataFrame":
    """The result of a read-only query on the public views, within `seconds` and `memory_mb`."""
    from redraft.insights.sql.query import sql as run_query

    project = Project.default()
    return run_query(project, query, **limits)
