import csv
import json
import re

import pytest
from typer.testing import CliRunner

from redraft.cli.main import app
from redraft.evals.results import load_results
from redraft.library.queries.judges import load_judge, save_judge
from support.billing import Meter
from support.labelled import judged_eval, label_randomly
from support.scripted_server import error, judgement

NO_MEAN = {"estimate": None, "ci_low": None, "ci_high": None}


def calibrate(*args):
    return CliRunner().invoke(app, ["calibrate", *map(str, args)])


def as_json(*args):
    result = calibrate(*args, "--json")
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


@pytest.fixture
def sheet(tmp_path):
    def write(text):
        (tmp_path / "sheet.csv").write_text(text, encoding="utf-8")
        return tmp_path / "sheet.csv"

    return write


def test_hanna(reference_data, sheet):
    with (reference_data / "hanna" / "ratings.csv").open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["system"] != "Human"]
    path = sheet("AI,People\n" + "".join(f"{r['ChatGPT CH 1']},{r['Coherence']}\n" for r in rows))

    result = as_json("--file", path, "--judge-column", "AI", "--human-column", "People")

    assert (result["n"], result["agreement"], result["kappa"]) == (960, None, None)
    assert (round(result["kendall"], 3), round(result["spearman"], 3)) == (0.217, 0.258)
    assert result["verdict"] == "doubtful"


def test_llmbar(reference_data, sheet):
    with (reference_data / "llmbar" / "verdicts.csv").open(encoding="utf-8") as file:
        rows = [
            f"{row['winner_original']},{row['label']}\n"
            for row in csv.DictReader(file)
            if (row["subset"], row["judge"], row["strategy"]) == ("Natural", "GPT-4", "Vanilla")
        ]
    result = as_json("--file", sheet("judge,human\n" + "".join(rows)))
    assert (result["n"], round(result["kappa"], 4)) == (100, 0.8977)


def test_a_generous_judge_is_corrected(sheet):
    rows = [f"{at % 4 + 2},{at % 4 + 1 if at < 40 else ''}\n" for at in range(400)]
    path = sheet("Judge,Human\n" + "".join(rows) + ",3\nTotal,103\n")

    unsure = as_json("--file", path)
    result = as_json("--file", path, "--random-sample")

    assert (unsure["n"], unsure["verdict"], unsure["corrected_mean"]) == (40, "not_random", NO_MEAN)
    assert (result["n"], result["agreement"], result["judge_mean"]) == (40, 0, 3.5)
    assert result["spearman"] == pytest.approx(1)
    mean = result["corrected_mean"]
    assert 2.3 < mean["ci_low"] < mean["estimate"] == pytest.approx(2.5)
    assert (result["false_passes"]["count"], result["false_passes"]["total"]) == (10, 30)
    assert "Left out: 1 row with no judge's score." in result["notes"]
    shown = calibrate("--file", path, "--random-sample").stdout
    assert re.search(r"Corrected mean +2\.500 \(", shown)


def test_labels_that_are_plainly_picked_are_not_taken_for_random(sheet):
    rows = [f"{at // 100 + 1},{'1' if at < 40 else ''}\n" for at in range(500)]
    result = as_json("--file", sheet("judge,human\n" + "".join(rows)), "--random-sample")
    assert (result["verdict"], result["corrected_mean"]) == ("not_random", NO_MEAN)


def test_undefined_figures_are_null(sheet):
    same = as_json("--file", sheet("judge,human\n" + "pass,pass\n" * 30))
    assert (same["agreement"], same["kappa"], same["spearman"]) == (1, None, None)
    assert same["corrected_mean"]["ci_low"] < same["corrected_mean"]["ci_high"] == 1
    unlabelled = as_json("--file", sheet("judge,human\n4,\n5,\n"))
    assert (unlabelled["n"], unlabelled["agreement"]) == (0, None)
    assert unlabelled["corrected_mean"] == NO_MEAN


@pytest.mark.parametrize(
    ("text", "args", "message"),
    [
        ("judge,person\n1,1\n", [], "no column called"),
        ("judge,human\n1,1\n4,great\n", [], "row 3"),
        ("judge,human\n,1\n,2\n", [], "no scores"),
        ("judge,human\n1e200,1\n", [], "too large"),
        ("judge,human\n1,1\n", ["--judge", "helpfulness"], "either"),
        ("judge,human\n1,1\n", ["--rescore"], "only with --judge"),
    ],
)
def test_bad_input_exits_2(sheet, text, args, message):
    result = calibrate("--file", sheet(text), *args)
    assert result.exit_code == 2
    assert message in result.stderr


def test_an_unknown_judge_is_an_error_and_an_unused_one_has_no_labels():
    assert "no judge called" in calibrate("--judge", "nobody").stderr
    result = as_json("--judge", "helpfulness")
    assert (result["n"], result["kappa"], result["corrected_mean"]) == (0, None, NO_MEAN)


def test_an_edited_rubric_is_tested_on_the_same_labels(project, server):
    people = [1, 2, 4, 5] * 8
    eval_id = judged_eval(project, {"a": [5] * 32}, load_judge(project, "helpfulness").pin())
    label_randomly(project, eval_id, {"a": people}, 32)
    before = as_json("--judge", "helpfulness")
    assert (before["n"], before["verdict"], before["eval_id"]) == (32, "doubtful", eval_id)
    assert before["corrected_mean"]["estimate"] == 3

    save_judge(project, load_judge(project, "helpfulness").changed(rubric="Be strict."))
    server.responder = lambda request: error(401)
    assert calibrate("--judge", "helpfulness", "--rescore").exit_code == 1
    server.responder = lambda r: judgement(people[int(re.search(r"Answer (\d+)", r.last)[1])])
    after = as_json("--judge", "helpfulness", "--rescore")

    assert (after["n"], after["kappa"], after["verdict"]) == (32, 1, "trustworthy")
    assert after["change"]["verdict"] == "better"
    assert after["corrected_mean"] == NO_MEAN
    assert as_json("--judge", "helpfulness", "--judge-version", before["judge_version"]) == before
    assert load_results(project, eval_id).variants[0].pass_rate == 1
    asked = len(server.of_kind("judge"))
    as_json("--judge", "helpfulness", "--rescore")
    assert len(server.of_kind("judge")) == asked


def test_rescoring_that_fails_or_meets_its_cap_exits_1_and_carries_on(project, server):
    label_randomly(project, judged_eval(project, {"a": [5] * 8}), {"a": [4] * 8}, 8)

    def rescore(*flags):
        result = calibrate("--judge", "helpfulness", "--rescore", "--json", *flags)
        found = json.loads(result.stdout)
        return result.exit_code, found["verdict"], " ".join(found["problems"])

    save_judge(project, load_judge(project, "helpfulness").changed(model="scripted-model"))
    server.responder = lambda request: error(400)
    status, verdict, problems = rescore("--concurrency", 1, "--requests-per-minute", 60_000)
    assert (status, verdict, "HTTP 400" in problems) == (1, "too_few_scores", True)
    assert server.peak_in_flight == 1

    meter = Meter(server)
    for flags in (["--max-spend", 0.02], []):
        status, _, problems = rescore(*flags)
        assert (status, "spend cap of $0.02" in problems) == (1, True)
    assert 0 < meter.billed <= 0.02
    assert rescore("--max-spend", 1) == (0, "too_few_labels", "")
    assert calibrate("--judge", "helpfulness", "--max-spend", 1).exit_code == 2
    assert calibrate("--judge", "helpfulness", "--rescore", "--max-spend", 0).exit_code == 2
