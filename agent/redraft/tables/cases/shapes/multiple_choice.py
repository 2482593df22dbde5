"""Multiple-choice sheets: the options join the question, and the answer becomes a letter.

An answer of 2 may be the third option, the second, or the option "2". It is read only in a way that
fits the whole column.
"""

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from string import ascii_uppercase

from redraft.core.errors import RedraftError
from redraft.tables.cases.shapes.answers import any_of
from redraft.tables.cases.shapes.options import (
    MARKED_COLUMNS,
    Options,
    option_columns,
    read_options,
)
from redraft.tables.errors import TableError, listed, quoted
from redraft.tables.grid.header import column_key
from redraft.tables.grid.table import Row, Table

_DECORATED = re.compile(r"(?:(?:option|choice)[ _]?)?\(?([a-z]|\d{1,2})(?:\.0|[.):])?")
_NOT_OPTIONS = "If these are not options to choose from, add --choices-column none."
_READINGS = {
    "text": "an option's own text",
    "label": "an option's label",
    "letter": "an option's letter",
    "zero": "a position counted from 0",
    "one": "a position counted from 1",
}


class MultipleChoice:
    """`columns` hold the options, and `answers` is the column that says which is right."""

    def __init__(self, table: Table, columns: list[str], answers: str | None) -> None:
        self._table, self.columns, self.answers = table, columns, answers

    def ask(self, row: Row, question: str) -> dict[str, str]:
        """A case's question and expected answer. Nothing for a row that has no options."""
        options = self._options(row)
        if not options.texts:
            return {}
        asked = {"input": options.after(question)}
        if self.answers and row[self.answers]:
            return asked | {"expected": ascii_uppercase[self._position(row, options)]}
        right = any_of([ascii_uppercase[at] for at in options.marked])
        return asked | {"expected": right} if right else asked

    @cached_property
    def _reading(self) -> str | None:
        """The one reading of the answers that fits every row, if there is one."""
        fits, differ = set(_READINGS), set[frozenset[str]]()
        for _, found in self._answered():
            fits &= found.keys()
            differ |= {frozenset((a, b)) for a in fits for b in fits if found[a] != found[b]}
        # The sheet's own labels, or Hugging Face's column names, say where counting starts.
        if "label" in fits:
            fits -= {"zero", "one", "letter"}
        elif "zero" in fits and self._counts_from_zero():
            fits -= {"one"}
        return min(fits) if fits and not any(pair <= fits for pair in differ) else None

    def is_likely(self) -> bool:
        """Whether columns with an everyday name, such as `options` or `a` and `b`, are options."""
        try:
            found = [readings for _, readings in islice(self._answered(), 200)]
        except TableError:
            return self._answers_are_letters()
        if len(self.columns) == 2 and len(self.columns[0]) == 1:
            return bool(found) and all("letter" in each for each in found)
        return 2 * sum(map(bool, found)) > len(found) or not (self.answers or self._is_bare())

    def _is_bare(self) -> bool:
        return len(self.columns[0]) == 1 or column_key(self.columns[0]).startswith("answer")

    def _answers_are_letters(self) -> bool:
        cells = {row[self.answers] for row in self._table} - {""} if self.answers else set()
        return bool(cells) and all(re.fullmatch(r"\(?[A-Za-z][.)]?", cell) for cell in cells)

    def _counts_from_zero(self) -> bool:
        names = [column_key(name) for name in (*self.columns, self.answers or "")]
        return names in (["choices", "answer"], ["endings", "label"], ["options", "answerindex"])

    def _answered(self) -> Iterator[tuple[Row, dict[str, int]]]:
        for row in self._table:
            options = self._options(row)
            if options.texts and self.answers and row[self.answers]:
                yield row, _readings(row[self.answers], options)

    def _options(self, row: Row) -> Options:
        try:
            return read_options(row, self.columns)
        except RedraftError as error:
            place = self._table.where(row, self.columns[0] if len(self.columns) == 1 else None)
            raise TableError(f"{place}: {error} {_NOT_OPTIONS}") from None

    def _position(self, row: Row, options: Options) -> int:
        answer = row[self.answers or ""]
        found = _readings(answer, options)
        if self._reading:
            return found[self._reading]
        place = f"{self._table.where(row, self.answers)}: {quoted(answer)}"
        if not found:
            raise TableError(
                f"{place} is not one of the options, {listed(options.texts)}. Write the right "
                f"one's letter. {_NOT_OPTIONS}"
            )
        if len(set(found.values())) > 1:
            ways = (f"{quoted(options.texts[at])} as {_READINGS[way]}" for way, at in found.items())
            raise TableError(
                f"{place} could mean {', or '.join(ways)}, and the other rows don't settle it. "
                "Write the answers as letters in brackets: (A), (B) and so on."
            )
        return next(iter(found.values()))


def find_options(table: Table, free: list[str], answers: str | None) -> MultipleChoice | None:
    """The options among the `free` columns, or those that the user has chosen."""
    if "choices" in table.chosen:
        chosen = table.chosen["choices"] or ""
        names = [chosen] if table.matching(chosen) else chosen.split(",")
        columns = [column for name in names if (column := table.picked(name.strip()))]
    else:
        columns = option_columns(free)
    key = column_key(columns[0]) if columns else ""
    if not columns or (answers and key in MARKED_COLUMNS):
        return None
    found = MultipleChoice(table, columns, answers)
    sure = "choices" in table.chosen or "choice" in key or key in MARKED_COLUMNS
    return found if sure or found.is_likely() else None


def _readings(answer: str, options: Options) -> dict[str, int]:
    """The position that each way of reading an answer gives, where it gives one."""
    text = " ".join(answer.split())
    found = {}
    folded = [each.casefold() for each in options.texts]
    if text in options.texts:
        found["text"] = options.texts.index(text)
    elif folded.count(text.casefold()) == 1:
        found["text"] = folded.index(text.casefold())
    lettered = [
        f"{at}{end} {each}"
        for end in ".)"
        for at, each in zip(ascii_uppercase, options.texts, strict=False)
    ]
    if text.removeprefix("(") in lettered:
        found["letter"] = lettered.index(text.removeprefix("(")) % len(options.texts)
    if match := _DECORATED.fullmatch(text.casefold()):
        name = match[1]
        if name in options.labels:
            found["label"] = options.labels.index(name)
        if name.isdigit():
            found |= {"zero": int(name), "one": int(name) - 1}
        else:
            found["letter"] = ord(name) - ord("a")
    return {way: at for way, at in found.items() if 0 <= at < len(options.texts)}
