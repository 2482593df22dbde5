"""Loading whole runs, and storing what people say of them."""

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import TypedDict

from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.core.records import Preference, Run, Thumb
from redraft.runs.queries.selection import one_of
from redraft.store.connection import read
from redraft.store.database import narrowed
from redraft.store.runs import feedback_rows, runs_from
from redraft.store.writer import append

_LOAD_AT_ONCE = 200


class Feedback(TypedDict):
    thumb: Thumb | None
    comment: str


class _RunFeedback(Feedback):
    run_id: str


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


def load_feedback(project: Project, run_id: str) -> Feedback:
    return load_feedback_of(project, [run_id]).get(run_id, Feedback(thumb=None, comment=""))


def load_feedback_of(project: Project, run_ids: Sequence[str]) -> dict[str, Feedback]:
    """The thumb and comment of each of these runs that has either."""
    among, ids = one_of("run_id", run_ids)
    query = f"SELECT run_id, thumb, comment FROM feedback WHERE {among}"
    with read(project) as db:
        rows = db.select(_RunFeedback, query, ids)
    return {row["run_id"]: narrowed(Feedback, row) for row in rows}


def save_preferences(project: Project, preferences: Iterable[Preference]) -> None:
    append(project, {"preferences": [each.model_dump() for each in preferences]})
