"""Rows of an xlsx workbook, streamed from its XML.

openpyxl builds whole rows, strings and styles before any limit could be applied, so a small file
can exhaust memory, and it doesn't undo Excel's `_x000D_` escapes. It is used here for dates only.
"""

import posixpath
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import islice
from typing import NamedTuple
from xml.parsers import expat

from redraft.tables import errors
from redraft.tables.errors import MB, TableError
from redraft.tables.formats.source import Source
from redraft.tables.formats.workbook.numbers import shown
from redraft.tables.formats.workbook.regular_rows import (
    RegularRows,
    follows_a_row,
    is_regular,
    whole_rows,
)
from redraft.tables.grid.header import RawRow

MAX_SHARED_TEXT_BYTES = 100 * MB
MAX_SHARED_TEXTS = 2_000_000
_MAX_TEXT_BYTES = 300 * MB
_MAX_SMALL_PART_BYTES = 10 * MB
_MAX_PACKING_RATIO = 300
_MAX_MERGES = 100_000
_CHUNK = 1 << 16
_REGULAR_ROWS = "regular rows"
_ESCAPE = re.compile(r"_x([0-9A-Fa-f]{4})_")
_MERGE = re.compile(rb'mergeCell ref="([A-Z]{1,3})(\d{1,7}):[A-Z]{1,3}(\d{1,7})"')
_HIDDEN = re.compile(rb"""hidden\s*=\s*["'](?:1|true)""")
_DAMAGE = (zipfile.BadZipFile, zlib.error, expat.ExpatError, EOFError, OSError, RuntimeError)

Element = tuple[str, dict[str, str], str]
"""An XML element that has ended: its name without a prefix, its attributes and its text."""


class _Scan(NamedTuple):
    """`merges` are (column, last row) by first row."""

    merges: dict[int, list[tuple[int, int]]]
    hides: bool


