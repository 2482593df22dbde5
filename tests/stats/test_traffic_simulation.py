"""Users differ, and some have many runs. Nothing else is going on."""

import numpy as np
import pandas as pd
import pytest

from redraft.stats.clusters import find_twins
from redraft.stats.metric import Metric
from redraft.stats.shift import find_shift

TRIALS = 300


def traffic(rng, users):
    """Each run's user, and that user's own leaning, from 0 to 1."""
    who = np.repeat(np.arange(users), np.minimum(rng.zipf(1.8, users), 30))
    return who, rng.beta(0.7, 0.7, users)[who]


@pytest.mark.parametrize("users", [25, 150])
def test_reflection_that_helps_some_users_and_harms_others_is_seldom_given_a_verdict(users):
    rng, claims, covered = np.random.default_rng(users), 0, 0
    for _ in range(TRIALS):
        who, leaning = traffic(rng, users)
        cases = [f"run {n}" for n in range(len(who))]
        draft, last = (pd.Series(1.0 * (rng.random(len(who)) < p), cases) for p in (0.5, leaning))
        metric = Metric("Pass", "rate", scale=(0, 1), twins=find_twins(cases, who), pooled=True)
        found, level = metric.compare(draft, last), metric.interval(last)
        assert found.diff == pytest.approx(last.mean() - draft.mean())
        claims += found.verdict != "inconclusive"
        covered += level.low <= 0.5 <= level.high
    assert claims / TRIALS <= 0.085 and covered / TRIALS >= 0.92


@pytest.mark.parametrize(
    ("users", "fall", "least", "most"), [(50, 0, 0, 0.06), (200, 0, 0, 0.06), (200, 0.5, 0.8, 1)]
)
def test_quality_is_said_to_move_when_it_does(users, fall, least, most):
    rng, claims = np.random.default_rng(1), 0
    for _ in range(TRIALS):
        who, leaning = traffic(rng, users)
        later = rng.random(users)[who] + rng.normal(0, 0.1, len(who)) > 0.5
        passed = rng.random(len(who)) < leaning * (1 - fall * later)
        claims += bool((shift := find_shift(passed, later, who)) and shift.is_clear)
    assert least <= claims / TRIALS <= most
