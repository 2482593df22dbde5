import json

import pytest
from typer.testing import CliRunner

from redraft.cli.main import app
from support.compared import graded_eval


def compare(*arguments):
    return CliRunner().invoke(app, ["compare", *map(str, arguments)])


@pytest.fixture
def sheet(tmp_path):
    def write(**variants):
        rows = [f"{n},{v},{x}" for v, scores in variants.items() for n, x in enumerate(scores)]
        (tmp_path / "scores.csv").write_text("\n".join(["case,variant,score", *rows]))
        return tmp_path / "scores.csv"

    return write


def test_a_file_gives_the_contracts_keys_and_touches_no_history(sheet, home):
    file = sheet(A=[1] * 17 + [0] * 9 + [1] * 174, B=[0] * 17 + [1] * 183)
    result = compare("--file", file, "--baseline", "A", "--json", "--fail-if-worse")
    assert result.exit_code == 0
    (found,) = json.loads(result.stdout)["comparisons"]
    expected = {"variant": "B", "n": 200, "diff": -0.04, "ci_low": -0.0936, "ci_high": 0.0106}
    expected |= {"p_value": 0.1686, "p_adjusted": 0.1686, "wins": 9, "losses": 17}
    assert {key: found[key] for key in expected} == pytest.approx(expected, abs=1e-4)
    assert found["verdict"] == "inconclusive"
    assert not list(home.glob("*.duckdb"))


@pytest.mark.parametrize(
    ("scores", "flags", "status", "verdict"),
    [
        ([0] * 9, [], 0, "worse"),
        ([0] * 9, ["--fail-if-worse"], 1, "worse"),
        ([0] * 9, ["--fail-if-worse", "--lower-is-better"], 0, "better"),
        ([""] * 9, ["--fail-if-worse"], 1, "inconclusive"),
    ],
)
def test_the_gate(sheet, scores, flags, status, verdict):
    result = compare("--file", sheet(A=[1] * 9, B=scores), "--baseline", "A", "--json", *flags)
    assert result.exit_code == status
    assert json.loads(result.stdout)["comparisons"][0]["verdict"] == verdict


def test_undefined_numbers_are_null(sheet):
    result = compare("--file", sheet(A=[1, ""], B=["", 2]), "--baseline", "A", "--json")
    found = json.loads(result.stdout)["comparisons"][0]
    assert [found[key] for key in ("n", "diff", "ci_low", "p_adjusted")] == [0, None, None, None]


def test_an_eval_in_words_and_as_a_report(project, tmp_path):
    graded_eval(project, {"A": [2, 3] * 4, "B": [5] * 8, "C": [1] * 8})
    options = ["--scorer", "helpfulness", "--variant", "B", "--report", tmp_path / "r.html"]
    result = compare("last", "--baseline", "A", *options)
    assert result.stdout.startswith("B is better")
    assert all(figure in result.stdout.splitlines()[0] for figure in ("2.50", "+2.05", "+2.95"))
    assert "helpfulness has not been checked" in result.stdout
    assert "C is" not in result.stdout
    assert "2.50 higher" in (tmp_path / "r.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "either an eval's id or --file"),
        (["last", "--file", "FILE"], "either an eval's id or --file"),
        (["nope"], "no eval with the id nope"),
        (["last", "--lower-is-better"], "go with --file"),
        (["--file", "missing.csv"], "missing.csv"),
        (["--file", "FILE", "--variant", "A"], "no other variant"),
        (["--file", "FILE", "--variant", "Z"], 'no variant called "Z"'),
        (["--file", "FILE", "--scorer", "tone"], 'no column called "tone"'),
        (["--file", "FILE", "--report", "no/such/folder/r.html"], "Can't write"),
    ],
)
def test_bad_usage_exits_with_2(sheet, arguments, message):
    file = sheet(A=[1], B=[0])
    result = compare(*(file if each == "FILE" else each for each in arguments), "--baseline", "A")
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr
