import csv

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from redraft.stats.ppi import Judged, corrected_difference, corrected_mean, scaled_to_all


def judged(judge, human, labelled):
    labelled = set(labelled)
    return [Judged(i, f, human[i] if i in labelled else None) for i, f in enumerate(judge)]


def generous(rng, n, bias=1.0):
    human = rng.integers(1, 6, n).astype(float)
    return human + bias + rng.normal(0, 0.7, n), human


def test_hanna_is_covered_and_no_wider_than_the_labels_alone(reference_data):
    with (reference_data / "hanna" / "ratings.csv").open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["system"] != "Human"]
    judge = [float(row["ChatGPT CH 1"]) for row in rows]
    human = np.array([float(row["Coherence"]) for row in rows])
    rng, figures = np.random.default_rng(0), []
    for _ in range(1000):
        chosen = rng.choice(960, 100, replace=False)
        result = corrected_mean(judged(judge, human, chosen.tolist()))
        covered = result.ci_low <= human.mean() <= result.ci_high
        figures.append([covered, result.ci_high - result.ci_low, human[chosen].std(ddof=1) / 10])
    coverage, width, standard_error = np.mean(figures, axis=0)
    assert coverage >= 0.93
    assert width <= 2 * 1.96 * standard_error


def test_matches_the_papers_estimator_on_separate_labelled_and_unlabelled_rows():
    judge, human = generous(np.random.default_rng(1), 5000)
    f, y, rest = judge[:1000], human[:1000], judge[1000:]
    tuning = np.cov(f, y)[0, 1] / ((1 + 1000 / 4000) * judge.var(ddof=1))
    estimate = y.mean() + tuning * (rest.mean() - f.mean())
    error = np.sqrt((y - tuning * f).var() / 1000 + (tuning * rest).var() / 4000)

    result = corrected_mean(judged(judge, human, range(1000)))

    assert result.estimate == pytest.approx(estimate, abs=0.002)
    assert result.ci_high - result.estimate == pytest.approx(1.96 * error, rel=0.02)


@pytest.mark.parametrize("kind", ["all labelled", "constant judge", "contrary judge"])
def test_a_judge_that_adds_nothing_leaves_the_t_interval(kind):
    judge, human = generous(np.random.default_rng(2), 60 if kind == "all labelled" else 300)
    judge = {"constant judge": np.full(300, 0.1), "contrary judge": -judge}.get(kind, judge)

    result = corrected_mean(judged(judge, human, range(60)))

    expected = stats.ttest_1samp(human[:60], 0).confidence_interval()
    assert result.weight == 0
    assert (result.ci_low, result.ci_high) == pytest.approx(tuple(expected))


def test_few_labels_give_no_false_certainty():
    judge, human = generous(np.random.default_rng(3), 100)
    assert corrected_mean([]).estimate is None
    assert corrected_mean(judged(judge, human, [])).estimate is None
    one = corrected_mean(judged(judge, human, [0]))
    assert (one.estimate, one.ci_low) == (human[0], None)
    assert corrected_mean(judged(judge, human, range(9))).weight == 0

    all_passed = corrected_mean(judged([1] * 500, [1] * 500, range(20)), scale=(0, 1))
    assert all_passed.estimate == all_passed.ci_high == 1
    assert all_passed.ci_low < 0.87


@pytest.mark.parametrize("labels", [20, 60])
def test_covers_a_pass_rate_when_the_judge_rarely_errs(labels):
    rng, hits = np.random.default_rng(labels), 0
    for _ in range(500):
        human = rng.random(300) < 0.7
        judge = human | (rng.random(300) < 0.15)
        result = corrected_mean(judged(judge.tolist(), human.tolist(), range(labels)))
        hits += result.ci_low <= 0.7 <= result.ci_high
    assert hits / 500 >= 0.93


@pytest.mark.parametrize("other_cases", [range(40), range(20, 60), range(40, 80)])
def test_difference_sees_through_a_judge_that_favours_one_variant(other_cases):
    rng, results = np.random.default_rng(4), []
    for _ in range(400):
        difficulty = rng.normal(size=200)
        before, after = difficulty + rng.normal(0, 0.5, (2, 200))
        baseline = judged(before + rng.normal(0, 0.4, 200), before, range(40))
        variant = judged(after + 0.8 + rng.normal(0, 0.4, 200), after, other_cases)
        results.append(corrected_difference(baseline, variant))
    assert np.mean([each.ci_low <= 0 <= each.ci_high for each in results]) >= 0.93
    assert np.mean([each.estimate for each in results]) == pytest.approx(0, abs=0.02)


def test_difference_of_fully_labelled_variants_is_the_paired_t_on_shared_cases():
    rng = np.random.default_rng(5)
    (f0, y0), (f1, y1) = generous(rng, 50), generous(rng, 70)

    result = corrected_difference(judged(f0, y0, range(50)), judged(f1, y1, range(70)))

    expected = stats.ttest_rel(y1[:50], y0).confidence_interval()
    assert result.cases == 50
    assert (result.ci_low, result.ci_high) == pytest.approx(tuple(expected))


def test_repeats_are_not_more_cases():
    rng = np.random.default_rng(6)
    baseline, variant = (judged(*generous(rng, 80), range(30)) for _ in range(2))
    once, often = (corrected_difference(baseline * k, variant * k) for k in (1, 10))
    assert (often.cases, often.labelled) == (80, 30)
    assert (often.ci_low, often.ci_high) == pytest.approx((once.ci_low, once.ci_high))


ANSWERS = st.lists(
    st.builds(Judged, st.integers(0, 25), st.integers(1, 5), st.none() | st.integers(1, 5)),
    max_size=60,
)


@given(ANSWERS, ANSWERS)
@settings(max_examples=60)
def test_swapping_the_variants_mirrors_the_difference(baseline, variant):
    forward = corrected_difference(baseline, variant, scale=(1, 5))
    back = corrected_difference(variant, baseline, scale=(1, 5))
    assert forward.labelled == back.labelled
    if forward.labelled >= 2:
        assert -4 <= forward.ci_low <= forward.estimate <= forward.ci_high <= 4
        assert forward.ci_low < forward.ci_high
        assert forward.ci_low == pytest.approx(-back.ci_high)


def test_a_gain_on_the_revised_runs_is_scaled_to_all_with_its_coverage():
    rng, covered = np.random.default_rng(0), []
    for _ in range(300):
        revised = rng.binomial(200, 0.3)
        draft = rng.random(revised) < 0.3
        delivered = rng.random(revised) < 0.8
        # The judge passes every revision, as one that is also the critic would.
        sides = (
            [
                Judged(at, float(judged[at]), float(truth[at]) if at < 30 else None)
                for at in range(revised)
            ]
            for judged, truth in ((draft, draft), (np.ones(revised), delivered))
        )
        figure = scaled_to_all(corrected_difference(*sides), revised, 200)
        covered.append(figure.ci_low <= 0.3 * 0.5 <= figure.ci_high)
    assert np.mean(covered) >= 0.93
