"""The process that takes the text out of a PDF or a Word file. It imports none of Redraft.

It reads `given` and writes text.json, in the way that `tables/sandbox/child.py` describes.
"""

import json
import os
import re
import signal
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

_FEW_CHARACTERS = 40
_DAMAGED = "is damaged and cannot be read. Open it and save it again."


class Refused(Exception):
    """Its message follows the file's name."""


def _pdf(file: Path, most_pages: int) -> Iterator[str | None]:
    """None stands for a page that is only a picture."""
    import pypdfium2 as pdfium

    try:
        document = pdfium.PdfDocument(file)
    except pdfium.PdfiumError as error:
        if error.err_code in (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY):
            raise Refused("is encrypted. Save a copy with no password, and attach that.") from None
        raise
    if len(document) > most_pages:
        raise Refused(f"has more than the limit of {most_pages:,} pages. Split it.")
    for page in document:
        text = page.get_textpage().get_text_bounded()
        # PDFium leaves a control character where a word was broken at the end of a line.
        text = re.sub("[\x00-\x08\ufffe]", "", text).replace("\r\n", "\n").strip()
        pictures = page.get_objects([pdfium.raw.FPDF_PAGEOBJ_IMAGE])
        yield None if len(text) < _FEW_CHARACTERS and next(pictures, None) else text
        page.close()


def _word(file: Path) -> Iterator[str]:
    """Tracked changes are taken as accepted, and footnotes come last."""
    import lxml.html
    import mammoth

    with file.open("rb") as stream:
        page = mammoth.convert_to_html(stream, convert_image=lambda _: []).value
    body = lxml.html.fragment_fromstring(page, create_parent=True)
    for each in body.iter("br", "p", "li"):
        each.tail = " " + (each.tail or "")
    for each in body.iter("sup"):  # Or m² would read as m2, and 10³ as 103.
        each.text = "^" * (not len(each)) + (each.text or "")
    yield "\n\n".join(filter(None, map(_block, body)))


def _block(element: Any, depth: int = 0) -> str:
    """As Markdown, where its shape carries meaning."""
    if element.tag == "table":
        rows = element.xpath("tr | */tr")
        cells = ([_line(c) + " |" * (int(c.get("colspan", 1)) - 1) for c in row] for row in rows)
        return "\n".join(f"| {' | '.join(row)} |" for row in cells)
    if element.tag in ("ul", "ol"):
        lines = []
        for number, item in enumerate(element, 1):
            inner = item.xpath("ul | ol")
            for each in inner:
                each.drop_tree()
            mark = f"{number}." if element.tag == "ol" else "-"
            lines += [f"{'  ' * depth}{mark} {_line(item)}", *(_block(e, depth + 1) for e in inner)]
        return "\n".join(lines)
    level = re.fullmatch(r"h(\d)", element.tag)
    return ("#" * int(level[1]) + " " if level else "") + _line(element)


def _line(element: Any) -> str:
    return " ".join(element.text_content().split())


def main() -> None:
    folder = Path(sys.argv[1])
    request = json.loads((folder / "request.json").read_text(encoding="utf-8"))
    if os.name == "posix":
        signal.alarm(request["seconds"] + 90)  # Should the parent be killed.
    (folder / "ready").touch()
    file, pages, size = folder / "given", [], 0
    try:
        for page in _pdf(file, request["pages"]) if request["is_pdf"] else _word(file):
            pages.append(page)
            if (size := size + len(page or "")) > request["characters"]:
                break
    except Exception as error:
        said = str(error) if isinstance(error, Refused) else _DAMAGED
        (folder / "error.txt").write_text("" if isinstance(error, MemoryError) else said, "utf-8")
        sys.exit(1)
    (folder / "text.json").write_text(json.dumps(pages), encoding="utf-8")


if __name__ == "__main__":
    main()
