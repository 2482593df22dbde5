import numpy as np
import pandas as pd
import pytest

from redraft import Variant
from redraft.comparisons.reflection.replay import DONT_REFLECT, Setting
from redraft.comparisons.reflection.what_if import what_if
from redraft.comparisons.study import open_study
from redraft.stats.metric import Metric
from support.compared import graded_eval
from support.critics import at_random, sums
from support.evals import quietly, set_price

RATE = Metric("passed", "rate", scale=(0, 1))


def replayed(project, eval_id, name="R"):
    study = open_study(project, [eval_id])
    return study.reflection(study.measure(), name).what_if


@pytest.mark.parametrize("seed", [1, 2])
def test_a_replay_delivers_and_costs_what_the_setting_does_for_real(project, server, seed):
    set_price()
    at_random(server, seed)
    settings = [
        DONT_REFLECT,
        Setting(1),
        Setting(2, 3),
        Setting(3, 4, True),
        Setting(2, None, True),
    ]
    strict = Variant(name="R", max_revisions=3, accept_score=5)
    real = [Variant(name=each.title, **each.changes) for each in settings]
    eval_id = quietly(sums(14), [strict, *real], checks=["number"]).eval_id
    found = replayed(project, eval_id)
    study, points = open_study(project, [eval_id]), {each.setting: each for each in found.points}
    summaries = study.compare(study.measure(), "R").summaries
    assert {DONT_REFLECT, Setting(2, 3), Setting(3, 4, True)} <= points.keys()
    for setting in settings:
        if point := points.get(setting):
            summary = summaries[setting.title]
            assert point.by_case.to_dict() == summary.values.to_dict()
            assert (point.cost, point.tokens) == pytest.approx((summary.cost, summary.tokens))
        else:
            assert found.silent[setting] > 0


def test_it_says_which_settings_would_have_gone_further(project):
    runs = [[1, 5]] * 30
    found = replayed(project, graded_eval(project, {"R": runs}, critic=[2, 4]))
    assert found.silent == {Setting(2, 5): 30}
    assert "“accept at 5” with over 1 revision" in found.limits
    assert found.advice.claims_gain and found.advice.over_draft.n == 15


def simulated(rng, cases, right_by_round):
    """Every run has four rounds, and the critic's scores are noise."""
    size = cases * 4
    round = np.tile(np.arange(4), cases)
    score = rng.integers(1, 5, size).astype(float)
    ids = np.repeat([f"c{rng.integers(1e9)}-{n}" for n in range(cases)], 4)
    best = np.repeat((score + round / 10).reshape(-1, 4).argmax(axis=1), 4)
    rounds = pd.DataFrame({
        "run_id": ids, "case": ids, "round": round, "delivered": round == best,
        "value": (rng.random(size) < np.array(right_by_round)[round]).astype(float),
        "verdict": "revise", "critic_score": score, "rank": score, "major": rng.random(size) < 0.7,
        "unmet": False, "accept_score": np.nan, "major_issues_only": False,
        "stop_reason": "max_revisions",
    })  # fmt: skip
    spending = pd.DataFrame(
        {"run_id": ids, "step": round + (round > 0), "cost": 0.01, "tokens": 9.0}
    )
    return what_if(rounds, spending, RATE)


def test_where_reflection_does_nothing_a_gain_is_claimed_at_most_5_percent_of_the_time():
    rng = np.random.default_rng(0)
    trials = [simulated(rng, 120, [0.6] * 4) for _ in range(150)]
    luck = [max(each.mean for each in found.points) > found.points[1].mean for found in trials]
    assert np.mean(luck) > 0.6
    assert np.mean([found.advice.claims_gain for found in trials]) <= 0.05


def test_a_real_gain_is_found_and_harm_is_advised_against():
    rng = np.random.default_rng(0)
    helped = [simulated(rng, 300, [0.4, 0.8, 0.8, 0.8]).advice for _ in range(10)]
    assert all(each.over_draft is None or each.claims_gain for each in helped)
    assert all(each.point.setting != DONT_REFLECT for each in helped)
    harmed = simulated(rng, 300, [0.8, 0.5, 0.5, 0.5])
    assert harmed.advice.point.setting == DONT_REFLECT and harmed.advice.claims_gain
    assert "On the 150 cases that didn't choose it" in harmed.reasons
