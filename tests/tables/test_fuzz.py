"""Whatever the bytes, a reader gives sound cases or a TableError, and never anything else."""

import csv
import io
import json
from contextlib import suppress
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from redraft.scorers.checks import parse_check
from redraft.tables import TableError, parse_number, read_table
from redraft.tables.cases.sheet import has_text, open_cases
from support.downloads import cases_file
from support.workbooks import raw_workbook, text_row, workbook

fuzz = settings(max_examples=200)
INPUTS = Path(__file__).parents[1] / "inputs"
SAMPLES = [path.read_bytes() for path in sorted([*INPUTS.glob("*.csv"), *INPUTS.glob("files/*")])]
SAMPLES += [
    b'{"cases": [{"input": "a", "turns": [{"role": "user", "content": "b"}], "vars": {"c": 1}}]}',
    b'{"vars": {"query":"a"},"assert": [{"type": "word-count", "value": {"max":3}}]}\n{"input": 1}',
    "input\t__expected\tchecks\nq\tcontains-any: a,b\tjson\n".encode("utf-16"),
    workbook(S=[["input", "expected"], ["a", 1.5]]),
]
TOKENS = ["input", "turns", "checks", "vars", "assert", "type", "role", "__expected", '"',
          ",", ";", "\t", "\n", "\r", "|", "[", "]", "{", "}", ":", "1", "null", " ", "'",
          "is-json", "\\ud800", "é", "\x00", "sep=", "```"]  # fmt: skip
XML = ["<row>", '<row r="9">', '<row r="x">', "</row>", "<c>", '<c t="s">', '<c s="5" r="B2">',
       '<c t="b">', '<c r="">', '<c t="str">', "</c>", "<v>0</v>", "<v>-1</v>", "<v>1e999</v>",
       "<v>nan</v>", "<v>_xD800_</v>", "<t>a</t>", "<f/>", "<rPh/>"]  # fmt: skip


def survives(data, name="f.csv"):
    try:
        cases = list(open_cases(data, name=name, validate_check=parse_check))
    except TableError as error:
        assert name in str(error)
        return
    assert cases
    assert all(any(map(has_text, (case.input, *case.vars.values()))) for case in cases)
    assert cases_file(cases, "jsonl")


@fuzz
@given(st.sampled_from(SAMPLES), st.lists(st.tuples(st.integers(0, 5000), st.binary(max_size=3))))
def test_damaged_files(sample, edits):
    data = bytearray(sample)
    for place, new in edits[:3]:
        data[place % len(data) : place % len(data) + 1] = new
    survives(bytes(data))


@fuzz
@given(st.lists(st.sampled_from(TOKENS), max_size=25), st.sampled_from(["f.csv", "f.json"]))
def test_a_soup_of_syntax(tokens, name):
    survives("".join(tokens).encode(), name)


KEYS = st.sampled_from(
    [
        "input",
        "inputs",
        "question",
        "turns",
        "messages",
        "outputs",
        "answer",
        "ideal",
        "choices",
        "options",
        "instruction",
        "name",
        "role",
        "content",
        "text",
        "label",
        "labels",
        "stem",
        "vars",
        "context",
        "mc1_targets",
        "reference",
        "A",
        "B",
    ]
)
VALUES = st.recursive(
    st.sampled_from([None, 0, 1, "", "A", "user", "system", "a b", "[1]", "{}"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=6,
)


@fuzz
@given(
    st.sampled_from(["input", "question", "turns"]),
    VALUES,
    st.dictionaries(KEYS, VALUES, max_size=3),
)
def test_a_soup_of_shapes(name, question, rest):
    survives(json.dumps({name: question or "q"} | rest).encode(), "f.jsonl")


@fuzz
@given(st.lists(st.sampled_from(XML), max_size=4))
def test_a_soup_of_sheet_xml(tags):
    for rows in ("".join(tags), f"<row><c>{''.join(tags)}</c></row>"):
        survives(raw_workbook(text_row("input") + rows, texts="<si><t>a</t></si>"))


@fuzz
@given(st.text("0123456789.,' -+e%$()", max_size=9) | st.text(max_size=4))
def test_numbers_are_finite_or_refused(text):
    with suppress(TableError):
        number = parse_number(text)
        assert number is None or abs(number) < float("inf")


@fuzz
@given(
    st.lists(st.lists(st.text('a,;\t|"\r\n ', max_size=5), min_size=2, max_size=2), max_size=4),
    st.sampled_from(",;\t|"),
)
def test_rows_agree_with_the_csv_module(rows, separator):
    out = io.StringIO()
    csv.writer(out, delimiter=separator, quoting=csv.QUOTE_ALL).writerows([["x", "y"], *rows])
    table = read_table(out.getvalue().encode(), hints=["x", "y"])
    assert [list(row.cells.values()) for row in table] == [r for r in rows if "".join(r).strip()]
