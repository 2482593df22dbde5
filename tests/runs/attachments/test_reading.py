"""What is read from each kind of file."""

import csv
import io
import json
import random
import zipfile
from datetime import date, datetime

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from redraft import RedraftError
from redraft.runs.attachments import documents
from redraft.runs.attachments.attaching import attach, attach_all
from redraft.tables import ChoiceNeeded
from redraft.tables.choices import SheetChoices
from redraft.tables.formats import delimited
from redraft.tables.formats.source import Source
from redraft.tables.formats.workbook import book
from redraft.tables.sandbox.result import QueryError
from redraft.tools.attached.passages import best_passages, pieces
from support.attached import FILES, POLICY, SALES, attach_text, select
from support.workbooks import raw_workbook, text_row


def test_a_spreadsheets_csv_has_real_numbers_and_dates_and_no_title_or_total(project):
    sales = attach(project, SALES)
    assert select(project, "FROM sales LIMIT 1", sales) == [
        ("007", "North", date(2026, 1, 5), 1200.5, 0.1, True)
    ]
    assert select(project, "SELECT count(*), sum(Amount) FROM sales", sales) == [(3, 1301.72)]
    assert 'Row 7 ("Total") is a total, and is left out.' in sales.notes


def test_each_sheet_of_a_workbook_is_a_table_unless_one_is_chosen(project):
    both = attach(project, FILES / "sales.xlsx")
    joined = (
        "SELECT sum(Amount), max(Target) FROM sales_orders JOIN sales_sales_targets USING (Region)"
    )
    assert select(project, joined, both) == [(1301.724, 1000)]
    one = attach(project, FILES / "sales.xlsx", SheetChoices(sheet="sales targets"))
    assert select(project, "SELECT sum(Target) FROM sales", one) == [(1500,)]


def test_hidden_rows_are_asked_about(project):
    hidden = text_row("2").replace("<row", '<row hidden="1"')
    data = raw_workbook(text_row("n") + text_row("1") + hidden)
    with pytest.raises(ChoiceNeeded, match="1 hidden row"):
        attach(project, data, name="t.xlsx")
    shown = attach(project, data, SheetChoices(hidden_rows="skip"), "t.xlsx")
    assert select(project, "FROM t", shown) == [(1,)]


COLUMNS = [
    (["1.234,50", "7", "-0,5"], "DECIMAL(18,2)", ["1234.50", "7.00", "-0.50"], ""),
    (["$1,200.10", "($3.00)", "−4"], "DECIMAL(18,2)", ["1200.10", "-3.00", "-4.00"], "is in $"),
    (["1 200", "12'000", "+3"], "BIGINT", ["1200", "12000", "3"], ""),
    (["1,234,567", "1,234"], "BIGINT", ["1234567", "1234"], ""),
    (["1e-3", "2.5E2"], "DOUBLE", ["0.001", "250.0"], ""),
    (["7%", "12.5%", "0"], "DECIMAL(18,3)", ["0.070", "0.125", "0.000"], "fractions"),
    (["9007199254740993", "1"], "BIGINT", ["9007199254740993", "1"], ""),
    (["1", "N/A", "", "3"], "BIGINT", ["1", None, None, "3"], '1 cell like "N/A"'),
    (["1,234", "5,678"], "VARCHAR", None, "decimal mark or a mark of thousands"),
    (["1.5", "2,5"], "VARCHAR", None, "some a decimal comma"),
    (["$5", "€6"], "VARCHAR", None, "mixes units"),
    (["50%", "50"], "VARCHAR", None, "mixes units"),
    (["1", "2", "tbd"], "VARCHAR", None, 'row 4 has "tbd"'),
    (["01234", "99999"], "VARCHAR", None, ""),
    (["+447911123456", "+447911123457"], "VARCHAR", None, ""),
    (["NA", "DE", "yes"], "VARCHAR", None, ""),
    (["01/02/2026", "03/04/2026"], "VARCHAR", None, "the day or the month first"),
    (["1/2/26", "12/31/26"], "DATE", ["2026-01-02", "2026-12-31"], ""),
    (["01.02.2026", "03.04.2026"], "DATE", ["2026-02-01", "2026-04-03"], ""),
    (["5 Jan 2026", "March 7, 2026", "08-Feb-26"], "DATE",
     ["2026-01-05", "2026-03-07", "2026-02-08"], ""),
    (["2026-01-05T23:30:00-02:00", "2026-01-07"], "TIMESTAMP",
     ["2026-01-06 01:30:00", "2026-01-07 00:00:00"], ""),
    (["13/1/2026 2:05 PM"], "TIMESTAMP", ["2026-01-13 14:05:00"], ""),
    (["2026-01-05", "2026-01-06", "2026-02-30"], "VARCHAR", None, 'row 4 has "2026-02-30"'),
    (["1.2.3", "1.10.12"], "VARCHAR", None, ""),
]  # fmt: skip


