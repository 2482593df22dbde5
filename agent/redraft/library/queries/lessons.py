"""The lessons that a variant has learnt, by its name, so that they outlive an edit."""

from datetime import datetime
from typing import NamedTuple, TypedDict

from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.core.records import Round, Run, fingerprint, new_id, now
from redraft.store.connection import read, transaction
from redraft.store.database import narrowed
from redraft.store.spool import Rows

MAX_LESSON_CHARACTERS = 500


class Lesson(TypedDict):
    """One that a person wrote has no run."""

    lesson_id: str
    variant: str
    lesson: str
    learnt_at: datetime
    edited_at: datetime | None
    run_id: str | None
    round: int | None
    approved_at: datetime | None


class LessonCount(NamedTuple):
    approved: int = 0
    waiting: int = 0


class _VariantCount(TypedDict):
    variant: str
    approved: int
    waiting: int


def lesson_rows(run: Run, reviewed: Round) -> Rows:
    """A round's lesson, for a person to approve.

    An eval's would leak its cases into the next eval, and live traffic's are customers' words, too
    many to read. Those stay with their run alone.
    """
    lesson = reviewed.details.get("lesson")
    if not lesson or run.eval_id or run.experiment or run.source in ("eval", "live"):
        return {}
    row = {
        "lesson_id": fingerprint([run.variant.name, lesson.casefold().rstrip(".")]),
        "variant": run.variant.name,
        "lesson": lesson,
        "learnt_at": now(),
        "run_id": run.run_id,
        "round": reviewed.round,
    }
    return {"lessons": [row]}


def list_lessons(project: Project, variant: str, limit: int, offset: int = 0) -> list[Lesson]:
    """Those that wait for approval, then the rest. Each are newest first."""
    with read(project) as db:
        return db.select(
            Lesson,
            "SELECT * FROM lessons WHERE variant = ? "
            "ORDER BY approved_at IS NOT NULL, learnt_at DESC, lesson_id LIMIT ? OFFSET ?",
            [variant, limit, offset],
        )


def lessons_to_carry(project: Project, variant: str, limit: int) -> list[str]:
    """The newest approved lessons, in the order that they were learnt."""
    if not limit:
        return []
    with read(project) as db:
        return db.column(
            "SELECT lesson FROM lessons WHERE variant = ? AND approved_at IS NOT NULL "
            "ORDER BY learnt_at DESC, lesson_id LIMIT ?",
            [variant, limit],
        )[::-1]


def lesson_counts(project: Project) -> dict[str, LessonCount]:
    with read(project) as db:
        rows = db.select(
            _VariantCount,
            "SELECT variant, count(approved_at) AS approved, count(*) - approved AS waiting "
            "FROM lessons GROUP BY variant ORDER BY variant",
        )
    return {row["variant"]: narrowed(LessonCount, row) for row in rows}


def add_lesson(project: Project, variant: str, text: str) -> None:
    row = {"lesson_id": new_id(), "variant": variant, "lesson": _checked(text)}
    with transaction(project) as db:
        db.insert("lessons", [row | {"learnt_at": now(), "approved_at": now()}])


def approve_lesson(project: Project, lesson_id: str, text: str) -> None:
    """`text` is what the person read, so that nothing else can be approved in its place."""
    with transaction(project) as db:
        if not db.value(
            "UPDATE store.lessons SET approved_at = ? WHERE lesson_id = ? AND lesson = ?",
            [now(), lesson_id, text],
        ):
            raise RedraftError("That lesson has just been changed or deleted.")


def edit_lesson(project: Project, lesson_id: str, text: str, seen: str | None = None) -> None:
    with transaction(project) as db:
        row = db.first(Lesson, "SELECT * FROM lessons WHERE lesson_id = ?", [lesson_id])
        if row is None:
            raise RedraftError("That lesson has been deleted.")
        if seen not in (None, row["lesson"]):
            raise RedraftError("Someone has just changed that lesson, so yours was not saved.")
        edited = row | {"lesson": _checked(text), "edited_at": now(), "approved_at": now()}
        # Not an UPDATE, because `insert` is what keeps keys out of the history.
        delete_lesson(project, lesson_id)
        db.insert("lessons", [edited])


def delete_lesson(project: Project, lesson_id: str) -> None:
    with transaction(project) as db:
        db.execute("DELETE FROM store.lessons WHERE lesson_id = ?", [lesson_id])


def delete_lessons(project: Project, variant: str) -> None:
    with transaction(project) as db:
        db.execute("DELETE FROM store.lessons WHERE variant = ?", [variant])


def _checked(text: str) -> str:
    lesson = " ".join(text.split())
    if not 0 < len(lesson) <= MAX_LESSON_CHARACTERS:
        raise RedraftError(f"A lesson needs from 1 to {MAX_LESSON_CHARACTERS} characters.")
    return lesson
