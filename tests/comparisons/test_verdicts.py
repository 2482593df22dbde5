"""Comparing a plain table of results."""

import pandas as pd
import pytest

from redraft.comparisons.breakdown import break_down, group_cells
from redraft.comparisons.charts import distribution_chart, quality_cost_chart
from redraft.comparisons.verdicts import compare_results, disagreements
from redraft.core.errors import RedraftError
from redraft.stats.metric import Metric

RATE = Metric("passed", "rate", scale=(0, 1))
COLOURS = {"A": "#111111", "B": "#222222"}


def table(**variants):
    """Each case is a score, None, "error", "outage", or a list of those for its repeats."""
    rows = [
        {"variant": name, "case": f"c{case}", "value": each}
        | {"error": each in ("error", "outage"), "outage": each == "outage"}
        for name, cases in variants.items()
        for case, repeats in enumerate(cases)
        for each in (repeats if isinstance(repeats, list) else [repeats])
    ]
    frame = pd.DataFrame(rows)
    return frame.assign(value=pd.to_numeric(frame["value"], errors="coerce"))


def only(results, metric=RATE):
    return compare_results(results, metric, "A").contrasts[0]


def test_repeats_never_count_as_more_cases():
    result = only(table(A=[[0] * 50] * 4, B=[[1] * 50] * 4)).comparison
    assert (result.n, result.method, result.verdict) == (4, "mcnemar", "inconclusive")


def test_cases_weigh_the_same_however_many_repeats_they_have():
    result = only(table(A=[0, 0], B=[[1] * 9, [0, 1]])).comparison
    assert (result.diff, result.method) == (0.75, "t")


def test_errors_and_unscored_are_counted_and_never_scored():
    results = table(A=[1, 1, 1, 1, [1, None]], B=[1, "outage", None, None, ["outage", 1]])
    results.loc[results["error"], "value"] = 0
    findings = compare_results(results, RATE, "A")
    b = findings.summaries["B"]
    assert (b.errors, b.unscored, b.lost_repeats, b.mean) == (1, 2, 1, 1)
    assert findings.contrasts[0].comparison.n == 2
    assert findings.summaries["A"].lost_repeats == 1
    for told in ("1 case with an error", "2 cases unscored", "of A: 1 repeat"):
        assert told in findings.contrasts[0].basis


@pytest.mark.parametrize(
    ("wins", "missing", "verdict", "could_become"),
    [
        (30, 2, "better", []),
        (7, 2, "inconclusive", ["inconclusive"]),
        (7, 30, "inconclusive", ["worse"]),
        (0, 8, "inconclusive", ["worse"]),
        (0, 3, "inconclusive", []),
    ],
)
def test_whether_missing_scores_could_change_the_verdict(wins, missing, verdict, could_become):
    contrast = only(
        table(A=[0] * wins + [1] * (40 + missing), B=[1] * (wins + 40) + ["outage"] * missing)
    )
    assert (contrast.comparison.verdict, contrast.could_become) == (verdict, could_become)
    result = contrast.comparison
    assert contrast.sentence.startswith("No verdict") == bool(wins and could_become)
    assert (result.p_adjusted < 0.05) == (result.ci_low > 0) == (verdict == "better")


def test_a_variants_own_errors_count_against_it():
    results = table(A=[1] * 64 + [0] * 11, B=["error"] * 50 + [1] * 25)
    result = only(results).comparison
    assert (result.n, result.diff, result.verdict) == (75, pytest.approx(-39 / 75), "worse")


def test_an_error_is_never_given_a_mark_out_of_five():
    contrast = only(table(A=[4] * 75, B=["error"] * 50 + [5] * 25), Metric("judge", scale=(1, 5)))
    assert (contrast.comparison.diff, contrast.comparison.verdict) == (1, "inconclusive")


def test_cases_that_a_file_grades_for_nobody_hold_up_no_verdict():
    results = table(A=[0] * 8 + [None] * 50, B=[1] * 8 + [None] * 50)
    assert only(results).comparison.verdict == "better"


def test_twins_are_joined_through_either_side():
    results = table(A=[0] * 6, B=[1] * 6).assign(seen=[*"aabbcd", *"uvvwxy"])
    assert only(results).comparison.n == 3


def test_lost_repeats_count_towards_that_bound():
    assert only(table(A=[[1, 0]] * 20, B=[[1, "outage", "outage"]] * 20)).could_become == ["worse"]