@pytest.mark.parametrize(
    ("cells", "kind", "values", "note"), COLUMNS, ids=lambda each: str(each)[:20]
)
def test_a_column_is_typed_only_where_every_cell_has_one_reading(
    project, cells, kind, values, note
):
    read = attach_text(project, "name\tv\n" + "".join(f"x\t{cell}\n" for cell in cells))
    [table] = read.contents.tables
    assert (table.columns["v"], [row[1] for row in table.sample]) == (kind, values or cells)
    assert note in " ".join(read.notes) if note else not read.notes


def test_other_columns_settle_a_decimal_mark_and_a_late_cell_is_never_lost(project):
    [table] = attach_text(project, "a;b\n1.234;0,5\n").contents.tables
    assert table.sample == [["1234", "0.5"]]
    late = attach_text(project, "k,n\n" + "".join(f"x,{n}\n" for n in range(70_000)) + "x,12 kg\n")
    assert late.notes == ['Column "n" is text, as row 70,002 has "12 kg", which is not a number.']
    assert select(project, "SELECT count(n) FROM t", late) == [(70_001,)]


def test_footnotes_go_and_subtotals_are_pointed_out(project):
    read = attach_text(project, "who,n\nA,1\nA total,1\nB,2\nTotal,3\n\nSource: finance\nDraft\n")
    assert [row[0] for row in read.contents.tables[0].sample] == ["A", "A total", "B"]
    assert "is a footnote" in read.notes[1]
    assert 'such as row 3 ("A total")' in read.notes[-1]


@pytest.mark.parametrize("how", ["parquet", "records", "lines", "columns", "wrapped", "txt"])
def test_tables_as_pandas_writes_them(project, tmp_path, how):
    frame = pd.DataFrame({"n": [1.5, 2.125, 3], "at": [datetime(2026, 1, 5, 9)] * 3})
    path = tmp_path / f"My data.{how if how in ('parquet', 'txt') else 'json'}"
    if how == "parquet":
        frame.to_parquet(path)
    elif how == "txt":
        frame.to_csv(path, sep="\t", index=False, encoding="utf-16")
    else:
        orient = "columns" if how == "columns" else "records"
        text = frame.to_json(orient=orient, lines=how == "lines", date_format="iso")
        path.write_text(f'{{"page": 1, "orders": {text}}}' if how == "wrapped" else text)
    found = select(project, 'SELECT sum(n), max("at") FROM my_data', attach(project, path))
    assert found == [(6.625, datetime(2026, 1, 5, 9))]


def test_prose_and_settings_are_documents(project):
    for name, text in [
        ("a.txt", "Dear Sam, hello.\nWell, it broke.\nSo, goodbye.\n"),
        ("a.json", json.dumps({"retries": 3, "hosts": ["a", "b"]})),
    ]:
        assert attach_text(project, text, name).contents.pages == [text.strip()]


@pytest.mark.parametrize(
    "sql",
    [
        f"FROM read_csv('{SALES}')",
        f"FROM '{SALES}'",
        "FROM runs",
        "COPY sales TO 'out.csv'",
        "DROP VIEW sales",
        "SELECT 1; SET enable_external_access = true",
    ],
)
def test_a_query_reaches_nothing_but_the_attached_tables(project, sql):
    with pytest.raises(QueryError, match=r"only the tables|does not exist|Only one SELECT"):
        select(project, sql, attach(project, SALES))


def test_awkward_names_stay_names(project):
    text = 'a,A,"x""; DROP",select\n1,2,3,4\n'
    files = [attach_text(project, text + "\n" * at, "o'rder\".csv") for at in range(2)]
    assert select(project, "FROM o_rder UNION FROM o_rder_2", *files) == [(1, 2, 3, 4)]


def test_a_pdf_keeps_its_pages_and_word_its_tables_footnotes_and_tracked_changes(project):
    pages = attach(project, POLICY).contents.pages
    assert [page.split()[0] for page in pages] == ["Refunds", "Delivery", "Warranty"]
    [text] = attach(project, FILES / "policy.docx").contents.pages
    for wanted in ("# Delivery", "| Next day | £7.50 |", "are never refunded", "Limescale", "café"):
        assert wanted in text


