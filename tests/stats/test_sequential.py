import math
import runpy
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from redraft.stats import sequential
from redraft.stats.sequential import Lift, Sample, lift, sample_ratio_p, users_needed, verdict

RATE = (0.0, 1.0)
SIMULATION = Path(__file__).parents[2] / "benchmarks" / "sequential_simulation.py"
simulate = runpy.run_path(str(SIMULATION))["simulate"]


def rate(baseline, gain=0.0):
    return lambda rng, arms: rng.random(arms.shape) < baseline + gain * (arms == 1)


@pytest.mark.parametrize(
    ("draw", "weights", "bounds"),
    [
        (rate(0.5), (1, 1), RATE),
        (rate(0.005), (9, 1), RATE),
        (lambda rng, arms: rng.lognormal(0, 2, arms.shape), (9, 1), None),
        (rate(0.3), (1, 1, 1, 1), RATE),
    ],
    ids=["even", "rare and uneven", "skewed and uneven", "four arms"],
)
def test_identical_arms_checked_every_20_users_rarely_yield_a_winner(draw, weights, bounds):
    found = simulate(draw, experiments=400, weights=weights, bounds=bounds, users=5000, every=20)
    assert found.any_verdict <= 0.05
    assert found.ratio_alarm <= 0.02
    assert found.textbook_verdict > 0.15, "the same looks must fool an ordinary test"


def test_the_users_needed_give_the_power_promised_without_much_to_spare():
    needed = users_needed(0.1, 0.5)
    found = simulate(rate(0.45, 0.1), experiments=500, users=needed, bounds=RATE)
    assert 0.8 <= found.better <= 0.93


def test_users_needed_grow_with_arms_uneven_weights_and_silence():
    even = users_needed(0.05, 0.5)
    assert users_needed(0.05, 0.5, (9, 1)) > 2.5 * even
    assert users_needed(0.05, 0.5, (1, 1, 1)) > 1.5 * even
    assert users_needed(0.05, 0.5, answering=0.25) == pytest.approx(4 * even, abs=4)
    assert users_needed(5, 0.5) == 2 * sequential.MIN_USERS


@pytest.mark.parametrize("t", [10, 200, 1000, 50_000])
def test_width_is_the_published_normal_mixture_boundary(t):
    rho2 = (-2 * math.log(0.05) + math.log(-2 * math.log(0.05) + 1)) / sequential.TIGHTEST_AT
    published = math.sqrt(
        2 * (t * rho2 + 1) * math.log(math.sqrt(t * rho2 + 1) / 0.05) / (t**2 * rho2)
    )
    assert sequential.standard_errors_wide(t) / math.sqrt(t) == pytest.approx(published)


def test_arms_with_no_spread_never_give_an_interval_of_no_width():
    none = Sample.of([0] * 300)
    found = lift(none, none, bounds=RATE)
    assert found.diff == 0 and found.ci_low < -0.01 and found.ci_high > 0.01
    assert found.relative is None
    assert verdict(lift(none, Sample.of([1] * 3 + [0] * 297), bounds=RATE), 300) == "inconclusive"
    assert verdict(lift(none, Sample.of([1] * 300), bounds=RATE), 300) == "better"


def test_rounding_in_equal_values_is_not_a_difference():
    found = lift(Sample.of([0.1 + 0.2] * 300), Sample.of([0.3] * 900))
    assert found.ci_low is None and verdict(found, 300) == "inconclusive"


def test_one_more_user_in_either_arm_barely_moves_the_relative_interval():
    wide, narrow = [0, 10] * 200, [7, 8] * 200
    first = lift(Sample.of([*wide, 5]), Sample.of(narrow))
    second = lift(Sample.of(wide), Sample.of([*narrow, 7.5]))
    assert first.relative_high == pytest.approx(second.relative_high, abs=0.005)


def test_an_empty_arm_has_no_lift():
    assert lift(Sample.of([]), Sample.of([1, 2])) == Lift()


def test_verdict_waits_for_200_users_and_follows_the_direction():
    clear = Lift(1.0, 0.5, 1.5)
    assert verdict(clear, 199) == "inconclusive"
    assert verdict(clear, 200) == "better"
    assert verdict(clear, 200, lower_is_better=True) == "worse"


@pytest.mark.parametrize(
    ("counts", "weights", "ok"),
    [
        ((0, 0), (1, 1), True),
        ((520, 480), (1, 1), True),
        ((900, 100), (9, 1), True),
        ((600, 400), (1, 1), False),
        ((25, 0), (1, 1), False),
        ((51_000, 49_000), (1, 1), False),
        ((300, 300, 150), (1, 1, 1), False),
    ],
)
def test_sample_ratio(counts, weights, ok):
    assert (sample_ratio_p(counts, weights) > sequential.RATIO_ALPHA) == ok


def test_a_right_split_raises_the_alarm_no_more_often_than_stated():
    from scipy.stats import binom

    heads = np.arange(61)
    p = sample_ratio_p(np.stack([heads, 60 - heads], axis=-1), (3, 1))
    chance = binom.pmf(heads, 60, 0.75)
    assert (chance / p)[p < 1].sum() <= 1
    assert chance[p <= 0.01].sum() <= 0.01


values = st.lists(st.integers(0, 1000).map(float), min_size=2, max_size=40)


@given(values, values, st.integers(1, 30))
def test_lift_is_symmetric_and_its_two_intervals_agree(a, b, copies):
    first, second = Sample.of(a * copies), Sample.of(b * copies)
    there, back = lift(first, second), lift(second, first)
    assert there.diff == pytest.approx(-back.diff)
    if there.ci_low is not None:
        assert there.ci_low < there.diff < there.ci_high
        assert there.ci_low == pytest.approx(-back.ci_high)
    if there.relative_low is not None:
        assert there.relative_low <= there.relative <= there.relative_high
        assert (there.relative_low > 0) == (there.ci_low > 0)
        assert (there.relative_high < 0) == (there.ci_high < 0)