def test_no_overlap_is_explained():
    results = table(A=[1, 0], B=[1, 0])
    results.loc[results["variant"] == "B", "case"] += "x"
    contrast = only(results)
    assert contrast.comparison.n == 0 and "in common" in contrast.sentence
    assert (contrast.unpaired, contrast.comparison.diff) == (4, None)


def test_the_headline_and_holm_cover_all_variants():
    base = [0] * 12 + [1] * 12
    findings = compare_results(
        table(A=base, same=base, down=[0] * 24, up=[1] * 24, gone=["outage"] * 24), RATE, "A"
    )
    ranked = [(each.variant, each.comparison.verdict) for each in findings.ranked]
    assert ranked == [
        ("up", "better"),
        ("down", "worse"),
        ("same", "inconclusive"),
        ("gone", "inconclusive"),
    ]
    for told in ("up is better", "down is worse", "same shows no", "gone can't"):
        assert told in findings.headline
    up = findings.contrast("up").comparison
    assert up.p_adjusted == pytest.approx(3 * up.p_value)


def test_an_unknown_baseline_lists_the_variants():
    with pytest.raises(RedraftError, match=r'no variant called "Z".*"A", "B"'):
        compare_results(table(A=[1], B=[1]), RATE, "Z")


@pytest.mark.parametrize(("words", "flagged"), [(200, True), (110, False), (20, False)])
def test_a_winner_that_is_much_longer_is_flagged(words, flagged):
    results = table(A=[0] * 30, B=[1] * 30)
    results["words"] = results["variant"].map({"A": 100, "B": words})
    assert any("much longer" in each for each in only(results).warnings) == flagged


def test_disagreements_come_widest_first_and_follow_the_direction():
    metric = Metric("mistakes", lower_is_better=True)
    findings = compare_results(table(A=[3, 3, 3, 3], B=[3, 4, 0, None]), metric, "A")
    assert disagreements(findings, "B")["gain"].to_dict() == {"c2": 3, "c1": -1}


def test_free_runs_and_lowest_marks_are_not_taken_for_pass_and_fail():
    free = compare_results(table(A=[0] * 8, B=[0] * 8), Metric("Cost", "dollars"), "A")
    assert free.contrasts[0].comparison.ci_low is free.summaries["A"].interval is None
    lowest = only(table(A=[1] * 8, B=[1] * 8), Metric("judge", scale=(1, 5)))
    assert lowest.comparison.ci_high > 1


def test_one_unknown_price_makes_a_cost_unknown_and_the_chart_use_tokens():
    results = table(A=[1, 0], B=[1, 1]).assign(cost=[0.1, 0.1, 0.1, None], tokens=[5, 5, 9, 9])
    findings = compare_results(results, RATE, "A")
    assert [each.cost for each in findings.summaries.values()] == [0.1, None]
    assert [trace.x for trace in quality_cost_chart(findings, COLOURS).data] == [(5,), (9,)]


@pytest.mark.parametrize("scores", [[1, 5, 5, 2], [i / 7 for i in range(300)], [3, 3], [0, 1, 1]])
def test_a_distribution_holds_every_case(scores):
    results = table(A=scores, B=scores[::-1])
    findings = compare_results(results, Metric.of_values("score", results["value"]), "A")
    assert [sum(bars.y) for bars in distribution_chart(findings, COLOURS).data] == pytest.approx(
        [1, 1]
    )


def test_a_breakdown_corrects_for_its_number_of_groups():
    findings = compare_results(table(A=[0] * 18, B=[1] * 6 + [0] * 12), RATE, "A")
    column = pd.Series(["x"] * 6 + ["y"] * 6 + [None] * 6, [f"c{i}" for i in range(18)])
    slices = {s.group: s for s in break_down(findings, column) if s.variant == "B"}
    assert {group: s.mean for group, s in slices.items()} == {"x": 1, "y": 0, "(blank)": 0}
    assert slices["x"].comparison.p_value < 0.05
    assert slices["x"].comparison.verdict == "inconclusive"


@pytest.mark.parametrize(
    ("cells", "groups"),
    [
        (["10", "9", "", "007"], ["007", "9", "10", "(blank)"]),
        ([str(n) for n in range(1, 41)], ["1 to 10", "11 to 20", "21 to 30", "31 to 40"]),
        (["NA", "b", "b", "inf"], ["b", "NA", "inf"]),
        ([f"t{n}" for n in range(30)], [*(f"t{n}" for n in range(11)), "(all others)"]),
    ],
)
def test_cells_fall_into_a_few_ordered_groups(cells, groups):
    grouped = group_cells(pd.Series(cells))
    assert list(grouped.sort_values().unique()) == groups
