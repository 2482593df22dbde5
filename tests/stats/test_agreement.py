import csv

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from redraft.stats.agreement import (
    clustered_rate,
    cohen_kappa,
    concordance,
    concordance_interval,
    confusion,
    length_bias,
    measure_agreement,
)
from redraft.stats.intervals import wilson_interval
from redraft.stats.trust import assess_judge


def rows_of(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_hanna_rank_correlations(reference_data):
    rows = [r for r in rows_of(reference_data / "hanna" / "ratings.csv") if r["system"] != "Human"]

    def agreement(*names):
        return measure_agreement(*([float(row[name]) for row in rows] for name in names))

    coherence = agreement("ChatGPT CH 1", "Coherence")
    assert (coherence.n, coherence.exact, coherence.kappa) == (960, None, None)
    assert (round(coherence.kendall, 3), round(coherence.spearman, 3)) == (0.217, 0.258)
    assert round(agreement("ChatGPT RE 1", "Relevance").kendall, 3) == 0.152


def test_undefined_figures_are_none():
    same = measure_agreement([5, 5, 5], [5, 5, 5])
    assert (same.exact, same.kappa, same.weighted_kappa, same.spearman) == (1, None, None, None)
    constant_judge = measure_agreement([5, 5, 5], [1, 3, 5])
    assert (constant_judge.kappa, constant_judge.weighted_kappa) == (0, 0)
    assert constant_judge.kendall is None
    assert measure_agreement([], []).exact is None


@given(st.lists(st.tuples(st.integers(1, 5), st.integers(1, 5)), min_size=2, max_size=40))
@settings(max_examples=60)
def test_kappas_match_their_definition_on_the_confusion_matrix(pairs):
    a, b = zip(*pairs, strict=True)
    seen = np.array(confusion(a, b, range(1, 6))) / len(pairs)
    chance = np.outer(seen.sum(axis=1), seen.sum(axis=0))
    gap = np.subtract.outer(range(5), range(5))
    for measure, weights in [(cohen_kappa, gap != 0), (concordance, gap**2)]:
        expected = (weights * chance).sum()
        wanted = (
            pytest.approx(1 - (weights * seen).sum() / expected, abs=1e-9) if expected else None
        )
        assert measure(a, b) == wanted


def rated(rng, n, noise, bias=0):
    quality = rng.normal(3.3, 1.2, n)
    judge = quality + bias + rng.normal(0, noise, n)
    return judge.round().clip(1, 5), quality.round().clip(1, 5)


@pytest.mark.parametrize(("n", "noise", "blunders"), [(20, 1.3, 0), (100, 0.4, 0.05)])
def test_kappa_interval_covers_the_truth(n, noise, blunders):
    rng = np.random.default_rng(0)

    def sample(size):
        judge, human = rated(rng, size, noise)
        return np.where(rng.random(size) < blunders, rng.integers(1, 6, size), judge), human

    truth = concordance(*sample(200_000))
    found = [concordance_interval(*sample(n)) for _ in range(300)]
    assert np.mean([each.ci_low <= truth <= each.ci_high for each in found]) >= 0.95


def test_copies_of_a_case_do_not_narrow_intervals():
    judge, human = rated(np.random.default_rng(1), 40, 0.9)
    cases = list(range(40)) * 10
    once = concordance_interval(judge, human)
    often = concordance_interval(np.tile(judge, 10), np.tile(human, 10), cases)
    assert (often.ci_low, often.ci_high) == pytest.approx((once.ci_low, once.ci_high), abs=0.02)

    hits = [1] * 10 + [0] * 30
    rate = clustered_rate(hits * 10, cases)
    assert (rate.count, rate.total) == (100, 400)
    assert (rate.ci_low, rate.ci_high) == pytest.approx(wilson_interval(10, 40))


def test_length_bias_is_the_gap_per_doubling():
    rng = np.random.default_rng(2)
    words = rng.integers(10, 400, 200)
    noise = rng.normal(0, 0.5, 200)
    biased, fair = length_bias(0.4 * np.log2(words) + noise, words), length_bias(noise, words)
    assert 0 < biased.ci_low < 0.4 < biased.ci_high
    assert fair.ci_low < 0 < fair.ci_high
    assert length_bias(noise, [50] * 200) is None


@pytest.mark.parametrize(
    ("n", "noise", "bias", "verdict", "why"),
    [
        (0, 0, 0, "too_few_labels", "none of the answers"),
        (12, 0, 0, "too_few_labels", "only 12 labelled answers"),
        (80, 0.3, 0, "trustworthy", "agrees well"),
        (44, 0.6, 0, "too_few_labels", "More labels will show"),
        (30, 1.8, 0, "too_few_labels", "not yet clear"),
        (80, 4, 0, "doubtful", ""),
        (150, 0.2, 0.9, "doubtful", "that people failed"),
    ],
)
def test_verdicts(n, noise, bias, verdict, why):
    trust = assess_judge(*rated(np.random.default_rng(3), n, noise, bias), pass_mark=4)
    assert trust.verdict == verdict
    assert why in trust.sentence


def test_agreeing_on_good_answers_alone_earns_no_trust():
    assert assess_judge([5] * 100, [5] * 100, pass_mark=4).verdict == "too_few_labels"
    trust = assess_judge([4, 5] * 50, [4, 5] * 50, pass_mark=4)
    assert trust.verdict == "too_few_labels"
    assert "people have failed none" in trust.sentence
    assert trust.false_passes.rate is None
