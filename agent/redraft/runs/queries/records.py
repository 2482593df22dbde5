"""Loading whole runs, and storing what people say of them."""

from collections.abc import Iterable
from itertools import islice

from redraft.core.project import Project
from redraft.core.records import Preference, RedraftError, Run, Thumb
from redraft.store.connection import read
from redraft.store.database import Row
from redraft.store.runs import feedback_rows, runs_from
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


def give_feedback(project: Project, run_id: str, thumb: Thumb | None, comment: str = "") -> None:
    """A run has one thumb and comment; later ones replace them."""
    append(project, feedback_rows(run_id, thumb, comment))


def load_feedback(project: Project, run_id: str) -> Row | None:
    with read(project) as db:
        return db.one("SELECT thumb, comment, given_at FROM feedback WHERE run_id = ?", [run_id])


def save_preferences(project: Project, preferences: Iterable[Preference]) -> None:
    append(project, {"preferences": [each.model_dump() for each in preferences]})
