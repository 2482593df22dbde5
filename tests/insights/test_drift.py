from datetime import timedelta

import numpy as np

from redraft.core.records import Variant, now
from redraft.insights.drift import drift_summary, find_drift
from redraft.insights.periodic import failing_cases
from redraft.insights.queries.drift import newly_failing
from redraft.runs.selection import Selection
from redraft.stats.paired import compare_paired
from support.labelled import judged_eval, judged_run, pinned_judge, store_eval


def failing(count, of=30):
    return {"a": [1] * count + [5] * (of - count)}


def test_a_fall_names_what_changed_and_the_cases_that_newly_fail(project):
    old, new = Variant(name="a", version=1), Variant(name="a", version=2, system="Be brief.")
    store_eval(project, [judged_run(c, old, 1 if c < 2 else 5) for c in range(30)], days_ago=200)
    store_eval(project, [judged_run(c, new, 1 if c < 12 else 5, model="next") for c in range(30)])

    [drift] = find_drift(project, Selection(since=now().date() - timedelta(7), model="next"))

    assert drift.fell
    assert "fell from 93.3%" in drift.sentence
    assert drift.details == [
        "The variant changed from version 1 to 2.",
        "The model changed from author-model to next.",
    ]
    cases = failing_cases(
        project, [row["failing_run_id"] for row in newly_failing(project, drift.pair)]
    )
    assert {row["Case"] for row in cases} == {f"c{at}" for at in range(2, 12)}
    assert cases[0]["Why it fails"] == "helpfulness: The judge's reasons."


def test_harder_cases_a_new_judge_and_outages_are_not_falls(project):
    for suite in ("grown", "rejudged", "outage"):
        judged_eval(project, failing(0), suite=suite, days_ago=1)
    judged_eval(project, {"a": [5] * 30 + [1] * 30}, suite="grown")
    judged_eval(project, failing(30), pinned_judge(version="stricter"), suite="rejudged")
    outage = {"stop_reason": "error", "details": {"error_kind": "server"}}
    errors = [judged_run(case, "a", None, **outage) for case in range(10)]
    rest = [judged_run(case, "a", None if case < 20 else 5) for case in range(10, 30)]
    store_eval(project, errors + rest, suite="outage")

    grown, outage, rejudged = find_drift(project, Selection())

    assert (grown.finding, grown.comparison.n) == ("No clear change", 30)
    assert (outage.finding, outage.left_out, outage.later["errors"]) == ("No clear change", 20, 10)
    assert rejudged.finding == "No cases or scorers in common"
    assert "a on outage had 10 errors" in drift_summary([grown, outage, rejudged])


def test_a_slow_slide_is_caught_against_the_first_eval(project):
    for step in range(4):
        judged_eval(project, failing(3 * step), days_ago=9 - step)
    [drift] = find_drift(project, Selection())
    assert (drift.fell, drift.comparison.losses) == (True, 9)


def test_repeats_are_not_more_cases(project):
    for broken, days_ago in ((0, 1), (2, 0)):
        runs = [
            judged_run(case, "a", 1 if case < broken else 5, repeat=repeat)
            for case in range(10)
            for repeat in range(8)
        ]
        store_eval(project, runs, days_ago=days_ago)
    [drift] = find_drift(project, Selection())
    assert (drift.fell, drift.comparison.n) == (False, 10)


def test_many_unchanged_variants_raise_no_alarm(project):
    rng = np.random.default_rng(3)
    before, after = rng.choice([1, 5], (2, 40, 20))
    # One that would pass for a fall if it were the only test.
    before[0], after[0] = [5] * 20, [1] * 7 + [5] * 13
    assert compare_paired(before[0] == 5, after[0] == 5).verdict == "worse"
    for scores, days_ago in ((before, 1), (after, 0)):
        judged_eval(
            project, {f"v{at}": row for at, row in enumerate(scores.tolist())}, days_ago=days_ago
        )

    findings = find_drift(project, Selection())

    assert len(findings) == 40
    assert not any(each.fell for each in findings)


def test_a_variants_own_failures_are_a_fall(project):
    judged_eval(project, failing(0), days_ago=1)
    broken = {"stop_reason": "error", "stop_detail": "It returned an empty answer."}
    store_eval(project, [judged_run(c, "a", 5, **(broken if c < 10 else {})) for c in range(30)])
    [drift] = find_drift(project, Selection())
    assert (drift.fell, drift.comparison.losses) == (True, 10)
    first = newly_failing(project, drift.pair)[0]["failing_run_id"]
    assert failing_cases(project, [first])[0]["Why it fails"] == "It returned an empty answer."
