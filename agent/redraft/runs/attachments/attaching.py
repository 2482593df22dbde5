"""Telling what a file is, and reading it into the project."""

import csv
import hashlib
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from itertools import count, islice
from pathlib import Path, PurePath
from typing import TypeVar

from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.core.records import LONGEST_NAME, Attachment
from redraft.core.wording import shorten
from redraft.runs.attachments.documents import read_pdf, read_text, read_word
from redraft.store.files import stage
from redraft.tables.choices import AUTOMATIC, SheetChoices
from redraft.tables.formats.delimited import SEPARATORS
from redraft.tables.formats.source import Source
from redraft.tables.typed.reading import NoTable, store_tables
from redraft.tools.attached.contents import TABLES_FILE, Attached, Contents

T = TypeVar("T")

MOST_FILES = 20
TABLE_TYPES = ("csv", "tsv", "xlsx", "xlsm", "parquet", "json", "jsonl", "ndjson")
DOCUMENT_TYPES = ("pdf", "docx", "txt", "md", "markdown")
_READING = 1
"""Part of every id. Raise it when a file would be read differently, so that it is read again."""


def attach(
    project: Project,
    file: str | Path | bytes,
    reading: SheetChoices = AUTOMATIC,
    name: str | None = None,
) -> Attached:
    """Nothing is sent anywhere, and it is not kept until a run or a case has it."""
    source = Source.of(file, name)
    with source.open() as stream:
        digest = hashlib.file_digest(stream, "sha256")  # type: ignore[call-overload]
    how = _READING, source.suffix[1:] in TABLE_TYPES, reading
    digest.update(repr(how).encode(errors="replace"))
    attachment = Attachment(name=_tidy(source.name), id=digest.hexdigest()[:32])
    return stage(project, attachment, lambda folder: _read(source, reading, folder))


def attach_all(
    project: Project, files: Iterable[object], reading: SheetChoices = AUTOMATIC
) -> list[Attachment]:
    attachments = []
    for each in _few(files):
        if not isinstance(each, str | Path | Attachment):
            raise RedraftError(f"A file is a path or an Attachment, not {type(each).__name__}.")
        attachments.append(
            each if isinstance(each, Attachment) else attach(project, each, reading).attachment
        )
    return together(attachments)


def together(attachments: Iterable[Attachment]) -> list[Attachment]:
    """Each file once, and no two under one name, by which a citation must tell them apart."""
    named: dict[str, Attachment] = {}
    for each in _few(attachments):
        if all(each.id != other.id for other in named.values()):
            path = PurePath(each.name)
            names = (f"{path.stem} {n}{path.suffix}" if n > 1 else each.name for n in count(1))
            name = next(name for name in names if name.casefold() not in named)
            named[name.casefold()] = each.model_copy(update={"name": name})
    return list(named.values())


def _few(files: Iterable[T]) -> list[T]:
    if len(some := list(islice(files, MOST_FILES + 1))) > MOST_FILES:
        raise RedraftError(f"A question can have up to {MOST_FILES} files.")
    return some


def _tidy(name: str) -> str:
    path = PurePath("".join(each if each.isprintable() else " " for each in name))
    return shorten(path.stem, LONGEST_NAME - 30) + path.suffix[:20].strip() or "file"


def _read(source: Source, reading: SheetChoices, folder: Path) -> Contents:
    """By its content where that tells, since a file's ending is often wrong."""
    start, ending = source.start(1024), source.suffix[1:]
    if start.startswith(b"\xd0\xcf\x11\xe0"):
        raise RedraftError(
            f"{source.name} is encrypted, or is an old .doc or .xls file. Save it as docx or xlsx, "
            "with no password."
        )
    is_zip = start.startswith(b"PK\x03\x04")
    if start.startswith(b"%PDF-") or (ending == "pdf" and not is_zip):
        return read_pdf(source, folder)
    if ending == "docx":
        return read_word(source, folder)
    if ending not in (*TABLE_TYPES, *DOCUMENT_TYPES, "", "log", "text"):
        raise RedraftError(
            f"{source.name} is not a kind of file that Redraft reads. Attach CSV, xlsx, Parquet, "
            "JSON, PDF, docx, text or Markdown."
        )
    if ending in TABLE_TYPES or is_zip or _is_delimited(source, reading):
        # The choice of a sheet is for the workbooks among several files.
        chosen = reading if is_zip else replace(reading, sheet=None)
        with suppress(NoTable):
            return Contents(source.size, store_tables(source, chosen, folder / TABLES_FILE))
        (folder / TABLES_FILE).unlink()
    return read_text(source, reading.encoding)


def _is_delimited(source: Source, reading: SheetChoices) -> bool:
    """Spreadsheets save tables as .txt too: even rows, under a row of short names."""
    if source.suffix in (".md", ".markdown"):
        return False
    with suppress(UnicodeError, LookupError, csv.Error):
        with source.text(source.encoding(reading.encoding)) as stream:
            lines = stream.read(50_000).splitlines(keepends=True)
        for separator in SEPARATORS:
            rows = list(islice(filter(any, csv.reader(lines, delimiter=separator)), 20))
            names = rows[0] if len(rows) > 2 else []
            short = all(0 < len(each) < 50 and each[0] != " " and each[-1] != "." for each in names)
            if len(names) > 1 and short and all(len(row) == len(names) for row in rows):
                return True
    return False
