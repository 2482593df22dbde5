"""Comparing stored evals."""

import pytest

from redraft import store
from redraft.comparisons.examples import definition_changes, side_by_side
from redraft.comparisons.queries import case_cells
from redraft.comparisons.study import compare_eval, open_study
from redraft.comparisons.tables import cost_table
from redraft.comparisons.verdicts import disagreements
from redraft.core.errors import RedraftError
from redraft.core.records import Case, Score, Variant
from redraft.evals.evaluate import evaluate
from redraft.store.runs import score_rows
from support.compared import ERROR, graded_eval, graded_run
from support.labelled import JUDGE, pinned_judge, store_eval


def test_a_judge_is_compared_by_passes_or_by_its_mean(project):
    eval_id = graded_eval(project, {"A": [3, 4, 5, 1, ERROR], "B": [4, 5, 5, None, 5]})
    passes = compare_eval(project, eval_id)
    assert passes.contrast("B").comparison.diff == 0.5
    assert (passes.summaries["A"].failures, passes.summaries["B"].unscored) == (1, 1)
    mean = compare_eval(project, eval_id, "B", scorer="helpfulness").contrast("A").comparison
    assert (mean.n, mean.losses, mean.diff) == (3, 2, pytest.approx(-2 / 3))
    with pytest.raises(RedraftError, match='"helpfulness", "cost", "latency"'):
        compare_eval(project, eval_id, scorer="tone")


def test_a_real_eval_with_several_scorers_and_per_case_checks(project, server):
    server.responder = lambda request: "yes" if "terse" in request.text else "yes it surely is"
    cases = [
        {"input": f"Is {n} a number?", "checks": ["contains:surely"] * (n < 2)} for n in range(8)
    ]
    variants = [Variant(name=name, system=name, strategy="direct") for name in ("long", "terse")]
    eval_id = evaluate(cases, variants, checks=["contains:yes", "max_words:2"]).eval_id

    def outcome(**options):
        result = compare_eval(project, eval_id, **options).contrast("terse").comparison
        return result.n, result.wins, result.losses

    assert outcome() == (8, 6, 0)
    assert outcome(scorer="max_words:2") == (8, 8, 0)
    assert outcome(scorer="case_checks") == (2, 0, 2)
    assert compare_eval(project, eval_id, scorer="case_checks").summaries["terse"].unscored == 0
    unpriced = compare_eval(project, eval_id, scorer="cost").contrast("terse")
    assert unpriced.comparison.diff is None


def test_evals_pair_on_content_and_not_on_ids(project):
    def stored(variant, cases, score):
        return store_eval(
            project, [graded_run(Case(id=i, input=q), variant, score) for i, q in cases]
        )

    old = stored("A", [("1", "Kept?"), ("2", "Edited?"), ("3", "Renamed?")], 1)
    new = stored("B", [("1", "Kept?"), ("2", "Edited, now different?"), ("9", "Renamed?")], 5)
    contrast = compare_eval(project, [old, new]).contrast("B")
    assert (contrast.comparison.n, contrast.unpaired) == (2, 2)


def test_a_case_written_twice_counts_once(project):
    runs = [graded_run(Case(id=i, input="Same?"), name, 5) for i in "xyz" for name in "AB"]
    findings = compare_eval(project, store_eval(project, runs))
    assert findings.contrast("B").comparison.n == 1
    assert "merges 2 cases" in findings.notes[0]


def test_versions_of_a_variant_are_never_pooled(project):
    def stored(version, score):
        variant = Variant(name="help", version=version, system=f"Version {version}.")
        return store_eval(project, [graded_run(case, variant, score) for case in range(7)])

    ids = [stored(1, 1), stored(2, 5)]
    findings = compare_eval(project, ids, "help")
    assert findings.contrasts[0].sentence.startswith("help@2 is better than help@1")
    study = open_study(project, ids)
    assert study.written_by("author-model", ["help@2"]) == ["help@2"]
    assert study.written_by("another", ["help@2"]) == []
    assert definition_changes(study, "help@1", "help@2") == (
        [("System prompt", "Version 1.", "Version 2.")],
        [],
    )
    assert list(open_study(project, [ids[0], stored(1, 3)]).sides) == [
        "help (eval 1)",
        "help (eval 2)",
    ]


