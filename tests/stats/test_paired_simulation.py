"""Quick runs of the seeded simulation whose full table is in benchmarks/README.md."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest

SCRIPT = Path(__file__).parents[2] / "benchmarks" / "compare_simulation.py"
simulation = SimpleNamespace(**runpy.run_path(str(SCRIPT)))
traps = SimpleNamespace(**runpy.run_path(str(SCRIPT.with_name("compare_traps.py"))))
TRIALS = 600
ERROR = 2 * (0.05 * 0.95 / TRIALS) ** 0.5


@pytest.mark.parametrize("n", simulation.SIZES)
@pytest.mark.parametrize("name", ["Pass/fail", "1-5"])
def test_false_winners_are_rare_and_intervals_cover(name, n):
    scenario = simulation.SCENARIOS[name]
    assert simulation.false_winner_rate(scenario, n, TRIALS) <= 0.05 + ERROR
    assert simulation.coverage(scenario, n, TRIALS)[0] >= 0.93


def test_holm_keeps_false_winners_rare_among_many_variants():
    scenario = simulation.SCENARIOS["1-5"]
    assert simulation.false_winner_rate(scenario, 200, TRIALS, variants=4) <= 0.05 + ERROR


def test_a_small_sample_of_mostly_tied_scores_is_marked_as_rough():
    assert simulation.coverage(simulation.SCENARIOS["1-5, mostly 5 and tied"], 20, 100)[1] == 1


@pytest.mark.parametrize("name", traps.TRAPS)
def test_misleading_results_make_no_more_false_winners(name):
    assert traps.rate(traps.TRAPS[name], 60) <= 0.05 + 2 * (0.05 * 0.95 / 60) ** 0.5


def test_a_real_gain_survives_a_few_missing_scores():
    assert traps.rate(traps.real_gain(0.02), 30) >= 0.8
