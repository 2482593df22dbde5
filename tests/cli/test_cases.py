import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

from redraft.cli.main import app
from support.suites import saved_cases
from support.workbooks import workbook

INPUTS = Path(__file__).parents[1] / "inputs"


def cases(*arguments):
    return CliRunner().invoke(app, ["cases", *map(str, arguments)])


def test_json_is_one_document_and_notes_go_to_standard_error():
    result = cases(INPUTS / "title-and-gaps.csv", "--json")
    found = json.loads(result.stdout)
    assert [case["expected"] for case in found] == ["Tomorrow", "€5", "007", "NA"]
    assert found[0].keys() >= {"id", "input", "expected", "context", "vars"}
    assert "Row 3 is the header" in result.stderr


def test_a_file_with_no_question_column_is_a_usage_error():
    result = cases(INPUTS / "no-question-column.csv", "--json")
    assert (result.exit_code, result.stdout) == (2, "")
    assert '"region", "owner", "notes"' in result.stderr
    assert "--input-column" in result.stderr


def test_the_reading_is_shown_and_can_be_saved(project):
    result = cases(INPUTS / "no-question-column.csv", "--input-column", "notes", "--save", "calls")
    assert 'Question: column "notes"' in result.stdout
    assert "Variables: {{region}}, {{owner}}" in result.stdout
    assert saved_cases(project, "calls")[0].input == "call back"


@pytest.mark.parametrize("name", ["config.yaml", "tests.yaml"])
def test_promptfoos_yaml_is_refused_by_name(name):
    result = cases(INPUTS / "files" / name)
    assert result.exit_code == 2
    assert f"{name} is YAML" in result.stderr


def test_the_flags_that_a_sheet_with_no_header_asks_for_work_in_an_eval(server):
    file = INPUTS / "files" / "no-header.tsv"
    flags = ["--header-row", "0", "--input-column", "1", "--expected-column", "2"]
    refusal = cases(file).stderr
    assert "--header-row 0" in refusal
    assert " ".join(flags[2:]) in refusal
    assert len(json.loads(cases(file, *flags[:2], "--json").stdout)) == 2
    server.responder = lambda request: "7" if "Ann" in request.text else "8"
    command = ["eval", str(file), "--variant", "direct", "--check", "number", "--json", *flags]
    [variant] = json.loads(CliRunner().invoke(app, command).stdout)["variants"]
    assert (variant["runs"], variant["pass_rate"]) == (2, 1)


def test_hidden_rows_are_a_question(tmp_path):
    def hide(book):
        for number in (3, 5):
            book["S"].row_dimensions[number].hidden = True

    file = tmp_path / "f.xlsx"
    file.write_bytes(workbook(hide, S=[["question"], ["a"], ["b"], ["c"]]))
    result = cases(file)
    assert result.exit_code == 2
    assert "1 hidden row, from row 3" in result.stderr
    for choice, wanted in (("skip", "ac"), ("include", "abc")):
        found = json.loads(cases(file, "--hidden-rows", choice, "--json").stdout)
        assert "".join(case["input"] for case in found) == wanted


def test_files_of_scores_and_labels_take_the_same_flags(tmp_path):
    file = tmp_path / "f.csv"
    file.write_text("".join(f"{n},old,1,1\n{n},new,3,3\n" for n in range(8)), encoding="utf-16")

    def run(*command):
        shared = ["--file", str(file), "--header-row", "0", "--encoding", "utf-16", "--json"]
        return json.loads(CliRunner().invoke(app, [*command, *shared]).stdout)

    columns = ["--case-column", "1", "--variant-column", "2", "--score-column", "Column 3"]
    assert run("compare", "--baseline", "old", *columns)["comparisons"][0]["diff"] == 2
    assert run("calibrate", "--judge-column", "3", "--human-column", "4")["agreement"] == 1
