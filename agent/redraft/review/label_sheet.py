"""Labels as a spreadsheet. An export names no variant and no score, so it is as blind as Review."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from redraft import store
from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.library.queries.judges import list_judges
from redraft.review.items import QUEUES
from redraft.review.queries import labels as stored
from redraft.review.queries.labels import SCALE, Answer, AnswerText, LabelEvent, Said
from redraft.tables import Table, TableError, write_csv, write_xlsx
from redraft.tables.errors import listed, quoted

COLUMNS = [
    "run_id", "round", "judge", "labeller", "label", "comment", "queue", "given_at",
    "question", "answer",
]  # fmt: skip
HISTORY_COLUMNS = [*COLUMNS[:8], "undone_at"]
HINTS = [*COLUMNS, "human", "value"]


@dataclass(frozen=True)
class LabelImport:
    """What a sheet would change. Nothing is stored until `rows` go to `save_labels`."""

    rows: list[LabelEvent]
    changed: int
    unchanged: int
    blank: int

    @property
    def new(self) -> int:
        return len(self.rows) - self.changed


def write_labels_csv(project: Project, path: Path) -> None:
    write_csv(path, COLUMNS, _current_rows(project))


def write_labels_xlsx(project: Project, path: Path) -> None:
    write_xlsx(path, {"Labels": (COLUMNS, _current_rows(project))})


def write_edit_history(project: Project, path: Path) -> None:
    """Every label and skip, including those since changed or undone."""
    write_csv(path, HISTORY_COLUMNS, map(_cells, stored.whole_label_history(project)))


def read_labels(project: Project, table: Table, judge: str, labeller: str) -> LabelImport:
    """Check a whole sheet. `judge` and `labeller` stand in for missing or blank cells.

    Nothing shows how a sheet's rows were chosen, so a new label never counts as randomly drawn.
    """
    if table.find("undone_at"):
        raise TableError(f"{table.name} is an edit history. Import the sheet of labels instead.")
    id_column, label_column = table.require("run_id"), table.require("label", "human", "value")
    columns = {
        name: table.find(name) for name in ("round", "judge", "labeller", "comment", "queue")
    }
    with store.read(project):
        judges = {each.name: each for each in list_judges(project)}
        answers = stored.answer_texts(project, [row[id_column] for row in table], longest=0)
        standing = {
            (Answer(row["run_id"], row["round"]), row["judge"], row["labeller"]): row
            for row in stored.all_labels(project)
        }
        people = {name.casefold(): name for name in stored.list_labellers(project)}
    delivered = {each.run_id: each.round for each, row in answers.items() if row["delivered"]}
    rounds = table.numbers(columns["round"]) if columns["round"] else None

    rows, changed, unchanged, blank = [], 0, 0, 0
    seen: dict[tuple[Answer, str, str], int] = {}
    for at, (row, value) in enumerate(zip(table, table.numbers(label_column), strict=True)):
        if value is None:
            blank += 1
            continue
        cells = {name: row[column] if column else "" for name, column in columns.items()}
        try:
            if value not in SCALE or not row[label_column][0].isdigit() or "%" in row[label_column]:
                raise RedraftError(f"a label is 1, 2, 3, 4 or 5, not {quoted(row[label_column])}.")
            answer = _find_answer(
                row[id_column], rounds[at] if rounds else None, answers, delivered
            )
            if (name := cells["judge"] or judge) not in judges:
                raise RedraftError(
                    f"no judge is called {quoted(name)}. Use {listed(list(judges))}."
                )
            person = stored.tidy_name(cells["labeller"] or labeller)
            key = answer, name, people.setdefault(person.casefold(), person)
            if seen.setdefault(key, row.number) != row.number:
                raise RedraftError(f"{person} already labels this answer in row {seen[key]}.")
        except RedraftError as error:
            raise TableError(f"{table.where(row)}: {error}") from None

        old = standing.get(key)
        comment = cells["comment"] if columns["comment"] or not old else old["comment"]
        if old and (old["value"], old["comment"].split()) == (value, comment.split()):
            unchanged += 1
            continue
        changed += old is not None
        # A likely mistake stays one, so that a trip through a sheet can't make it count for more.
        named = cells["queue"] in QUEUES and cells["queue"] != "random"
        queue = cells["queue"] if named and not old else "import"
        rows.append(stored.label_row(answer, judges[name], key[2], queue, int(value), comment))
    return LabelImport(rows, changed, unchanged, blank)


def _find_answer(
    run_id: str, number: float | None, answers: dict[Answer, AnswerText], delivered: dict[str, int]
) -> Answer:
    if run_id not in delivered:
        raise RedraftError(f"there is no answered run with the id {quoted(run_id)}.")
    if number is None:
        return Answer(run_id, delivered[run_id])
    if number % 1 or Answer(run_id, int(number)) not in answers:
        raise RedraftError(f"that run has no whole answer in round {number:g}.")
    return Answer(run_id, int(number))


def _current_rows(project: Project) -> Iterator[dict[str, Any]]:
    for labels in stored.label_pages(project):
        texts = stored.answer_texts(project, [row["run_id"] for row in labels])
        for row in labels:
            yield {**_cells(row), **texts.get(Answer(row["run_id"], row["round"]), {})}


def _cells(row: Said) -> dict[str, Any]:
    times = {
        name: f"{value:%Y-%m-%d %H:%M:%S} UTC"
        for name, value in row.items()
        if isinstance(value, datetime)
    }
    return {**row, **times, "label": row["value"]}
