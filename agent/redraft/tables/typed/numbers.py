"""Whether a column of text holds numbers, and how they are written.

A million cells have only a few shapes, such as 1,111.11, so it is the shapes that are read.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple, Self

from redraft.tables.errors import TableError, quoted
from redraft.tables.grid.numbers import Reading, read_number

_CODE = re.compile(r"'?0\d|\+[\d ]{10}|\d{19}")
_MOST_EXACT_PLACES, _MOST_EXACT_DIGITS = 6, 18


class Example(NamedTuple):
    row: int
    text: str


class StaysText(Exception):
    """Its message says why, or is empty where a column is plainly text."""


def reading_of(text: str) -> Reading | None:
    try:
        return read_number(text) if re.search("[0-9]", text) else None
    except TableError:
        return None


@dataclass(frozen=True)
class Numbers:
    """A column in which every cell is a number. All is by shape."""

    examples: Mapping[str, Example]
    readings: Mapping[str, Reading]
    unit: str

    @classmethod
    def of(cls, examples: Mapping[str, Example]) -> Self:
        if any(map(_CODE.match, examples)):
            raise StaysText("")
        readings = {}
        for shape, (row, text) in examples.items():
            if (reading := reading_of(shape)) is None:
                raise StaysText(f"row {row:,} has {quoted(text)}, which is not a number")
            readings[shape] = reading
        units = {reading.unit: examples[shape].text for shape, reading in readings.items()}
        if "%" not in units or all(s == "0" for s, r in readings.items() if not r.unit):
            units.pop("", None)
        if len(units) > 1:
            raise StaysText(f"it mixes units, as in {' and '.join(map(quoted, units.values()))}")
        return cls(examples, readings, next(iter(units), ""))

    @property
    def marks(self) -> set[str]:
        """The decimal marks that its cells prove."""
        return {mark for each in self.readings.values() if (mark := each.proven_mark)}

    def mark(self, separator: str | None, of_others: set[str]) -> str:
        """In a text file the other columns can settle it, since one program wrote them all."""
        doubtful = [shape for shape, each in self.readings.items() if each.ambiguous]
        marks = self.marks
        if separator is None and any("." in shape for shape in doubtful):
            marks.add(".")  # A workbook's and JSON's own numbers have a point.
        elif separator and not marks and len(of_others) == 1:
            marks = of_others
        if len(marks) > 1:
            raise StaysText("some of its numbers have a decimal point, and some a decimal comma")
        if not marks and doubtful and (separator == ";" or "," in "".join(doubtful)):
            raise StaysText(
                f"{quoted(self.examples[doubtful[0]].text)} could have a decimal mark or a mark "
                "of thousands"
            )
        return next(iter(marks), ".")

    def kind(self, mark: str) -> str:
        """Exact where it can be, so that sums of money are."""
        if any("e" in shape.lower() for shape in self.readings):
            return "DOUBLE"
        parts = [re.sub(rf"[^0-9{mark}]", "", shape).partition(mark) for shape in self.readings]
        places = max(len(after) for _, _, after in parts) + 2 * (self.unit == "%")
        digits = max(len(before) for before, _, _ in parts) + places
        if places > _MOST_EXACT_PLACES or digits > _MOST_EXACT_DIGITS:
            return "DOUBLE"
        return f"DECIMAL({_MOST_EXACT_DIGITS},{places})" if places else "BIGINT"

    @property
    def is_plain(self) -> bool:
        return all(re.fullmatch(r"-?\d+(\.\d+)?", shape) for shape in self.readings)
