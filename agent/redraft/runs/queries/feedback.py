"""What people say of a run: a thumb each, and a thread of comments."""

import hashlib
from collections.abc import Sequence
from datetime import datetime
from typing import Literal, TypedDict

from redraft.core.errors import check_length
from redraft.core.project import Project
from redraft.core.records import Thumb, now
from redraft.runs.queries.records import require_runs
from redraft.runs.queries.selection import one_of
from redraft.store.connection import read, transaction
from redraft.store.spool import Rows

Role = Literal["customer", "reviewer"]
LONGEST_COMMENT = 10_000


class Remark(TypedDict):
    """A thumb or a comment. A customer has no name."""

    run_id: str
    given_at: datetime
    role: Role
    who: str | None
    thumb: Thumb | None
    comment: str | None


class Feedback(TypedDict):
    """A run's row of the `feedback` view, with all that it was made from."""

    thumb: Thumb | None
    comment: str
    thread: list[Remark]


def feedback_rows(
    run_id: str, thumb: Thumb | None, comment: str = "", *, role: Role = "reviewer", who: str = ""
) -> Rows:
    """A thumb takes the place of that person's last. A comment joins the thread."""
    said = {"run_id": run_id, "role": role, "who": who, "given_at": now()}
    rows: Rows = {"thumbs": [said | {"thumb": thumb}]} if thumb else {}
    if comment := comment.strip():
        check_length("A comment", len(comment), LONGEST_COMMENT)
        row = said | {"comment_id": _comment_id(run_id, role, who, comment), "comment": comment}
        rows = {**rows, "comments": [row]}
    return rows


def give_feedback(
    project: Project, run_id: str, thumb: Thumb | None, comment: str = "", *, who: str = ""
) -> None:
    """A reviewer's."""
    with transaction(project) as db:
        require_runs(project, [run_id])
        for table, rows in feedback_rows(run_id, thumb, comment, who=who).items():
            db.insert(table, rows)


def take_back_thumb(project: Project, run_id: str, who: str) -> None:
    with transaction(project) as db:
        query = "DELETE FROM store.thumbs WHERE run_id = ? AND role = 'reviewer' AND who = ?"
        db.execute(query, [run_id, who])


def delete_remark(project: Project, remark: Remark) -> None:
    """A reviewer's."""
    run_id, who = remark["run_id"], remark["who"] or ""
    if remark["thumb"]:
        take_back_thumb(project, run_id, who)
        return
    with transaction(project) as db:
        db.execute(
            "DELETE FROM store.comments "
            "WHERE run_id = ? AND role = 'reviewer' AND who = ? AND comment = ?",
            [run_id, who, remark["comment"]],
        )


def load_feedback(project: Project, run_id: str) -> Feedback:
    nothing = Feedback(thumb=None, comment="", thread=[])
    return load_feedback_of(project, [run_id]).get(run_id, nothing)


def load_feedback_of(project: Project, run_ids: Sequence[str]) -> dict[str, Feedback]:
    """For each of these runs that has any."""
    among, ids = one_of("run_id", run_ids)
    said = f"FROM (FROM thumbs UNION ALL BY NAME FROM comments) WHERE {among} ORDER BY given_at"
    with read(project) as db:
        found = {
            row["run_id"]: Feedback(thumb=row["thumb"], comment=row["comment"], thread=[])
            for row in db.select(
                _Summary, f"SELECT run_id, thumb, comment FROM feedback WHERE {among}", ids
            )
        }
        for remark in db.select(Remark, said, ids):
            if remark["run_id"] in found:
                found[remark["run_id"]]["thread"].append(remark)
    return found


def speaker(remark: Remark) -> str:
    return remark["who"] or ("The customer" if remark["role"] == "customer" else "A reviewer")


class _Summary(TypedDict):
    run_id: str
    thumb: Thumb | None
    comment: str


def _comment_id(*parts: str) -> str:
    text = " ".join(parts).encode(errors="replace")
    return hashlib.md5(text, usedforsecurity=False).hexdigest()
