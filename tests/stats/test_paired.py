import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from redraft.core.errors import RedraftError
from redraft.stats.intervals import mean_interval, t_interval, tango_interval, wilson_interval
from redraft.stats.mcnemar import mcnemar_exact, mcnemar_power
from redraft.stats.paired import adjust, compare_paired, holm
from redraft.stats.power import cases_needed
from redraft.stats.wording import cautions, format_diff, format_p, format_value, verdict_sentence


def pass_fail(up, down, n):
    same = n - up - down
    return [0] * up + [1] * down + [1] * same, [1] * up + [0] * down + [1] * same


def test_the_sentence_for_a_gap_that_is_noise():
    result = compare_paired(*pass_fail(9, 17, 200))
    assert verdict_sentence(result, "B", "A", "rate") == (
        "No clear difference: B is 4.0 points lower (95% interval −9.4 to +1.1). "
        "About 650 new cases, tested without these, would give an 80% chance of confirming a gap "
        "this size."
    )
    assert (result.wins, result.losses, result.ties) == (9, 17, 174)
    assert result.p_value == pytest.approx(stats.binomtest(9, 26).pvalue)


def test_tango_interval_gives_the_textbook_example():
    # Agresti's survey of 1,600 voters, asked twice: 86 changed one way and 150 the other.
    assert tango_interval(86, 150, 1600) == pytest.approx((-0.059, -0.021), abs=5e-4)


def test_tango_interval_at_the_edges():
    z2 = stats.norm.ppf(0.975) ** 2
    assert tango_interval(0, 0, 30) == pytest.approx((-z2 / (30 + z2), z2 / (30 + z2)))
    assert tango_interval(30, 0, 30) == pytest.approx(((30 - z2) / (30 + z2), 1))
    assert tango_interval(0, 0, 5_000_000).high == pytest.approx(z2 / 5e6, rel=1e-3)


def test_a_significant_exact_test_always_has_an_interval_clear_of_zero():
    for down in range(120):
        up = next(up for up in range(down, 400) if mcnemar_exact(up, down) < 0.05)
        assert tango_interval(up, down, up + down + 7).low > 0


def test_scores_use_the_paired_t():
    rng = np.random.default_rng(1)
    before, after = rng.integers(1, 6, 40), rng.integers(1, 6, 40)
    result, expected = compare_paired(before, after), stats.ttest_rel(after, before)
    assert result.method == "t"
    assert result.p_value == pytest.approx(expected.pvalue)
    assert result.interval == pytest.approx(tuple(expected.confidence_interval()))


def test_wilson_and_t_intervals_match_scipy():
    for k, n in [(0, 9), (3, 10), (137, 200), (9, 9)]:
        expected = stats.binomtest(k, n).proportion_ci(method="wilson")
        assert wilson_interval(k, n) == pytest.approx(tuple(expected), abs=1e-12)
    values = [1, 4, 2, 5, 5]
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert mean_interval(values) == pytest.approx(tuple(expected))
    assert mean_interval([1, 0, 1]) == wilson_interval(2, 3)
    assert mean_interval([]) is mean_interval([4, 4]) is t_interval(3, None, 1) is None


def test_holm_steps_down_and_keeps_order():
    assert holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert holm([0.9, 0.6]) == [1, 1]


def test_a_result_that_holm_overturns_has_its_interval_widened():
    alone = compare_paired(*pass_fail(15, 5, 100))
    assert alone.verdict == "better" and alone.ci_low > 0
    among, _, untested = adjust([alone, compare_paired([1] * 9, [1] * 9), compare_paired([], [])])
    assert (among.verdict, among.ci_low, among.family) == ("inconclusive", 0, 2)
    assert among.p_value == alone.p_value and among.ci_high == alone.ci_high
    assert "allowing for 2 comparisons" in cautions(among)[0]
    assert untested.p_adjusted is None


def test_lower_is_better_turns_the_verdict_and_the_wins_but_not_the_difference():
    result = compare_paired(*pass_fail(2, 20, 60), lower_is_better=True)
    assert (result.verdict, result.wins, result.losses) == ("better", 20, 2)
    assert verdict_sentence(result, "B", "A", "rate").startswith(
        "B is better than A: 30.0 points lower"
    )


@pytest.mark.parametrize(
    ("n", "verdict"), [(2, "inconclusive"), (5, "inconclusive"), (6, "better")]
)
def test_a_constant_gap_gets_a_sign_test_and_an_interval_with_width(n, verdict):
    before = 2 + np.arange(n) * 0.1
    result = compare_paired(before, before + 0.1)
    assert (result.method, result.verdict) == ("sign", verdict)
    assert result.p_value == pytest.approx(2.0 ** (1 - n))
    assert result.ci_low < 0.1 < result.ci_high


