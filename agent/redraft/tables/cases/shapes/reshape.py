"""The shapes of benchmarks and of other tools' exports, turned into a plain sheet of cases."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice

from redraft.core.errors import RedraftError
from redraft.tables.cases.fields import FIELD_NAMES, candidates
from redraft.tables.cases.shapes.answers import any_of, read_answer
from redraft.tables.cases.shapes.multiple_choice import find_options
from redraft.tables.cases.shapes.nested import is_texts, structure
from redraft.tables.cases.shapes.unpacking import is_packed, unpack, user_turns
from redraft.tables.errors import MAX_CASES, MAX_COLUMNS, TableError, check_size, quoted, too_wide
from redraft.tables.formats.chats import CHAT_COLUMNS
from redraft.tables.formats.json_rows import VERBATIM
from redraft.tables.grid.header import column_key
from redraft.tables.grid.table import Row, Table

Cells = dict[str, str]

_RIGHT_OPTION = (
    "answer index", "answer idx", "correct index", "correct option", "correct choice",
    "correct letter", "correct", "label", "gold",
)  # fmt: skip
_BAD_OUTPUT = re.compile(
    r"(bad|wrong|failed|failing|faulty|buggy|broken)(model|bot|agent)?(output|answer|response|reply)"
)
_OUTPUT = re.compile(
    r"(actual|observed|model|bot|agent)?(output|answer|response|reply)|actual(result)?|observed|got"
)
_DESCRIPTION = re.compile(
    r"((it|(the )?(model|assistant|agent|bot|answer|reply|response)) )?(should|must)(n['’]t)? "
    r"(?!be \S+$)",
    re.IGNORECASE,
)


def reshape(table: Table) -> Table:
    """A table whose cells are plain. Its `chosen` gains the columns that only the shape reveals."""
    table = _with_questions_unpacked(table)
    for step in (_with_instruction, _with_plain_answers, _with_behaviours, _with_plain_contexts):
        table = step(table)
    return _with_right_options(_with_first_column_asked(_with_names_as_ids(table)))


def shapes_a_sheet(column: str) -> bool:
    """Whether a column of this name can change how the others are read."""
    key = column_key(column)
    named = key in ("instruction", *CHAT_COLUMNS)
    return named or bool(_BAD_OUTPUT.fullmatch(key) or _OUTPUT.fullmatch(key))


def _column(table: Table, field: str) -> str | None:
    """A field's column, where there is no doubt. `map_columns` reports the rest."""
    if field in table.chosen:
        return table.picked(table.chosen[field])
    taken = table.matching(*filter(None, table.chosen.values()))
    found = [column for column in candidates(table, field) if column not in taken]
    return found[0] if len(found) == 1 else None


def _changed(table: Table, column: str, change: Callable[[Cells], Cells]) -> Table:
    def read_rows() -> Iterator[Row]:
        for row in table:
            try:
                yield Row(row.number, change(row.cells))
            except RedraftError as error:
                raise TableError(f"{table.where(row, column)}: {error}") from None

    return replace(table, read_rows=read_rows)


def _with_columns(table: Table, columns: list[str], *notes: str) -> Table:
    def read_rows() -> Iterator[Row]:
        return (Row(row.number, {c: row.cells.get(c, "") for c in columns}) for row in table)

    return replace(table, columns=columns, read_rows=read_rows, notes=[*table.notes, *notes])


def _choosing(table: Table, field: str, column: str) -> Table:
    return replace(table, chosen={**table.chosen, field: column})


def _with_questions_unpacked(table: Table) -> Table:
    chosen = table.chosen.get("input")
    try:
        column = _column(table, "input")
        chosen = chosen and column
    except TableError:  # The chosen name may be a field inside the input.
        column = next(iter(candidates(table, "input")), None)
    if not column and "input" not in table.chosen and not candidates(table, "input"):
        column = next(iter(table.matching(*CHAT_COLUMNS)), None)
    # This pass also finds a sheet that is past the limits, before any case is built.
    packed = sum(is_packed(row.cells[column]) for row in table if column)
    if not column or not packed or column_key(column) == column_key(VERBATIM):
        return table
    question = "input" if column_key(column) in CHAT_COLUMNS else column
    has_objects = unanswered = False

    def change(cells: Cells) -> Cells:
        nonlocal has_objects, unanswered
        own = {question if name == column else name: text for name, text in cells.items()}
        if not is_packed(cells[column]):
            return own
        value = structure(cells[column])
        has_objects |= isinstance(value, dict)
        if question != column and (asked := user_turns(value)):
            unanswered |= len(asked) > 1
            own |= _last_reference(own, len(asked))
            value = [{"role": "user", "content": each} for each in asked]
        return unpack(own, question, value, chosen=question if chosen == column else chosen)

    unpacked = _changed(table, column, change)
    filled: dict[str, bool] = {}
    for count, row in enumerate(unpacked, 1):
        filled |= {name: filled.get(name) or bool(row[name]) for name in row.cells}
        if len(filled) > MAX_COLUMNS:
            raise too_wide(table.name)
        check_size(table.name, count, len(filled), MAX_CASES)
    notes = []
    if unanswered:
        notes.append(
            f"{quoted(column)} has the user's messages with no replies between them. They are "
            "sent together, and only the answer to the last is scored."
        )
    if has_objects and not filled[question]:
        del filled[question]
        notes.append(
            f"The fields of {quoted(column)} are variables. To make one the question, name it with "
            f"--input-column; to send the JSON as it stands, give --input-column {column}."
        )
    result = replace(_with_columns(unpacked, list(filled), *notes), has_objects=has_objects)
    return _choosing(result, "input", question) if chosen == column else result


