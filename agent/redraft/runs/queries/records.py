"""Loading whole runs."""

from collections.abc import Iterable
from itertools import islice

from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.core.records import Preference, Run
from redraft.runs.queries.selection import one_of
from redraft.store.connection import read
from redraft.store.runs import runs_from
from redraft.store.writer import append

_LOAD_AT_ONCE = 200


def load_run(project: Project, run_id: str) -> Run:
    for run in load_runs(project, [run_id]):
        return run
    raise RedraftError(f"There is no run with the id {run_id}. It may have been deleted.")


def load_runs(project: Project, run_ids: Iterable[str], *, with_calls: bool = True) -> list[Run]:
    """The runs that exist, in the order asked for. Without calls they load faster."""
    wanted = list(run_ids)
    found: dict[str, Run] = {}
    ordered = iter(sorted(set(wanted)))
    with read(project) as db:
        while some := list(islice(ordered, _LOAD_AT_ONCE)):
            found |= runs_from(db, some, with_calls)
    return [found[run_id] for run_id in wanted if run_id in found]


def require_runs(project: Project, run_ids: Iterable[str]) -> None:
    """Call this before storing what a person has said of them."""
    wanted = list(set(run_ids))
    among, ids = one_of("run_id", wanted)
    with read(project) as db:
        if db.value(f"SELECT count(*) FROM store.run_starts WHERE {among}", ids) < len(wanted):
            raise RedraftError("That run has just been deleted, so nothing was saved.")


def save_preferences(project: Project, preferences: Iterable[Preference]) -> None:
    append(project, {"preferences": [each.model_dump() for each in preferences]})
