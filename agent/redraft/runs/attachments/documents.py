"""A PDF, a Word file or a text file, as pages of text."""

import json
import re
import shutil
import tempfile
from pathlib import Path

from redraft.core.decoding import CODE_PAGES
from redraft.core.errors import RedraftError, check_length
from redraft.core.wording import count, joined
from redraft.tables.formats.source import Source
from redraft.tables.sandbox.child import ChildFailed, run_child
from redraft.tools.attached.contents import Contents
from redraft.tools.attached.passages import pieces
from redraft.tools.calling import storable

MOST_PAGES, MOST_CHARACTERS = 5_000, 10_000_000
PART_CHARACTERS = 3_000
_SECONDS, _MEMORY_MB = 120, 1024
_EXTRACT = Path(__file__).with_name("extract.py")


def read_pdf(source: Source, folder: Path) -> Contents:
    pages = _extracted(source, folder, is_pdf=True)
    scanned = [str(number) for number, text in enumerate(pages, 1) if text is None]
    if scanned and not any(pages):
        raise RedraftError(
            f"{source.name} is a scan: its pages are pictures, with no text. Run it through a "
            "program that recognises text (OCR), and attach the result."
        )
    notes = []
    if scanned:
        which = joined(scanned[:10] + [f"{len(scanned) - 10:,} more"] * (len(scanned) > 10))
        notes.append(f"{count(len(scanned), 'page')} with only a picture can't be read: {which}.")
    return Contents(source.size, pages=_checked(source, pages), notes=notes)


def read_word(source: Source, folder: Path) -> Contents:
    return _in_parts(source, _extracted(source, folder, is_pdf=False)[0], [])


def read_text(source: Source, chosen_encoding: str | None) -> Contents:
    encoding = source.encoding(chosen_encoding)
    with source.text("latin-1" if encoding in ("utf-8", *CODE_PAGES) else encoding) as stream:
        is_binary = re.search("[\x00-\x08]", stream.read(4096))
    if is_binary:
        raise RedraftError(
            f"{source.name} is damaged, or is not a kind of file that Redraft reads."
        )
    source.require_text(encoding)
    with source.text(encoding) as stream:
        text = re.sub("\r\n?", "\n", stream.read(MOST_CHARACTERS + 1))
    guessed = not chosen_encoding and encoding in CODE_PAGES
    return _in_parts(source, text, [f"It was read as {CODE_PAGES[encoding]}."] if guessed else [])


def _in_parts(source: Source, text: str | None, notes: list[str]) -> Contents:
    parts = list(pieces(_checked(source, [text])[0], PART_CHARACTERS))
    return Contents(source.size, pages=parts, unit="part", notes=notes)


def _checked(source: Source, pages: list[str | None]) -> list[str]:
    texts = [page or "" for page in pages]
    check_length(f"The text of {source.name}", sum(map(len, texts)), MOST_CHARACTERS)
    if not any(map(str.strip, texts)):
        raise RedraftError(f"{source.name} has no text in it.")
    return storable("\0".join(text.replace("\0", "") for text in texts)).split("\0")


def _extracted(source: Source, folder: Path, *, is_pdf: bool) -> list[str | None]:
    """In a process of its own, since a small file can make a reader crash, or run for ever."""
    request = {"pages": MOST_PAGES, "characters": MOST_CHARACTERS, "seconds": _SECONDS}
    with tempfile.TemporaryDirectory(dir=folder) as name:
        work = Path(name)
        with source.open() as stream, (work / "given").open("wb") as copy:
            shutil.copyfileobj(stream, copy)
        (work / "request.json").write_text(json.dumps(request | {"is_pdf": is_pdf}))
        try:
            run_child(_EXTRACT, work, _SECONDS, _MEMORY_MB)
        except ChildFailed as failure:
            reasons = {
                "time": f"takes more than the limit of {_SECONDS} seconds to read. Split it.",
                "memory": f"takes more than the limit of {_MEMORY_MB:,} MB to read. Split it.",
                "crash": "is damaged, and its reader crashed. Open it and save it again.",
            }
            raise RedraftError(
                f"{source.name} {reasons.get(failure.why, failure.detail)}"
            ) from None
        return json.loads((work / "text.json").read_text(encoding="utf-8"))