def _last_reference(cells: Cells, turns: int) -> Cells:
    """MT-Bench gives a reference for each turn, which must not pass for several right answers."""
    names = [name for name in cells if column_key(name) in ("reference", "references")]
    lists = {name: structure(cells[name]) for name in names}
    return {
        name: texts[-1] if len(texts) == turns else ""
        for name, texts in lists.items()
        if is_texts(texts)
    }


def _with_instruction(table: Table) -> Table:
    """Alpaca's `instruction` is the task, and its `input`, which may be blank, the material."""
    task = table.find("instruction")
    if not task or task in map(table.picked, table.chosen.values()):
        return table
    question = _column(table, "input")
    if "input" in table.chosen or (not question and candidates(table, "input")):
        return table
    answer = table.find("output", "response")
    if answer and "expected" not in table.chosen and not candidates(table, "expected"):
        table = _choosing(table, "expected", answer)

    def change(cells: Cells) -> Cells:
        parts = cells[task], cells[question] if question else ""
        return cells | {question or "input": "\n\n".join(part for part in parts if part.strip())}

    joined = _changed(table, task, change)
    if not question:
        return _with_columns(joined, ["input", *table.columns])
    note = f"Each question is its {quoted(task)}, followed by its {quoted(question)}."
    return _with_columns(joined, [column for column in table.columns if column != task], note)


def _with_plain_answers(table: Table) -> Table:
    column = _column(table, "expected")
    if not column:
        return table
    how = {"wrapped": table.has_objects, "chosen": "expected" in table.chosen}
    # TruthfulQA's own sheet puts semicolons between its answers.
    separated = len(table.matching("correct answers", "incorrect answers")) == 2
    separated &= column_key(column) == "correctanswers"

    def change(cells: Cells) -> Cells:
        cell = cells[column]
        if separated and structure(cell) is None:
            return cells | {column: any_of([each.strip() for each in cell.split(";")])}
        return cells | {column: read_answer(column, cell, from_json=table.unit != "row", **how)}

    return _changed(table, column, change)


def _with_behaviours(table: Table) -> Table:
    """In a log of faults, "expected" says what should have happened, and is no text to match."""
    column = _column(table, "expected")
    settled = table.chosen.keys() & {"expected", "expected_behaviour"}
    if not column or column_key(column) not in ("expected", "expectedresult") or settled:
        return table
    keys = list(map(column_key, table.columns))
    is_log = any(map(_BAD_OUTPUT.fullmatch, keys))
    if candidates(table, "expected_behaviour") or not (is_log or any(map(_OUTPUT.fullmatch, keys))):
        return table

    def is_behaviour(cell: str) -> bool:
        prose = is_log and len(re.findall(r"[^\W\d]{2,}", cell)) > 2 and structure(cell) is None
        return prose or bool(_DESCRIPTION.match(cell.strip()))

    def change(cells: Cells) -> Cells:
        moved = {column: "", "expected behaviour": cells[column]}
        return cells | moved if is_behaviour(cells[column]) else cells

    if not any(is_behaviour(row[column]) for row in table):
        return table
    note = (
        f"This is a log of faults, so a sentence under {quoted(column)} is the expected behaviour, "
        f"for a judge. To match it as an answer, give --expected-column {column}."
    )
    columns = [*table.columns, "expected behaviour"]
    return _with_columns(_changed(table, column, change), columns, note)


def _with_plain_contexts(table: Table) -> Table:
    """Exports have every kind of context as a column, and fill in one, as a list of passages."""
    rivals = [column for names in FIELD_NAMES["context"] for column in table.matching(*names)]
    if len(rivals) > 1 and "context" not in table.chosen:
        used = (c for c in rivals if any(row[c] not in ("", "[]") for row in islice(table, 1000)))
        if (first := next(used, rivals[0])) != rivals[0]:
            table = _choosing(table, "context", first)
    column = _column(table, "context")
    if not column or column_key(column) == "context":
        return table

    def change(cells: Cells) -> Cells:
        passages = structure(cells[column])
        return cells | {column: "\n\n".join(passages)} if is_texts(passages) else cells

    return _changed(table, column, change)


def _with_right_options(table: Table) -> Table:
    """Beside options, a column such as `label` says which one is right."""
    if "expected" in table.chosen or candidates(table, "expected") or not _column(table, "input"):
        return table
    free = [c for c in table.columns if c not in map(table.picked, table.chosen.values())]
    answers = next((c for name in _RIGHT_OPTION for c in table.matching(name) if c in free), None)
    if answers and find_options(table, free, answers):
        return _choosing(table, "expected", answers)
    return table


def _with_first_column_asked(table: Table) -> Table:
    """With no header, the first column holds the questions if no other one could."""
    if table.columns[:1] != ["Column 1"] or "input" in table.chosen:
        return table
    words = [[len(cell.split()) for cell in row.cells.values()] for row in islice(table, 200)]
    alone = len(table.columns) == 1 or all(first > 3 >= max(rest) for first, *rest in words)
    free = "Column 1" not in map(table.picked, table.chosen.values())
    return _choosing(table, "input", "Column 1") if alone and free else table


def _with_names_as_ids(table: Table) -> Table:
    """A `name` that repeats, or is missing, is somebody's name and not the case's."""
    found = table.matching("name")
    if len(found) != 1 or "id" in table.chosen or candidates(table, "id"):
        return table
    names = [row[found[0]] for row in table]
    free = found[0] not in map(table.picked, table.chosen.values())
    unique = all(names) and len(set(names)) == len(names)
    return _choosing(table, "id", found[0]) if free and unique else table
