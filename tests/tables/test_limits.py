"""Each stated limit is refused in a process that could not hold what it refuses."""

import json
import subprocess
import sys
import zipfile

import pytest

from redraft.tables import TableError, read_table
from redraft.tables.cases.sheet import open_cases
from support.workbooks import raw_workbook, text_row

MEMORY_CAP = 300_000_000
READER = f"""
import json, resource, sys
from redraft.tables import TableError
from redraft.tables.cases.sheet import open_cases
resource.setrlimit(resource.RLIMIT_DATA, ({MEMORY_CAP}, {MEMORY_CAP}))
results = []
for path in sys.argv[1:]:
    try:
        results.append(f"read {{len(list(open_cases(path)))}} cases")
    except (TableError, MemoryError) as error:
        results.append(repr(error))
print(json.dumps(results))
"""
HEADER = text_row("input")
LAUGHS = '<!DOCTYPE x [<!ENTITY a "ha"><!ENTITY b "&a;&a;&a;&a;">]>'


def claiming(size, packed_size=None):
    """A small workbook whose directory says that its last part has this size."""
    data = bytearray(raw_workbook(HEADER + '<row><c t="s"><v>0</v></c></row>'))
    entry = data.rfind(b"PK\x01\x02")
    data[entry + 24 : entry + 28] = size.to_bytes(4, "little")
    if packed_size:
        data[entry + 20 : entry + 24] = packed_size.to_bytes(4, "little")
    return bytes(data)


def many_parts(path):
    with zipfile.ZipFile(path, "w") as archive:
        for number in range(5000):
            archive.writestr(f"{number:0200}", "")


def sparse(path):
    with path.open("wb") as file:
        file.truncate(500_000_001)


LIMITS = {
    "file.csv": (sparse, "limit of 500 MB"),
    "cases.csv": ("input\n" + "q\n" * 100_001, "limit of 100,000 rows"),
    "cases.json": ("[" + '{"input":"q"},' * 100_001 + "{}]", "limit of 100,000 rows"),
    "line.csv": ("input\n" + "q" * 2_000_001, "limit of 2,000,000 characters"),
    "quote.csv": ('input\n"' + f"{'q' * 999}\n" * 2001, "limit of 2,000,000 characters"),
    "wide.csv": ("input" + ",c" * 1000 + "\nq\n", "limit of 1,000 columns"),
    "wide.json": (json.dumps([{n: 1} for n in range(1001)]), "limit of 1,000 columns"),
    "cells.json": (json.dumps([{n % 1000: 1} for n in range(10_001)]), "10,000,000 cells"),
    "name.csv": (f"input,{'c' * 501}\nq,1\n", "limit of 500 characters"),
    "item.json": ('[{"input": [' + "[]," * 1_000_000, "limit of 2,000,000 characters"),
    "line.jsonl": ('{"a": 1}\n{"a": "' + "q" * 2_000_001, "limit of 2,000,000 characters"),
    "deep.json": ("[" * 1_000_000, "limit of 50 levels"),
    "deep.jsonl": ('{"a": 1}\n{"a": ' + "[" * 50 + "]" * 50 + "}", "limit of 50 levels"),
    "turns.csv": ("input,turns\nq," + "[" * 100_000, "limit of 50 levels"),
    "unpacked.xlsx": (lambda: claiming(4_000_000_000), "limit of 1000 MB"),
    "ratio.xlsx": (lambda: claiming(50_000_000), "limit of 300 times"),
    "shared.xlsx": (lambda: claiming(150_000_000, 1_000_000), "limit of 100 MB"),
    "texts.xlsx": (
        lambda: raw_workbook('<row><c t="s"><v>0</v></c></row>', texts="<si></si>" * 2_000_100),
        "limit of 2,000,000 different texts",
    ),
    "lying.xlsx": (lambda: claiming(5), "damaged"),
    "parts.xlsx": (many_parts, "too many parts"),
    "sheets.xlsx": (lambda: raw_workbook(HEADER, sheets=201), "limit of 200 sheets"),
    "entities.xlsx": (lambda: raw_workbook(HEADER, prolog=LAUGHS), "XML entities"),
    "deep.xlsx": (lambda: raw_workbook("<a>" * 1_000_000), "limit of 50 levels"),
    "cell.xlsx": (lambda: raw_workbook(text_row("q" * 3_000_000)), "2,000,000 characters"),
    "wide.xlsx": (lambda: raw_workbook("<row>" + "<c/>" * 1_000_000), "limit of 1,000 columns"),
    "reused.xlsx": (
        lambda: raw_workbook(
            HEADER + "<row>" + '<c t="s"><v>0</v></c>' * 900 + "</row>",
            texts=f"<si><t>{'q' * 1_000_000}</t></si>",
        ),
        "limit of 2,000,000 characters",
    ),
    "repeated.xlsx": (
        lambda: raw_workbook(
            HEADER + '<row><c t="s"><v>0</v></c></row>' * 90_000,
            texts=f"<si><t>{'q' * 1_000_000}</t></si>",
        ),
        "limit of 300 MB",
    ),
}


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limit on a process's memory")
def test_every_limit_is_refused_under_a_memory_cap(tmp_path):
    for name, (content, _) in LIMITS.items():
        path = tmp_path / name
        if isinstance(content, str):
            path.write_text(content)
        elif content in (sparse, many_parts):
            content(path)
        else:
            path.write_bytes(content())
    command = [sys.executable, "-c", READER, *LIMITS]
    output = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    results = dict(zip(LIMITS, json.loads(output.stdout), strict=True))
    assert {name: said for name, said in results.items() if LIMITS[name][1] not in said} == {}


def test_a_sheet_at_the_limit_is_read():
    sheet = open_cases(("input\n" + "q\n" * 100_000).encode())
    assert next(iter(sheet)).input == "q"


def test_the_limits_that_take_seconds_to_reach_hold_when_lowered(monkeypatch):
    monkeypatch.setattr("redraft.tables.formats.workbook.book.MAX_SHARED_TEXTS", 2)
    shared = raw_workbook('<row><c t="s"><v>0</v></c></row>', texts="<si/>" * 3)
    with pytest.raises(TableError, match="limit of 2 different texts"):
        read_table(shared)
    with pytest.raises(TableError, match="limit of 2 rows"):
        list(read_table(raw_workbook(HEADER + text_row("q") * 3), max_rows=2))
    monkeypatch.setattr("redraft.tables.read.MAX_ROWS", 2)
    with pytest.raises(TableError, match="limit of 2 rows"):
        list(read_table(b"input\nq" + b"\n" * 9))
