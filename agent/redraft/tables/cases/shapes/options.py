"""A multiple-choice question's options, from a column for each or from one cell that lists them."""

import re
from dataclasses import dataclass, replace
from itertools import takewhile
from string import ascii_uppercase
from typing import Any

from redraft.core.records import fingerprint
from redraft.tables.cases.shapes.nested import structure
from redraft.tables.errors import TableError
from redraft.tables.formats.json_rows import cell_text
from redraft.tables.grid.header import column_key
from redraft.tables.grid.table import Row

MARKED_COLUMNS = ("mc1targets", "targetscores")
"""These say which options are right, and so need no column of answers."""
LIST_COLUMNS = ("choices", "answerchoices", "answeroptions", "options", "endings", *MARKED_COLUMNS)

_OPTION_COLUMN = re.compile(r"(choices?|options?|opt|answer|ending|)([a-z]|\d{1,2})")
_LABEL = re.compile(r"\(?([A-Za-z])(?:\)\s*|[.:]\s+)")
_INLINE = re.compile(r"[,;]?\s+(?=\(?[A-Za-z][.):]\s)")


@dataclass(frozen=True)
class Options:
    """`labels` are the sheet's own names for `texts`; `marked` are those it calls right."""

    texts: list[str]
    labels: list[str]
    marked: tuple[int, ...] = ()

    def after(self, question: str) -> str:
        """The question with a lettered line for each option, unless it has those already."""
        pairs = list(zip(ascii_uppercase, self.texts, strict=False))
        if all(re.search(rf"\b{at}[.):]\s*{re.escape(text)}", question) for at, text in pairs):
            return question
        return "\n".join([question.rstrip(), *(f"{at}. {text}" for at, text in pairs)])


def option_columns(columns: list[str]) -> list[str]:
    """A column that lists options, or a run of columns such as choice0, choice1 or A, B, C."""
    keys = {column_key(column): column for column in columns}
    if listing := next((keys[key] for key in LIST_COLUMNS if key in keys), None):
        return [listing]
    runs: dict[str, dict[str, str]] = {}
    for key, column in keys.items():
        if match := _OPTION_COLUMN.fullmatch(key):
            runs.setdefault(match[1], {})[match[2]] = column
    for run in runs.values():
        for labels in (ascii_uppercase.lower(), map(str, range(26)), map(str, range(1, 27))):
            found = list(takewhile(run.__contains__, labels))
            if len(found) > 1:
                return [run[label] for label in found]
    return []


def could_hold_options(column: str) -> bool:
    key = column_key(column)
    return key in LIST_COLUMNS or bool(_OPTION_COLUMN.fullmatch(key))


def read_options(row: Row, columns: list[str]) -> Options:
    """No texts where the row has none."""
    if len(columns) > 1:
        matches = [_OPTION_COLUMN.fullmatch(column_key(column)) for column in columns]
        texts = [row[column] for column in columns]
        while texts and not texts[-1]:
            texts.pop()
        options = Options(texts, [match[2] for match in matches if match] if all(matches) else [])
    elif cell := row[columns[0]]:
        options = _listed(value if (value := structure(cell)) is not None else _split(cell))
    else:
        return Options([], [])
    texts = [" ".join(text.split()) for text in options.texts]
    if len(texts) == 1 or len(texts) > len(ascii_uppercase) or not all(texts):
        raise TableError("A question needs from 2 to 26 options, with none of them blank.")
    options = replace(options, texts=texts, labels=options.labels[: len(texts)])
    return _shuffled(options) if column_key(columns[0]) == "mc1targets" else options


def _split(cell: str) -> list[str]:
    """Commas are not taken to separate options, since options hold them too."""
    if not cell.startswith(("[", "{")):
        labelled = _INLINE.split(cell) if _LABEL.match(cell) else []
        for parts in (cell.splitlines(), cell.split("|"), labelled, cell.split(";")):
            if len(parts := [part.strip() for part in parts if part.strip()]) > 1:
                return parts
    raise TableError('Write the options one on each line, or as a list: ["Wood", "Iron"].')


def _listed(value: Any) -> Options:
    labels: list[Any] = []
    marks: list[Any] = []
    match value:
        case {"text": list(texts), "label": list(labels)} if len(texts) == len(labels):
            pass
        case {"choices": list(texts), "labels": list(marks)} if len(texts) == len(marks):
            pass
        case dict() if all(re.fullmatch(r"[A-Za-z]|\d\d?", key) for key in value) and any(
            isinstance(each, str) for each in value.values()
        ):
            labels, texts = list(value), list(value.values())
        case dict() if all(each in (0, 1) for each in value.values()):
            texts, marks = list(value), list(value.values())
        case list() if all(isinstance(e, dict) and e.keys() >= {"text", "label"} for e in value):
            labels, texts = [each["label"] for each in value], [each["text"] for each in value]
        case _:
            texts = value
    if not isinstance(texts, list) or any(isinstance(each, list | dict) for each in texts):
        raise TableError('Write the options as a list of texts, such as ["Wood", "Iron"].')
    texts = [cell_text(each, "It").strip() for each in texts]
    found = [match for text in texts if (match := _LABEL.match(text))]
    lettered = [match[1].upper() for match in found] == list(ascii_uppercase[: len(texts)])
    if lettered and all(match.end() < len(match.string) for match in found):
        texts = [match.string[match.end() :] for match in found]
    marked = tuple(at for at, mark in enumerate(marks) if mark == 1)
    return Options(texts, [str(label).casefold() for label in labels], marked)


def _shuffled(options: Options) -> Options:
    """TruthfulQA puts the right option first, where a model that favours A would always find it."""
    order = sorted(range(len(options.texts)), key=lambda at: fingerprint([options.texts, at]))
    return Options([options.texts[at] for at in order], [], tuple(map(order.index, options.marked)))
