"""People's labels and A-or-B choices: giving, undoing and listing them."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import Literal, NamedTuple, TypedDict

from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.core.records import new_id, now
from redraft.runs.queries.records import require_runs
from redraft.runs.queries.selection import one_of
from redraft.scorers.judges.rubric import Judge
from redraft.store.connection import read, transaction
from redraft.store.paging import pages
from redraft.store.writer import append

Queue = Literal[
    "random", "drafts", "judge_vs_check", "judge_vs_thumbs", "broken", "second_opinion", "skipped",
    "import",
]  # fmt: skip

SCALE = range(1, 6)
LONGEST_NAME = 100
_ALL_LABELS = (
    "SELECT * FROM labels SEMI JOIN store.run_starts USING (run_id) ORDER BY judge, given_at"
)
_FEW_RUNS = 50


class Answer(NamedTuple):
    run_id: str
    round: int


class Said(TypedDict):
    """What a person said of an answer. With no `value`, they skipped it."""

    run_id: str
    round: int
    judge: str
    labeller: str
    queue: str
    given_at: datetime
    rubric_edit: int | None
    value: int | None
    passed: bool | None
    comment: str


class LabelEvent(Said):
    label_id: str


class LabelEdit(LabelEvent):
    undone_at: datetime | None


class AnswerText(TypedDict):
    run_id: str
    round: int
    question: str
    answer: str
    delivered: bool | None


def tidy_name(typed: str) -> str:
    name = " ".join(typed.split())
    if not 0 < len(name) <= LONGEST_NAME:
        raise RedraftError(f"A labeller needs a name, of at most {LONGEST_NAME} characters.")
    return name


def labeller_name(project: Project, typed: str) -> str:
    """The name as it is stored. "ana" is the Ana who has labelled before, not a second opinion."""
    name = tidy_name(typed)
    return next(
        (each for each in list_labellers(project) if each.casefold() == name.casefold()), name
    )


def list_labellers(project: Project) -> list[str]:
    with read(project) as db:
        return db.column(
            "SELECT labeller FROM store.label_events "
            "UNION SELECT chooser FROM store.preferences WHERE by_person ORDER BY 1"
        )


def label_row(
    answer: Answer, judge: Judge, labeller: str, queue: str, value: int | None, comment: str = ""
) -> LabelEvent:
    """A value of None is a skip."""
    if value is not None and value not in SCALE:
        raise RedraftError(f"A label is a whole number from 1 to 5, not {value}.")
    return {
        "run_id": answer.run_id,
        "round": answer.round,
        "label_id": new_id(),
        "given_at": now(),
        "judge": judge.name,
        "rubric_edit": judge.edit,
        "labeller": labeller,
        "queue": queue,
        "value": value,
        "passed": None if value is None else value >= judge.pass_mark,
        "comment": comment.strip(),
    }


def save_labels(project: Project, rows: Iterable[LabelEvent]) -> None:
    rows = list(rows)
    with transaction(project) as db:
        require_runs(project, (row["run_id"] for row in rows))
        db.insert("label_events", rows)


def give_label(
    project: Project,
    answers: Iterable[Answer],
    judge: Judge,
    labeller: str,
    queue: str,
    value: int | None,
    comment: str = "",
) -> list[LabelEvent]:
    """One label for answers that read the same. Returns what `undo_label` takes."""
    rows = [label_row(each, judge, labeller, queue, value, comment) for each in answers]
    save_labels(project, rows)
    return rows


def undo_label(project: Project, given: Iterable[LabelEvent]) -> None:
    """Take back a label or a skip. It stays in the history, and any earlier label stands again."""
    kept = ("run_id", "round", "judge", "labeller", "queue")
    undoings = [
        {name: value for name, value in row.items() if name in kept}
        | {"label_id": new_id(), "given_at": now(), "undoes": row["label_id"]}
        for row in given
    ]
    append(project, {"label_events": undoings})


def undo_choice(project: Project, preference_id: str) -> None:
    with transaction(project) as db:
        query = "DELETE FROM store.preferences WHERE preference_id = ? AND by_person"
        db.execute(query, [preference_id])


def labels_by(project: Project, labeller: str, judge: str) -> list[Said]:
    """One person's standing labels, newest first."""
    with read(project) as db:
        query = "SELECT * FROM labels WHERE labeller = ? AND judge = ? ORDER BY given_at DESC"
        return db.select(Said, query, [labeller, judge])


def label_edits(project: Project, answer: Answer, judge: str, labeller: str) -> list[LabelEdit]:
    """All that one person has said of an answer, oldest first."""
    with read(project) as db:
        return db.select(
            LabelEdit,
            "SELECT * FROM label_history "
            "WHERE run_id = ? AND round = ? AND judge = ? AND labeller = ? ORDER BY given_at",
            [*answer, judge, labeller],
        )


def all_labels(project: Project) -> list[Said]:
    with read(project) as db:
        return db.select(Said, _ALL_LABELS)


def count_labels(project: Project) -> dict[str, int]:
    """How many labels each judge has, the most lately labelled first."""
    with read(project) as db:
        query = "SELECT judge, count(*) FROM labels GROUP BY judge ORDER BY max(given_at) DESC"
        return db.mapping(query)


def label_pages(project: Project) -> Iterator[list[Said]]:
    """`all_labels`, a few at a time."""
    return pages(project, Said, _ALL_LABELS, size=_FEW_RUNS)


def whole_label_history(project: Project) -> Iterator[LabelEdit]:
    for page in pages(project, LabelEdit, "SELECT * FROM label_history ORDER BY given_at"):
        yield from page


def answer_texts(
    project: Project, run_ids: Sequence[str], *, longest: int = 2**30
) -> dict[Answer, AnswerText]:
    """The question and text of each whole answer of these runs, and whether it was delivered."""
    among, ids = one_of("run_id", run_ids)
    with read(project) as db:
        rows = db.select(
            AnswerText,
            f"""
            SELECT run_id, round, left(question, $longest) AS question,
                left(answer, $longest) AS answer, round = delivered_round AS delivered
            FROM (SELECT * FROM store.rounds WHERE {among} AND kind <> 'thought')
            JOIN (SELECT * FROM store.run_facts WHERE {among}) USING (run_id)
            """,
            ids | {"longest": longest},
        )
    return {Answer(row["run_id"], row["round"]): row for row in rows}
