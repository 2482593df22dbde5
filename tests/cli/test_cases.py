import json
from pathlib import Path

from typer.testing import CliRunner

from redraft.cli.main import app
from redraft.evals.suites import load_suite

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


def test_the_reading_is_shown_and_can_be_saved():
    result = cases(INPUTS / "no-question-column.csv", "--input-column", "notes", "--save", "calls")
    assert 'Question: column "notes"' in result.stdout
    assert "Variables: {{region}}, {{owner}}" in result.stdout
    assert load_suite("calls").cases[0].input == "call back"
