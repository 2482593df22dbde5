"""Writing sheets in which text stays text: no cell is ever run as a formula.

Rows are taken one at a time, and a file takes its place only when it is whole.
"""

import errno
import json
import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime
from decimal import Decimal
from itertools import chain
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

from redraft.core.files import replacing
from redraft.core.settings import redactor
from redraft.tables.errors import TableError
from redraft.tables.formats.delimited import guard

XLSX_CELL_CHARACTERS = 32_767
XLSX_ROWS = 1_048_576

Rows = Iterable[Mapping[str, Any] | Sequence[Any]]
"""Each row is a mapping by column name, or values in the order of the columns."""

_PLAIN_NUMBER = re.compile(r"[+-]?[0-9]+(\.[0-9]+)?(e[+-]?[0-9]+)?%?")
# Every separator is quoted, so that no spreadsheet's locale can split a formula off a cell.
_NEEDS_QUOTES = re.compile(r'[",;|\t\r\n]|\A\s|\s\Z')
_NOT_IN_XML = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")
_CUT = " [cut to fit a cell]"


def write_csv(path: Path, columns: Sequence[str], rows: Rows, *, separator: str = ",") -> None:
    with replacing(path) as file:
        file.writelines(csv_lines(columns, rows, separator=separator))


def csv_lines(columns: Sequence[str], rows: Rows, *, separator: str = ",") -> Iterator[bytes]:
    """UTF-8 with the mark that Excel needs. Text that could be a formula gets a leading '."""
    redact = redactor()
    yield "\ufeff".encode()
    for row in chain([columns], rows):
        line = separator.join(map(_csv_cell, _values(columns, row, redact)))
        yield f"{line}\r\n".encode(errors="replace")


def json_list(items: Iterable[object]) -> Iterator[str]:
    """An indented JSON list, an item at a time."""
    before = "["
    for item in items:
        yield before + json.dumps([item], ensure_ascii=False, indent=2)[1:-2]
        before = ","
    yield "[]\n" if before == "[" else "\n]\n"


def write_xlsx(path: Path, sheets: Mapping[str, tuple[Sequence[str], Rows]]) -> None:
    """A workbook with the columns and rows of each named sheet.

    Text past Excel's 32,767 characters is cut, and marked so.
    """
    from lxml.etree import SerialisationError
    from openpyxl import Workbook
    from openpyxl.writer.excel import ExcelWriter

    book = Workbook(write_only=True)
    with replacing(path) as file:
        try:
            for title, (columns, rows) in sheets.items():
                name = re.sub(r"[\[\]:*?/\\\x00-\x1f']", " ", title)[:31] or "Sheet"
                _fill(book.create_sheet(name), columns, rows)
            # `book.save` leaves its archive open after a failure, to print a traceback later.
            with ZipFile(file, "w", ZIP_DEFLATED) as archive:
                ExcelWriter(book, archive).write_data()
        except SerialisationError as error:
            raise OSError(getattr(errno, str(error).removeprefix("IO_"), 0), str(error)) from error
        finally:
            for sheet in book.worksheets:
                _drop_working_file(sheet)


def require_xlsx_fits(rows: int) -> None:
    """Refuse more rows than a sheet holds under its header."""
    if rows >= XLSX_ROWS:
        raise TableError(f"An xlsx sheet holds {XLSX_ROWS:,} rows at most. Export CSV.")


def _fill(sheet: Any, columns: Sequence[str], rows: Rows) -> None:
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.styles import Font

    redact = redactor()
    sheet.freeze_panes = "A2"
    sheet.sheet_format.defaultColWidth = 24
    for number, row in enumerate(chain([columns], rows)):
        require_xlsx_fits(number)
        cells = []
        for value in _values(columns, row, redact):
            cell = WriteOnlyCell(sheet, None if isinstance(value, str) else value)
            if isinstance(value, str) and value:
                # Past the setter, which would see formulas in it and cut its escapes short.
                cell._value, cell.data_type = _xlsx_text(value), "s"  # type: ignore[attr-defined]
                if value[0] in "=+-@":
                    cell.quotePrefix = True  # Still text after someone edits it.
            if number == 0:
                cell.font = Font(bold=True)
            cells.append(cell)
        sheet.append(cells)


def _drop_working_file(sheet: Any) -> None:
    """After a failure, openpyxl would leave the rows in a temporary file until Python ends."""
    with suppress(Exception):
        sheet.close()
    with suppress(Exception):
        sheet._writer.close()
    with suppress(Exception):
        sheet._writer.cleanup()


def fits_xlsx_cell(text: str) -> bool:
    """Excel counts UTF-16 units, of which an emoji has two."""
    return len(text.encode("utf-16-le", "replace")) <= 2 * XLSX_CELL_CHARACTERS


def _values(
    columns: Sequence[str], row: Mapping[str, Any] | Sequence[Any], redact: Callable[[str], str]
) -> list[Any]:
    """Keys go before text is cut or quoted, which would disguise them."""
    values = [row.get(column) for column in columns] if isinstance(row, Mapping) else row
    return [redact(each) if isinstance(each, str) else each for each in map(_simple, values)]


def _simple(value: Any) -> Any:
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, datetime) and value.tzinfo:
        return value.astimezone(UTC).replace(tzinfo=None)
    if value is None or isinstance(value, str | int | Decimal | date):
        return value
    if isinstance(value, list | tuple | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return _simple(value.tolist()) if hasattr(value, "tolist") else str(value)


def _csv_cell(value: object) -> str:
    if value is None:
        return ""
    text = str(value).lower() if isinstance(value, bool) else str(value)
    if not _PLAIN_NUMBER.fullmatch(text):
        text = guard(text)
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def _xlsx_text(text: str) -> str:
    if not fits_xlsx_cell(text):
        kept = text.encode("utf-16-le", "replace")[: 2 * (XLSX_CELL_CHARACTERS - len(_CUT))]
        text = kept.decode("utf-16-le", "ignore") + _CUT
    text = text.encode(errors="replace").decode()
    return _NOT_IN_XML.sub(lambda match: f"_x{ord(match[0]):04X}_", text)