def bomb():
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("word/document.xml", "<a>" + "<b/>" * 5_000_000 + "</a>")
    return packed.getvalue()


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("scan.pdf", None, "is a scan"),
        ("encrypted.pdf", None, "is encrypted"),
        ("cut.pdf", POLICY.read_bytes()[:3000], "is damaged"),
        ("cut.docx", (FILES / "policy.docx").read_bytes()[:3000], "is damaged"),
        ("cut.xlsx", (FILES / "sales.xlsx").read_bytes()[:3000], "is damaged"),
        ("cut.parquet", b"PAR1\x15" + b"x" * 100, "is damaged"),
        ("locked.docx", b"\xd0\xcf\x11\xe0" + b"\0" * 100, "is encrypted, or is an old"),
        ("bomb.docx", bomb, "limit of 150 MB"),
        ("long.txt", lambda: b"word " * 2_000_001, "limit of 10,000,000 characters"),
        ("photo.png", b"\x89PNG", "not a kind of file"),
        ("photo.txt", b"\x89PNG\0\0\1", "not a kind of file"),
        ("blank.md", b" \n", "has no text"),
        ("header.csv", b"a,b\n", "no rows"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_file_that_cant_be_read_names_its_cause(project, monkeypatch, name, content, cause):
    monkeypatch.setattr(documents, "_MEMORY_MB", 150)
    content = content() if callable(content) else content or FILES / name
    with pytest.raises(RedraftError, match=cause) as refusal:
        attach(project, content, name=name)
    assert name in str(refusal.value)
    assert list(project.folder.glob("scratch/*")) == []


def test_a_file_counts_once_and_two_with_one_name_are_told_apart(project, tmp_path):
    (other := tmp_path / "policy.pdf").write_bytes(POLICY.read_bytes() + b"\n")
    names = [each.name for each in attach_all(project, [POLICY, other, str(POLICY)])]
    assert names == ["policy.pdf", "policy 2.pdf"]


def test_a_key_in_a_file_is_not_stored(project, server):
    key = "sk-test-0123456789abcdef"
    table, text = attach_text(project, f"k,n\n{key},1\n"), attach_text(project, key, "a.md")
    assert key not in str([table.contents, text.contents])


@pytest.mark.parametrize(
    ("text", "asked"),
    [
        ("Parcels were refunded.", 'Is a refund (AND NOT "more") possible?*'),
        ("Le café est fermé.", "cafe"),
        ("退货需要收据。", "收据在哪里"),
        ("การคืนเงินใช้เวลาห้าวัน", "คืนเงินกี่วัน"),
    ],
)
def test_search_finds_stems_accents_and_unspaced_words(project, text, asked):
    filler = "Nothing here. " * 80
    document = attach_text(project, f"{filler}\n\n{text}\n\n{filler}", "a.md")
    assert text in best_passages([document], asked, 1)[0].text


@given(st.text("ab .\n#", max_size=300), st.integers(4, 60))
def test_pieces_are_short_and_lose_nothing(text, longest):
    cut = list(pieces(text, longest))
    assert all(0 < len(each) <= longest for each in cut)
    assert "".join("".join(cut).split()) == "".join(text.split())


@settings(max_examples=400)
@given(st.text("a ,\"'=\t\u00a0", max_size=12))
def test_the_quick_way_to_split_a_line_agrees_with_the_careful_one(line):
    if '"' in line and delimited._regular_line(",")(line):
        assert next(csv.reader([line])) == delimited._split_quoted(line, str, ",", "here")
        assert list(delimited.delimited_rows(Source("t", line.encode()), "utf-8", ","))


def test_the_quick_way_through_a_workbook_agrees_with_the_parser(monkeypatch):
    with zipfile.ZipFile(FILES / "sales.xlsx") as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    head, *rows, tail = parts["xl/worksheets/sheet1.xml"].split(b"</row>")
    odd = [
        rows[1].replace(b'hidden="false"', b'hidden="true"'),
        rows[2] + b'<c r="G5" t="inlineStr"><is><t>a &amp; b</t></is></c>',
        rows[3] + b'<c r="H6" s="0"/><c r="AB6"><f t="shared" si="0"/><v>1E-3</v></c>',
    ]
    mixed = random.Random(0).choices([*rows * 60, *odd], k=4000)
    parts["xl/worksheets/sheet1.xml"] = b"</row>".join([head, *mixed, tail])
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)

    def read(is_regular):
        monkeypatch.setattr(book, "is_regular", is_regular)
        opened = book.Workbook(Source("t.xlsx", packed.getvalue()))
        return list(opened.rows("Orders")), opened.hidden_rows("Orders")

    taken, is_regular = [], book.is_regular
    quick = read(lambda piece: taken.append(is_regular(piece)) or taken[-1])
    assert (quick, set(taken)) == (read(lambda _: False), {True, False})
    assert quick[1]
