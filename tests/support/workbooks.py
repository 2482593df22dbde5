"""Workbooks for tests: made by openpyxl, or from bare XML to get what openpyxl won't write."""

import io
import zipfile

from openpyxl import Workbook

LINKS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def workbook(edit=None, **sheets):
    book = Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    if edit:
        edit(book)
    out = io.BytesIO()
    book.save(out)
    return out.getvalue()


def raw_workbook(rows="", *, texts="", prolog="", sheets=1, parts=None):
    """`rows` and `texts` are XML, as a string or as pieces so that a huge part is never held."""
    names = "".join(f'<sheet name="S{i}" r:id="a"/>' for i in range(sheets))
    contents = {
        "xl/workbook.xml": [f'<workbook xmlns:r="{LINKS}"><sheets>{names}</sheets></workbook>'],
        "xl/_rels/workbook.xml.rels": [
            f'<Relationships><Relationship Id="a" Type="{LINKS}/worksheet" Target="s.xml"/>'
            f'<Relationship Id="b" Type="{LINKS}/sharedStrings" Target="t.xml"/></Relationships>'
        ],
        "xl/s.xml": [prolog, "<worksheet><sheetData>", *_pieces(rows), "</sheetData></worksheet>"],
        "xl/t.xml": ["<sst>", *_pieces(texts), "</sst>"],
    }
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, pieces in (contents | (parts or {})).items():
            with archive.open(name, "w") as part:
                for piece in pieces:
                    part.write(piece.encode())
    return out.getvalue()


def text_row(*texts):
    return "<row>" + "".join(f'<c t="inlineStr"><is><t>{t}</t></is></c>' for t in texts) + "</row>"


def _pieces(xml):
    return [xml] if isinstance(xml, str) else xml
