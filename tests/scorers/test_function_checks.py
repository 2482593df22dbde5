import json
import math
import sys
from functools import partial

import numpy as np
import pytest
from typer.testing import CliRunner

import redraft
from redraft import RedraftError, Score
from redraft.cli.main import app
from redraft.scorers.checks import function
from redraft.scorers.checks.function import FunctionCheck
from support.evals import GOOD, SLOPPY, doubler, sums

CASES = [{"input": "ab", "expected": "AB"}, {"input": "abcd", "expected": "no"}]


def evaluated(*checks, cases=CASES):
    return redraft.evaluate(cases, {"mine": str.upper}, checks=checks)


def right(answer, expected):
    return answer == expected


def length(answer):
    return len(answer)


def test_a_bool_passes_or_fails_and_a_number_does_neither():
    [variant] = evaluated(right, length).variants
    assert (variant.passed, variant.failed, variant.unscored, variant.pass_rate) == (1, 1, 0, 0.5)
    assert [(each.mean, each.pass_rate, each.scored) for each in variant.scores.values()] == [
        (0.5, 0.5, 2),
        (3, None, 2),
    ]
    assert evaluated(length).variants[0].pass_rate is None


def test_it_gets_what_it_names_as_a_copy_and_may_be_async():
    async def meddles(run, case):
        passed = run.answer == case.input.upper()
        run.rounds[0].answer = case.expected = "changed"
        return passed

    scores = evaluated(meddles, right).variants[0].scores
    assert (scores["meddles"].pass_rate, scores["right"].pass_rate) == (1, 0.5)


@pytest.mark.parametrize(
    ("result", "value", "passed"),
    [
        (np.True_, 1, True),
        (np.float32(0.5), 0.5, None),
        (Score(value=0.7, passed=False, reason="Close."), 0.7, False),
        (Score(passed=True), 1, True),
        (Score(reason="Can't tell."), None, None),
        *((junk, None, None) for junk in (None, "yes", math.nan, 10**400, [True], np.ones(2))),
    ],
    ids=lambda each: type(each).__name__,
)
def test_only_a_bool_a_number_or_a_score_counts(result, value, passed):
    evaluated(lambda answer: result, cases=["a"])
    [run_id] = redraft.sql("SELECT run_id FROM runs").run_id
    [score] = redraft.load_run(run_id).scores
    assert (score.value, score.passed) == (value, passed)


def test_one_that_fails_or_hangs_is_unscored_lets_no_run_pass_and_can_be_retried(monkeypatch):
    state = {"broken": True}

    def flaky(answer):
        if state["broken"]:
            raise OSError("no network")
        return True

    results = evaluated("min_words:1", flaky)
    assert (results.variants[0].unscored, results.variants[0].pass_rate) == (2, 0)
    assert "no network" in results.problems()[0]
    state["broken"] = False
    with pytest.raises(RedraftError, match="checks="):
        redraft.resume_eval(errors_only=True)
    again = redraft.resume_eval(errors_only=True, checks=flaky)
    assert (again.variants[0].pass_rate, again.problems()) == (1, [])

    async def hangs(answer):
        await function.asyncio.Event().wait()

    monkeypatch.setattr(function, "LONGEST_SECONDS", 0.01)
    assert evaluated(hangs).variants[0].unscored == 2


def test_a_case_with_no_expected_answer_is_unscored():
    with pytest.warns(UserWarning, match="needs an expected answer"):
        results = evaluated(right, cases=[CASES[0], {"input": "x"}])
    assert (results.variants[0].passed, results.variants[0].unscored) == (1, 1)


@pytest.mark.parametrize(
    "check", [lambda output: True, lambda: True, lambda answer, limit: True, 3]
)
def test_what_cant_be_called_with_the_names_on_offer_is_refused(check):
    with pytest.raises(RedraftError, match="A check"):
        evaluated(check)


def test_its_version_follows_its_code_and_the_plain_values_that_it_uses():
    def under(limit):
        return lambda answer: len(answer) < limit

    def within(answer, limit=1):
        return len(answer) < limit

    class Within:
        def __init__(self, limit):
            self.limit = limit

        def __call__(self, answer):
            return len(answer) < self.limit

    def versions():
        checks = [under(1), under(2), lambda answer: len(answer) > 1, within, Within(1), Within(2)]
        return [FunctionCheck.of(each).version for each in [*checks, partial(within, limit=2)]]

    assert len(set(versions())) == 7 and versions() == versions()


def test_compare_has_the_mean_of_a_number_and_the_passes_of_a_score(server):
    server.responder = doubler
    checks = {"size": length, "sure": lambda answer: Score(value=7, passed="Perhaps" not in answer)}
    results = redraft.evaluate(sums(4), [GOOD, SLOPPY], checks=checks)
    means = [each.scores["size"].mean for each in results.variants]
    diffs = [
        redraft.compare("last", "good", **metric)["comparisons"][0]["diff"]
        for metric in ({"scorer": "size"}, {"scorer": "sure"}, {})
    ]
    assert diffs == [means[1] - means[0], 0, -0.5]


def test_other_scorers_can_be_added_without_it():
    evaluated(right)
    results = redraft.score_eval(checks="max_words:1")
    assert (results.status, results.variants[0].pass_rate) == ("finished", 0.5)


def test_the_command_line_names_one_and_a_misspelt_check_is_still_that(
    server, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "cases.csv").write_text("question\nWhy?\n")
    (tmp_path / "our_rules.py").write_text("def size(answer): return len(answer)")
    start = ["eval", "cases.csv", "--variant", "direct", "--json", "--check"]
    done = CliRunner().invoke(app, [*start, "our_rules:size"])
    [variant] = json.loads(done.stdout)["variants"]
    assert (variant["scores"]["our_rules:size"]["mean"], variant["pass_rate"]) == (28, None)
    assert "Did you mean contains" in CliRunner().invoke(app, [*start, "contians:sorry"]).stderr
