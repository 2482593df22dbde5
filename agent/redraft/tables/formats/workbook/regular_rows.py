"""A short cut past the XML parser, for rows in the plain form that spreadsheets mostly write.

The parser calls Python five times for each cell. Whatever is in any other form is left to it.
"""

import re
from collections.abc import Callable, Iterator
from string import ascii_uppercase
from typing import IO

_CHUNK, _MOST_REMEMBERED = 1 << 16, 200_000
_ROW_END = b"</row>"
_ATTRIBUTES = r'(?: [\w:]++="[^"<&]*+")*+'
_FORMULA = rf"(?:<f{_ATTRIBUTES}(?:/>|>[^<]*+</f>))?+"
_CELL = (
    r'<c r="[A-Z]{1,2}\d++"(?: s="\d++")?+(?: t="[nsb]")?+'
    rf"(?:/>|>{_FORMULA}<v>[-+.\dEe]{{1,40}}+</v></c>)"
)
_REGULAR = re.compile(rf'(?:<row r="\d{{1,9}}"{_ATTRIBUTES}>(?:{_CELL})*+</row>)++'.encode())
_CELLS = re.compile(r'<c r="([A-Z]+)\d+"([^>/]*)>(?:<f[^<]*(?:</f>)?)?<v>([^<]*)')
_COLUMNS = {
    name: at
    for at, name in enumerate(a + b for a in ["", *ascii_uppercase] for b in ascii_uppercase)
}


def whole_rows(stream: IO[bytes]) -> Iterator[bytes]:
    """Its bytes, in pieces that end where a row does if they can."""
    rest = b""
    while chunk := stream.read(_CHUNK):
        before, end, rest = (rest + chunk).rpartition(_ROW_END)
        if not end:
            before, rest = rest, b""
        yield before + end
    yield rest


def follows_a_row(earlier: bytes) -> bool:
    return earlier.endswith(_ROW_END) and b"<!" not in earlier


def is_regular(piece: bytes) -> bool:
    return bool(_REGULAR.fullmatch(piece))


class RegularRows:
    """`cell` gives the text of a value with its attributes. Most come again, and are remembered."""

    def __init__(self, cell: Callable[[str, dict[str, str]], str]) -> None:
        self._cell = cell
        self._texts: dict[str, str] = {}
        self._attributes: dict[str, dict[str, str]] = {}

    def read(self, xml: str) -> Iterator[tuple[int, dict[int, str], bool]]:
        """Each row's number, its cells by column, and whether it is hidden."""
        if len(self._texts) > _MOST_REMEMBERED:
            self._texts.clear()
            self._attributes.clear()
        known = self._texts.get
        for row in xml.split("</row>")[:-1]:
            cells = {
                _COLUMNS[letters]: known(style + value) or self._text(style, value)
                for letters, style, value in _CELLS.findall(row)
            }
            head = row[: row.index('">') + 1]
            hidden = ' hidden="1"' in head or ' hidden="true"' in head
            yield int(head.split('"', 2)[1]), cells, hidden

    def _text(self, style: str, value: str) -> str:
        if style not in self._attributes:
            self._attributes[style] = dict(re.findall(r'(\w)="(\w+)"', style))
        text = self._texts[style + value] = self._cell(value, self._attributes[style])
        return text
