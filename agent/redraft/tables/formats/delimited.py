"""Rows of CSV and its relatives.

The csv module can't say whether a cell was quoted, which decides whether the spaces around it are
padding or content, and it either drops or refuses the quotes in: "Refund" means what?
"""

import csv
import re
from collections.abc import Callable, Iterator

from redraft.tables.errors import MAX_COLUMNS, MAX_ROW_CHARACTERS, TableError, too_long, too_wide
from redraft.tables.formats.source import Source
from redraft.tables.grid.header import RawRow

SEPARATORS = {",": "comma", ";": "semicolon", "\t": "tab", "|": "vertical bar"}
ONE_COLUMN = "\n"
"""The separator of a file with a single column, whose commas are part of the text."""

_SHORT_LINE = MAX_COLUMNS
_INSIDE_QUOTES = re.compile(r'(?:[^"]++|"")*+')
_PADDING = re.compile(" *")
_GUARDED = re.compile(r"'+[=+\-@\t\r]")
# A sheet copied from a chat comes in a code fence, or as a Markdown table with a rule in it.
_FENCE = re.compile(r"```[a-z]*\s*\Z")
_RULE = re.compile(r"\|?( *:?-{3,}:? *\|)+( *:?-{3,}:?)?\s*\Z")
_DECLARATION = re.compile(r'"?sep=(.)"?\s*\Z', re.IGNORECASE)


def guard(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run. Reading takes it off again."""
    return f"'{text}" if _GUARDED.match(f"'{text}") else text


def declared_separator(source: Source, encoding: str) -> str | None:
    """The separator named by a first line such as `sep=;`, which Excel obeys."""
    with source.text(encoding) as stream:
        match = _DECLARATION.match(stream.readline(100))
    return match[1] if match else None


def delimited_rows(source: Source, encoding: str, separator: str) -> Iterator[RawRow]:
    with source.text(encoding) as stream:
        if not _DECLARATION.match(stream.readline(100)):
            stream.seek(0)

        def next_line() -> str:
            return stream.readline(MAX_ROW_CHARACTERS + 1)

        def place(number: int) -> str:
            return f"{source.name}, row {number:,}"

        fenced, regular = False, _regular_line(separator)
        for number, line in enumerate(iter(next_line, ""), 1):
            if (fenced or number == 1) and _FENCE.match(line):
                fenced = True
                continue
            if separator == "|" and _RULE.match(line):
                continue
            if len(line) > MAX_ROW_CHARACTERS:
                raise too_long(place(number))
            if '"' not in line:
                cells = list(map(str.strip, line.rstrip("\r\n").split(separator, MAX_COLUMNS)))
            elif len(line) < _SHORT_LINE and regular(line):
                cells = next(csv.reader([line], delimiter=separator))
            else:
                cells = _split_quoted(line, next_line, separator, place(number))
                line = "".join(cells)
            if len(cells) > MAX_COLUMNS and cells.pop().strip(f"{separator} "):
                raise too_wide(place(number))
            if "'" in line:
                cells = [cell[1:] if _GUARDED.match(cell) else cell for cell in cells]
            yield number, cells


def _regular_line(separator: str) -> Callable[[str], object]:
    """Matches a line with no padding and no stray quote, which the csv module reads far faster."""
    if separator not in SEPARATORS:
        return lambda _: None
    mark = re.escape(separator)
    cell = rf'(?:"(?:[^"]++|"")*+"|[^"\s{mark}][^"\r\n{mark}]*+(?<!\s)|)'
    return re.compile(rf"{cell}(?:{mark}{cell})*+\r?\n?").fullmatch


def _end(pattern: re.Pattern[str], line: str, start: int) -> int:
    match = pattern.match(line, start)
    return match.end() if match else start


def _split_quoted(line: str, next_line: Callable[[], str], separator: str, place: str) -> list[str]:
    cells: list[str] = []
    start, length = 0, len(line)
    while len(cells) < MAX_COLUMNS:
        opening = _end(_PADDING, line, start)
        text = None
        if line.startswith('"', opening):
            parts, inside = [], opening + 1
            while (closing := _end(_INSIDE_QUOTES, line, inside)) == len(line):
                parts.append(line[inside:])
                line, inside = next_line(), 0
                length += len(line)
                if not line:
                    raise _unclosed(place)
                if length > MAX_ROW_CHARACTERS:
                    raise TableError(f"{too_long(place)} Is a closing quote missing?")
            stop = _cell_end(line, separator, closing + 1)
            if not line[closing + 1 : stop].strip():
                text = "".join([*parts, line[inside:closing]]).replace('""', '"')
            elif parts:
                raise _unclosed(place)
        if text is None:
            stop = _cell_end(line, separator, start)
            text = line[start:stop].strip()
        cells.append(text)
        if separator == ONE_COLUMN or stop == len(line):
            return cells
        start = stop + 1
    return [*cells, line[start:].strip()]


def _cell_end(line: str, separator: str, start: int) -> int:
    found = line.find(separator, start)
    return len(line) if found < 0 else found


def _unclosed(place: str) -> TableError:
    return TableError(
        f'{place} opens a quote (") that is not closed at the end of its cell. '
        'Close it, and write a quote inside a cell twice ("").'
    )