class Workbook:
    """`sheets` maps the name of each sheet to its part; `visible` lists those a person sees."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self.sheets: dict[str, str] = {}
        self.visible: list[str] = []
        self._parts: dict[str, str] = {}
        self._from_1904 = False
        self._scans: dict[str, _Scan] = {}
        with self._archive() as archive:
            self._check_sizes(archive)
            if "xl/workbook.xml" not in archive.namelist():
                raise TableError(f"{source.name} is not an xlsx workbook. Save it as xlsx or CSV.")
            self._read_contents(archive)

    def hidden_rows(self, sheet: str) -> set[int]:
        """The rows with something in them that a filter, or a person, has hidden."""
        with self._archive() as archive:
            if not self._scanned(archive, sheet).hides:
                return set()
            rows = islice(self._rows(archive, sheet), errors.MAX_ROWS)
            return {number for number, cells, hidden in rows if hidden and cells}

    def rows(self, sheet: str) -> Iterator[RawRow]:
        """A sheet's rows. A cell merged down a column gives its value to each row it covers."""
        with self._archive() as archive:
            merges = self._scanned(archive, sheet).merges
            carried: dict[int, tuple[int, str]] = {}
            size = 0
            for number, cells, _ in self._rows(archive, sheet):
                if carried and cells:
                    carried = {column: e for column, e in carried.items() if e[0] >= number}
                    cells = {column: text for column, (_, text) in carried.items()} | cells
                for column, last_row in merges.get(number, []):
                    if column in cells:
                        carried[column] = last_row, cells[column]
                # Many cells can share one long text, which the sizes of the parts don't show.
                length = sum(map(len, cells.values()))
                size += length
                if length > errors.MAX_ROW_CHARACTERS:
                    raise errors.too_long(f"{self._source.name}, row {number:,}")
                if size > _MAX_TEXT_BYTES:
                    raise self._too_large(_MAX_TEXT_BYTES)
                yield number, [cells.get(i, "") for i in range(max(cells, default=-1) + 1)]

    @contextmanager
    def _archive(self) -> Iterator[zipfile.ZipFile]:
        try:
            with self._source.open() as stream:
                self._check_directory(stream.seek(0, 2))
                with zipfile.ZipFile(stream) as archive:
                    yield archive
        except (*_DAMAGE, LookupError, ValueError, ArithmeticError) as error:
            raise TableError(
                f"{self._source.name} is damaged and cannot be read. Open it and save it again."
            ) from error

    def _check_directory(self, size: int) -> None:
        """zipfile loads the list of parts whole, so its size is checked first."""
        with self._source.open() as stream:
            stream.seek(max(0, size - 66_000))
            tail = stream.read()
        for mark, offset, width in ((b"PK\x05\x06", 12, 4), (b"PK\x06\x06", 40, 8)):
            at = tail.rfind(mark) + offset
            if at >= offset and MB < int.from_bytes(tail[at : at + width], "little") < 0xFFFFFFFF:
                raise TableError(f"{self._source.name} has too many parts to be a workbook.")

    def _check_sizes(self, archive: zipfile.ZipFile) -> None:
        # zipfile stops at a part's stated size, so the stated sizes can be trusted.
        parts = [part for part in archive.infolist() if "/media/" not in part.filename]
        if sum(part.file_size for part in parts) > errors.MAX_UNPACKED_BYTES:
            raise self._too_large(errors.MAX_UNPACKED_BYTES)
        for part in archive.infolist():
            if part.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise zipfile.BadZipFile("not a compression that xlsx allows")
            if part.file_size > max(10 * MB, _MAX_PACKING_RATIO * part.compress_size):
                raise TableError(
                    f"{self._source.name} unpacks to more than the limit of {_MAX_PACKING_RATIO} "
                    "times its size. Save the sheet as CSV."
                )

    def _too_large(self, limit: int) -> TableError:
        return TableError(
            f"{self._source.name} unpacks to more than the limit of {limit // MB} MB. "
            "Save the sheet as CSV."
        )

    def _read_contents(self, archive: zipfile.ZipFile) -> None:
        targets = {}
        for tag, link, _ in self._elements(archive, "xl/_rels/workbook.xml.rels"):
            if tag == "Relationship":
                part = posixpath.normpath(posixpath.join("xl", link["Target"])).lstrip("/")
                kind = link["Type"].rpartition("/")[2]
                self._parts[kind] = part
                if kind == "worksheet":
                    targets[link["Id"]] = part
        for tag, attributes, _ in self._elements(archive, "xl/workbook.xml"):
            if tag == "workbookPr":
                self._from_1904 = attributes.get("date1904") in ("1", "true")
            link_id = next((v for k, v in attributes.items() if k.endswith(":id")), None)
            if tag == "sheet" and link_id in targets:
                self.sheets[attributes["name"]] = targets[link_id]
                if attributes.get("state", "visible") == "visible":
                    self.visible.append(attributes["name"])
                if max(len(self.sheets), len(self.visible)) > errors.MAX_SHEETS:
                    raise TableError(
                        f"{self._source.name} is over the limit of {errors.MAX_SHEETS} sheets."
                    )

    def _elements(
        self, archive: zipfile.ZipFile, part: str, limit: int = _MAX_SMALL_PART_BYTES
    ) -> Iterator[Element]:
        name = self._source.name
        if archive.getinfo(part).file_size > limit:
            raise self._too_large(limit)
        ended: list[Element] = []
        opened: list[dict[str, str]] = []
        text: list[str] = []

        def start(_tag: str, attributes: dict[str, str]) -> None:
            opened.append(attributes)
            text.clear()
            if len(opened) > errors.MAX_NESTING:
                raise errors.too_deep(name)

        def end(tag: str) -> None:
            ended.append((tag.rpartition(":")[2], opened.pop(), "".join(text)))
            text.clear()

        def refuse_doctype(*_: object) -> None:
            raise TableError(f"{name} defines XML entities, which no real workbook does.")

        parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler, parser.EndElementHandler = start, end
        parser.CharacterDataHandler = text.append
        parser.StartDoctypeDeclHandler = refuse_doctype
        since_last_end, between_rows = 0, False
        with archive.open(part) as stream:
            for chunk in whole_rows(stream):
                if between_rows and is_regular(chunk):
                    yield _REGULAR_ROWS, {}, chunk.decode(errors="replace")
                    continue
                between_rows = follows_a_row(chunk)
                parser.Parse(chunk, False)
                since_last_end = 0 if ended else since_last_end + len(chunk)
                if since_last_end > errors.MAX_ROW_CHARACTERS:
                    raise errors.too_long(f"A cell of {name}")
                yield from ended
                ended.clear()
        parser.Parse(b"", True)
        yield from ended

    @cached_property
    def _shared_texts(self) -> list[str]:
        texts: list[str] = []
        pieces: list[str] = []
        length = 0
        if "sharedStrings" not in self._parts:
            return texts
        with self._archive() as archive:
            part = self._parts["sharedStrings"]
            with archive.open(part) as stream:  # A rough count is far quicker than parsing.
                chunks = islice(iter(lambda: stream.read(MB), b""), MAX_SHARED_TEXT_BYTES // MB)
                self._check_texts(sum(chunk.count(b"</si>") for chunk in chunks))
            for tag, _, text in self._elements(archive, part, MAX_SHARED_TEXT_BYTES):
                if tag == "t":
                    pieces.append(text)
                    length += len(text)
                    if length > errors.MAX_ROW_CHARACTERS:
                        raise errors.too_long(f"A cell of {self._source.name}")
                elif tag == "rPh":  # A guide to pronunciation, which the cell doesn't show.
                    pieces.pop()
                elif tag == "si":
                    texts.append(_unescape("".join(pieces)))
                    pieces, length = [], 0
                self._check_texts(len(texts) + len(pieces))
        return texts

    def _check_texts(self, count: int) -> None:
        if count > MAX_SHARED_TEXTS:
            raise TableError(
                f"{self._source.name} has more than the limit of {MAX_SHARED_TEXTS:,} "
                "different texts. Save the sheet as CSV."
            )

    @cached_property
    def _number_formats(self) -> list[str]:
        """The number format of each cell style."""
        from openpyxl.styles.numbers import BUILTIN_FORMATS

        codes = {str(number): code for number, code in BUILTIN_FORMATS.items()}
        styles: list[str] = []
        if "styles" not in self._parts:
            return styles
        with self._archive() as archive:
            for tag, attributes, _ in self._elements(archive, self._parts["styles"]):
                if tag == "numFmt":
                    codes[attributes["numFmtId"]] = attributes["formatCode"][:255]
                elif tag == "xf":
                    styles.append(codes.get(attributes.get("numFmtId", "0"), "General"))
                elif tag == "cellStyleXfs":
                    styles.clear()
                elif tag == "cellXfs":
                    break
        return styles

    def _scanned(self, archive: zipfile.ZipFile, sheet: str) -> _Scan:
        """Merges are listed after the cells. Searching the bytes is far quicker than parsing."""
        if sheet not in self._scans:
            found: set[tuple[bytes, bytes, bytes]] = set()
            hides = False
            for chunk in _chunks(archive, self.sheets[sheet]):
                found.update(_MERGE.findall(chunk) if len(found) < _MAX_MERGES else ())
                hides = hides or bool(_HIDDEN.search(chunk))
            merges: dict[int, list[tuple[int, int]]] = {}
            for letters, first, last in found:
                merges.setdefault(int(first), []).append((_column(letters.decode()), int(last)))
            self._scans[sheet] = _Scan(merges, hides)
        return self._scans[sheet]

    def _rows(
        self, archive: zipfile.ZipFile, sheet: str
    ) -> Iterator[tuple[int, dict[int, str], bool]]:
        """Each row's number, its cells by column, and whether it is hidden."""
        cells: dict[int, str] = {}
        pieces: list[str] = []
        number, column, length, is_formula = 0, -1, 0, False

        def place() -> str:
            return f"{self._source.name}, row {number + 1:,}"

        part, regular = self.sheets[sheet], RegularRows(self._cell)
        for tag, attributes, text in self._elements(archive, part, errors.MAX_UNPACKED_BYTES):
            if tag in ("v", "t"):
                pieces.append(text)
                length += len(text) + 1
            elif tag == "c":
                column = _column(attributes["r"]) if "r" in attributes else column + 1
                if value := "".join(pieces):
                    cells[column] = self._cell(value, attributes)
                    length += max(0, len(cells[column]) - len(value))
                elif is_formula and attributes.get("t") != "str":
                    raise TableError(
                        f"{self._source.name}, cell {attributes.get('r', '')} is a formula with no "
                        "saved result. Open the file in a spreadsheet and save it again."
                    )
                if column >= (errors.MAX_COLUMNS if value else 16_384):
                    raise errors.too_wide(place())
                pieces.clear()
                is_formula = False
            elif tag == "row":
                number = max(number + 1, int(attributes.get("r", 0)))
                yield number, cells, attributes.get("hidden") in ("1", "true")
                cells, column, length = {}, -1, 0
            elif tag == _REGULAR_ROWS:
                for given, whole_row, hidden in regular.read(text):
                    number = max(number + 1, given)
                    yield number, whole_row, hidden
            elif tag == "f":
                is_formula = True
            elif tag == "rPh":
                pieces.pop()
            elif tag == "sheetData":
                return
            if length > errors.MAX_ROW_CHARACTERS:
                raise errors.too_long(place())

    def _cell(self, value: str, attributes: dict[str, str]) -> str:
        kind = attributes.get("t", "n")
        if kind == "s":
            return self._shared_texts[int(value)]
        if kind == "b":
            return "TRUE" if value == "1" else "FALSE"
        if kind != "n":
            return _unescape(value)
        style = int(attributes.get("s", 0))
        code = self._number_formats[style] if 0 < style < len(self._number_formats) else "General"
        return shown(float(value), code, self._from_1904)


def _chunks(archive: zipfile.ZipFile, part: str) -> Iterator[bytes]:
    """A part's bytes, in pieces that overlap so that a search misses nothing at their edges."""
    with archive.open(part) as stream:
        overlap = b""
        while chunk := stream.read(_CHUNK):
            yield overlap + chunk
            overlap = chunk[-50:]


def _column(reference: str) -> int:
    number = 0
    for letter in reference.rstrip("0123456789")[:4]:
        number = number * 26 + ord(letter) - 64
    return max(0, number - 1)


def _unescape(text: str) -> str:
    if "_x" not in text:
        return text
    text = _ESCAPE.sub(lambda match: chr(int(match[1], 16)), text)
    return text.encode("utf-16", "surrogatepass").decode("utf-16")