def test_versions_of_a_scorer_are_never_pooled(project):
    other = pinned_judge(version="judge-model/two")
    ids = [graded_eval(project, {"A": [1] * 8}), graded_eval(project, {"B": [5] * 8}, judge=other)]
    for scorer in (None, "helpfulness"):
        with pytest.raises(RedraftError, match="differs in version"):
            compare_eval(project, ids, scorer=scorer)

    runs = [graded_run(0, name, 2) for name in "AB"]
    eval_id = store_eval(project, runs)
    stray = Score(round=0, scorer=JUDGE.name, scorer_version=other.version, value=5, passed=True)
    store.append(project, score_rows(runs[1].run_id, [stray]))
    assert compare_eval(project, eval_id, scorer="helpfulness").contrast("B").comparison.diff == 0


def test_cost_is_lower_is_better_and_leaves_judges_out(project):
    eval_id = graded_eval(project, {"A": [[5]] * 8, "B": [5] * 8})
    findings = compare_eval(project, eval_id, scorer="cost")
    assert findings.contrast("B").sentence.startswith("B is cheaper than A: $0.010 lower")
    _, rows = cost_table(open_study(project, [eval_id]), findings)
    assert rows[0] == ["A", "$0.020", "$0.16", "$0.0080", "$0.17", "$0.17"]
    assert rows[-1][-1] == "$0.26"


def test_an_unknown_price_is_never_shown_as_nothing(project):
    eval_id = graded_eval(project, {"A": [5]}, price=None)
    assert cost_table(open_study(project, [eval_id]), compare_eval(project, eval_id))[1] == [
        ["A", *["unknown"] * 5]
    ]


def test_runs_that_were_cut_short_are_not_results(project):
    runs = [graded_run(case, name, 5) for case in range(3) for name in "AB"]
    runs[-1].stop_reason = "interrupted"
    findings = compare_eval(project, store_eval(project, runs))
    assert (findings.contrast("B").comparison.n, findings.summaries["B"].errors) == (2, 0)


def test_side_by_side_shows_the_repeat_behind_the_gap(project):
    runs = [graded_run(0, "A", score, repeat=at) for at, score in enumerate([5, 1])]
    runs += [graded_run(0, "B", score, repeat=at) for at, score in enumerate([4, 5])]
    study = open_study(project, [store_eval(project, runs)])
    measure = study.measure("helpfulness")
    findings = study.compare(measure, "A")
    [(a, b)] = side_by_side(project, findings, measure, "B", disagreements(findings, "B"))
    assert (a.reasons, a.won) == (["helpfulness: 1 of 5. It earns 1."], False)
    assert (b.grade, b.won) == ("Scored 4.5 on average over 2 repeats", True)


def test_columns_with_awkward_names_can_be_split_by(project):
    name = "a/b~'$.c\""
    cases = [Case(input=f"Q{n}", vars={name: f"v{n}", "constant": "x"}) for n in range(2)]
    study = open_study(project, [store_eval(project, [graded_run(case, "A", 5) for case in cases])])
    columns = study.columns("A")
    assert "constant" not in columns
    assert sorted(case_cells(project, study.sides["A"], columns[name].path)) == ["v0", "v1"]


def test_an_unknown_price_is_named_as_the_reason_why_costs_cannot_be_compared(project):
    runs = [graded_run(0, "A", 5), graded_run(0, "B", 5, price=None)]
    contrast = compare_eval(project, store_eval(project, runs), scorer="cost").contrast("B")
    assert contrast.comparison.n == 0
    assert "B is unknown on 1 case" in contrast.warnings[0]
