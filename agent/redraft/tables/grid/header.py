"""Finding the header among titles, notes and blank rows."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from string import ascii_uppercase

from redraft.core.wording import normal_form
from redraft.tables.errors import MAX_ROW_CHARACTERS, TableError

RawRow = tuple[int, list[str]]
"""A row's number, counted from 1 as a spreadsheet shows it, and its cells."""

_SAMPLE_ROWS = 60
_SAMPLE_WITHIN = 10_000
_HEADER_WITHIN = 25
_IGNORED = re.compile(r"[\s_\-.:*\u200b\ufeff]+")


def column_key(name: str) -> str:
    """A name without case or spacing. promptfoo's `__expected` keeps its leading underscores."""
    text = normal_form("NFKC", name).strip().casefold()
    return ("__" if text.startswith("__") else "") + _IGNORED.sub("", text)


def is_blank(cells: Sequence[str]) -> bool:
    return not "".join(cells).strip()


def extent(cells: Sequence[str]) -> int:
    """How many columns a row reaches across."""
    return max((i + 1 for i, cell in enumerate(cells) if cell.strip()), default=0)


def take_sample(rows: Iterable[RawRow]) -> tuple[list[RawRow], TableError | None]:
    """The first rows that aren't blank, and the fault that cut them short, if any."""
    sample: list[RawRow] = []
    size = 0
    try:
        for number, cells in islice(rows, _SAMPLE_WITHIN):
            if not is_blank(cells):
                sample.append((number, cells))
                size += sum(map(len, cells))
            if len(sample) == _SAMPLE_ROWS or size > MAX_ROW_CHARACTERS:
                break
    except TableError as error:
        return sample, error
    return sample, None


@dataclass(frozen=True)
class Header:
    """`matches` counts its hinted names; `fit` is the share of rows below that are as wide."""

    number: int
    cells: list[str]
    matches: int
    fit: float


def header_at(sample: Sequence[RawRow], index: int, hints: set[str]) -> Header:
    number, cells = sample[index]
    below = [len(row) == len(cells) for _, row in sample[index + 1 :]]
    matches = (
        0
        if is_title(sample, index)
        else len({column_key(cell) for cell in cells if len(cell) < 200} & hints)
    )
    return Header(number, cells, matches, sum(below) / len(below) if below else float(index == 0))


def find_header(sample: Sequence[RawRow], hints: set[str]) -> Header:
    """The row with most hinted names that has only titles above it; failing that, go by shape."""
    candidates = [
        header_at(sample, index, hints)
        for index in range(min(len(sample), _HEADER_WITHIN))
        if _only_titles_above(sample, index)
    ]
    best = max(
        candidates, key=lambda each: (each.matches, each.fit > 0.5 and _filled(each.cells) > 1)
    )
    if best.matches:
        return best
    usual = Counter(extent(cells) for _, cells in sample).most_common(1)[0][0]
    for index, (number, cells) in enumerate(sample[: min(len(sample) - 1, _HEADER_WITHIN)]):
        set_apart = sample[index + 1][0] > number + 1 and extent(cells) < usual
        if not set_apart and (_filled(cells) > 1 or usual == 1):
            return header_at(sample, index, hints)
    return candidates[0]


def lettered_names(sample: Sequence[RawRow]) -> list[str] | None:
    """Column names for MMLU's sheets, where every row is a question, its options and a letter."""
    width = extent(sample[0][1])
    letters = list(ascii_uppercase[: max(width - 2, 0)])
    fits = all(
        extent(cells) == width and cells[width - 1].strip() in letters and not cells[0].isdigit()
        for _, cells in sample
    )
    padding = [""] * (len(sample[0][1]) - width)
    return ["question", *letters, "answer", *padding] if fits and 4 <= width <= 28 else None


def _filled(cells: Sequence[str]) -> int:
    return sum(1 for cell in cells if cell.strip())


def _only_titles_above(sample: Sequence[RawRow], index: int) -> bool:
    """Rows above a header are narrow or set apart. Else a cell saying "question" is only data."""
    next_number, header = sample[index]
    for number, cells in reversed(sample[:index]):
        if number + 1 < next_number:
            return index <= 10
        if _filled(cells) > 1 and extent(cells) >= extent(header) and not _is_comment(cells):
            return False
        next_number = number
    return True


def is_title(sample: Sequence[RawRow], index: int) -> bool:
    """Whether a lone cell such as "Questions" stands a blank row above a table of even width."""
    number, cells = sample[index]
    below = sample[index + 1 :]
    if _filled(cells) > 1 or len(below) < 2 or below[0][0] == number + 1:
        return False
    return _filled(below[0][1]) > 1 and all(len(row) == len(below[0][1]) for _, row in below)


def _is_comment(cells: Sequence[str]) -> bool:
    return cells[0].startswith("# ")
