import csv
import io
from datetime import UTC, datetime

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from openpyxl import load_workbook

from redraft.core.records import Case, Turn
from redraft.tables import TableError, write_xlsx
from redraft.tables.cases.export import FORMATS
from redraft.tables.cases.sheet import has_text
from support.downloads import cases_file, csv_file, written
from support.suites import read_cases

FORMULAS = ["=1+1", "+SUM(A1)", "-2+3", "@cmd", "\t=1", "\r=1"]
AWKWARD = [*FORMULAS, "'", "'=", " ", "\n", "\r\n", '"', ",", ";", "|", "_x000D_", "\x00",
           "\ufeff", "007", "NA", "question", "User:", "[", "```", "sep=;",
           "é", "😀", "\u2028", "\x85"]  # fmt: skip

texts = st.lists(st.sampled_from(AWKWARD) | st.text(max_size=4), max_size=4).map("".join)
filled = texts.filter(has_text)
optional = st.none() | filled
cases = st.builds(
    Case,
    id=st.just("") | filled,
    input=filled,
    expected=optional,
    context=optional,
    instructions=optional,
    expected_behaviour=optional,
    went_wrong=optional,
    turns=st.lists(st.builds(Turn, content=texts), max_size=2),
    checks=st.lists(texts, max_size=2),
    vars=st.dictionaries(texts, texts, max_size=2) | st.fixed_dictionaries({"plan": texts}),
)


@pytest.mark.parametrize("format", FORMATS)
@settings(max_examples=40)
@given(suite=st.lists(cases, min_size=1, max_size=3, unique_by=lambda case: case.id))
@example(suite=[Case(input=text) for text in AWKWARD if has_text(text)])
@example(suite=[Case(input=" a ", vars={"question": "b"}), Case(input="#N/A?", vars={"id": ""})])
def test_export_then_import_changes_nothing(format, suite):
    assert read_cases(cases_file(suite, format), name=f"suite.{format}") == suite


@pytest.mark.parametrize("format", FORMATS)
def test_cases_with_only_variables_come_back(format):
    suite = [Case(vars={"question": "a", "topic": "b"}), Case(vars={"topic": "c"})]
    assert read_cases(cases_file(suite, format), name=f"s.{format}", need_question=False) == suite


def test_no_csv_cell_starts_a_formula_but_numbers_stay_numbers():
    data = csv_file(["=name"], [[value] for value in [*FORMULAS, "a;=1", -1.5, "-3", None]])
    rows = list(csv.reader(io.StringIO(data.decode("utf-8-sig"), newline="")))
    assert rows == [
        ["'=name"],
        *([f"'{text}"] for text in FORMULAS),
        ["a;=1"],
        ["-1.5"],
        ["-3"],
        [],
    ]
    assert b'"a;=1"' in data


def test_no_xlsx_cell_is_a_formula_and_values_keep_their_types():
    when = datetime(2026, 1, 2, 3, 4, tzinfo=UTC)
    row = {"=a": "=1+1", "b": "#N/A", "c": 0.5, "d": True, "e": when, "f": float("nan"), "g": [1]}
    sheet = load_workbook(io.BytesIO(written(write_xlsx, {"a/b": (list(row), [row])}))).active
    assert [(cell.value, cell.data_type) for cell in sheet[2]] == [
        ("=1+1", "s"), ("#N/A", "s"), (0.5, "n"), (True, "b"), (when.replace(tzinfo=None), "d"),
        (None, "n"), ("[1]", "s"),
    ]  # fmt: skip
    assert sheet["A1"].data_type == "s"


def test_text_too_long_for_xlsx_is_marked_in_results_and_refused_in_a_suite():
    cell = load_workbook(io.BytesIO(written(write_xlsx, {"a": (["a"], [["x" * 40_000]])}))).active[
        "A2"
    ]
    assert (len(cell.value), cell.value[-19:]) == (32_767, "[cut to fit a cell]")
    with pytest.raises(TableError, match="Export CSV or JSON instead"):
        cases_file([Case(input="😀" * 20_000)], "xlsx")


def test_too_many_rows_for_xlsx_leave_the_old_file_and_no_other(tmp_path, monkeypatch):
    monkeypatch.setattr("redraft.tables.write.XLSX_ROWS", 3)
    (folder := tmp_path / "out").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(folder))
    write_xlsx(folder / "a.xlsx", {"a": (["n"], [[1], [2]])})
    with pytest.raises(TableError, match="3 rows at most"):
        write_xlsx(folder / "a.xlsx", {"a": (["n"], [[7], [8], [9]])})
    assert list(load_workbook(folder / "a.xlsx").active.values) == [("n",), (1,), (2,)]
    assert list(folder.iterdir()) == [folder / "a.xlsx"]


@pytest.mark.parametrize("format", FORMATS)
def test_a_key_that_was_saved_later_is_left_out(format, monkeypatch):
    monkeypatch.setenv("SERPER_API_KEY", key := "a1b2c3d4e5f6a7b8c9d0")
    data = cases_file([Case(input=f"Is {key} valid?")], format)
    assert read_cases(data, name=f"s.{format}")[0].input == "Is [redacted] valid?"