def test_equal_scores_are_not_proof_of_equal_variants():
    result = compare_paired([4] * 10, [4] * 10, span=4)
    assert result.ci_low < -1 and result.ci_high > 1
    assert verdict_sentence(result, "B", "A").startswith("No difference seen")
    assert compare_paired([4] * 10, [4] * 10).ci_low is None


def test_rounding_noise_is_a_tie():
    result = compare_paired([0.3] * 40, [0.1 + 0.2] * 40)
    assert (result.diff, result.ties, result.verdict) == (0, 40, "inconclusive")


def test_a_handful_of_cases_never_has_a_winner():
    result = compare_paired([1, 2, 3], [2, 3.01, 4.02])
    assert result.p_value < 0.001 and result.verdict == "inconclusive"
    assert verdict_sentence(result, "B", "A").startswith("Too few cases to tell")


def test_missing_values_drop_their_pair():
    assert compare_paired([1, None, 0, 1], [1, 1, math.nan, 0]).n == 2
    assert "no scored case in common" in verdict_sentence(compare_paired([1, None], [None, 1]))


@pytest.mark.parametrize("pair", [([1, 2], [1]), ([math.inf], [1]), ([1e308, 0], [-1e308, 0])])
def test_bad_lists_are_refused(pair):
    with pytest.raises(RedraftError):
        compare_paired(*pair)


@pytest.mark.parametrize("counts", [(9, 17, 200), (4, 0, 8), (5, 1, 40), (30, 24, 1000)])
def test_the_cases_needed_give_about_80_percent_power(counts):
    up, down, n = counts
    needed = cases_needed(compare_paired(*pass_fail(*counts)))
    assert needed > n
    assert 0.77 <= mcnemar_power(up / n, down / n, needed, 0.05) <= 0.88


def test_exact_power_matches_simulation():
    draws = np.random.default_rng(0).multinomial(60, [0.2, 0.05, 0.75], 4000)
    confirmed = np.mean([up > down and mcnemar_exact(up, down) < 0.05 for up, down, _ in draws])
    assert mcnemar_power(0.2, 0.05, 60, 0.05) == pytest.approx(confirmed, abs=0.025)


def test_the_cases_needed_for_scores_match_the_noncentral_t():
    result = compare_paired([3] * 20, [4] * 8 + [2] * 4 + [3] * 8)
    n = cases_needed(result)
    power = stats.nct.sf(stats.t.ppf(0.975, n - 1), n - 1, result.diff / result.sd * n**0.5)
    assert 0.8 <= power <= 0.86


def test_rounding_never_hides_which_side_a_figure_is_on():
    assert format_diff(0.0003, "rate") == "+0.03"
    assert format_diff(-0.0, "rate") == "0.0"
    assert format_diff(-0.00042, "dollars") == "−$0.00042"
    assert format_p(0.04996) == "0.04996"


SCALES = st.sampled_from([[0, 1], [1, 2, 3, 4, 5], [0, 1 / 3, 2 / 3, 1], [3, 4], [-1e9, 1e-9]])


@st.composite
def families(draw):
    n, scale = draw(st.integers(0, 25)), draw(SCALES)
    column = st.lists(st.sampled_from(scale), min_size=n, max_size=n)
    return draw(column), draw(st.lists(column, min_size=1, max_size=3))


@settings(max_examples=150)
@given(families(), st.booleans())
def test_sentence_interval_and_p_value_always_agree(family, lower):
    baseline, variants = family
    results = adjust([compare_paired(baseline, each, lower_is_better=lower) for each in variants])
    for variant, result in zip(variants, results, strict=True):
        sentence = verdict_sentence(result, "B", "A")
        assert "nan" not in sentence and "inf" not in sentence
        decided = result.verdict != "inconclusive"
        assert decided == (result.p_adjusted is not None and result.p_adjusted < 0.05)
        assert decided == sentence.startswith(("B is better", "B is worse"))
        if result.ci_low is not None:
            assert decided == (result.ci_low > 0 or result.ci_high < 0)
            assert result.ci_low <= result.diff <= result.ci_high
            assert result.ci_low < result.ci_high
        mirror = compare_paired(variant, baseline, lower_is_better=lower)
        assert (mirror.p_value, mirror.wins) == (result.p_value, result.losses)


def test_costs_that_differ_only_by_rounding_are_the_same():
    result = compare_paired([0.1 + 0.2] * 8, [0.3] * 8, may_be_binary=False)
    assert (result.diff, result.interval, result.ties) == (0, None, 8)
    assert format_diff(-3.4e-21, "dollars") == format_value(-3.4e-21, "dollars") == "$0.00"
