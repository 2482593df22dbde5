"""Traffic that misleads a plain average: stored in a real history, and simulated."""

import runpy
from pathlib import Path

import numpy as np
import pytest

from redraft.core.records import Variant
from redraft.experiments import lifecycle, summary
from redraft.experiments.analysis import Split, analyse
from redraft.experiments.live_report import lifts_over_time, report_on
from redraft.experiments.values import Values
from redraft.library.queries.variants import save_variant
from redraft.stats.sequential import Sample
from support.live import FAILS, add_runs, add_users, greeting

pytestmark = pytest.mark.usefixtures("server")
TRAPS = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "sequential_traps.py"))


def stored(project, metric, plain, warm, **design):
    experiment = greeting(project, metric=metric, **design)
    add_users(project, experiment, "plain", plain)
    add_users(project, experiment, "warm", warm)
    return experiment


def means(report):
    return [report.primary.mean(arm) for arm in ("plain", "warm")]


def assert_no_winner(project, experiment, reason):
    report = report_on(project, experiment)
    assert report.gain("warm")[0] > 0, "the plain interval must be fooled"
    assert report.primary.verdicts == {"warm": "inconclusive"}
    with pytest.raises(lifecycle.NotTheWinner, match=reason):
        lifecycle.promote(project, experiment.name, "production", "warm")


def test_an_escalation_counts_once_a_user_however_many_runs_they_had(project):
    plain = [[0, 1]] * 120 + [[0, 0]] * 280
    warm = [[0, 0, 0, 1]] * 132 + [[0] * 4] * 268
    report = report_on(project, stored(project, "escalated", plain, warm))
    assert (means(report), report.winner) == ([0.3, 0.33], None)


def test_no_escalation_reported_means_that_none_happened(project):
    experiment = stored(project, "escalated", [1, None, None, None] * 100, ([1] + [None] * 9) * 40)
    report = report_on(project, experiment)
    assert (means(report), report.winner, summary.cautions(report)) == ([0.25, 0.1], "warm", [])
    assert lifts_over_time(project, experiment, report, report.primary)["warm"][-1].users == 400


def test_lost_reports_are_not_fewer_escalations_where_false_is_sent_too(project):
    experiment = stored(
        project, "escalated", [1, 0, 0, 0] * 200, [1, 0, 0, 0, None, None, None, None] * 100
    )
    assert_no_winner(project, experiment, "Who gave a value")


def test_a_total_adds_up_a_users_values_and_counts_silence_as_zero(project):
    experiment = stored(project, "spent", [[50, 70], None], [30, 40], count_as="total")
    assert means(report_on(project, experiment)) == [60, 35]


def test_cost_is_all_the_dollars_over_all_the_runs(project):
    experiment = stored(project, "cost", [None] * 200, [None] * 200)
    add_runs(project, experiment, "plain", [[0.01]] * 200)
    add_runs(project, experiment, "warm", ([[0.005]] * 9 + [[0.022] * 9]) * 20)
    report = report_on(project, experiment)
    assert means(report) == pytest.approx([0.01, 0.0135]) and report.winner is None


def test_a_cheaper_arm_wins_once_a_rare_run_at_the_stated_cap_could_not_undo_it(project):
    experiment = stored(project, "cost", [None] * 200, [None] * 200, smallest_lift=0.01)
    add_runs(project, experiment, "plain", [[0.03]] * 200)
    add_runs(project, experiment, "warm", [[0.01]] * 200)
    assert report_on(project, experiment).winner is None
    add_runs(project, experiment, "plain", [[0.03, 0.03]] * 200)
    add_runs(project, experiment, "warm", [[0.01, 0.01]] * 200)
    report = report_on(project, experiment)
    assert report.winner == "warm" and "cap of $2.00 a run" in summary.headline(report)


def test_an_arm_whose_unhappy_users_say_less_is_no_winner(project):
    experiment = stored(project, "csat", [5, 4, 2, 1, None] * 200, [5, 4, 2, None, None] * 200)
    assert_no_winner(project, experiment, "80.0% in plain, 60.0% in warm")


@pytest.mark.parametrize(
    ("metric", "plain", "warm"),
    [
        ("csat", [1, 4, 5], [None, 4, 5]),
        ("csat", [[1, 4], 4, 5], [4, 4, 5]),
        ("escalated", [1, None, None], [None, None, None]),
    ],
)
def test_an_arm_that_fails_its_unhappy_users_is_no_winner(project, metric, plain, warm):
    experiment = stored(project, metric, plain * 200, warm * 200)
    add_runs(project, experiment, "warm", [[FAILS], [], []] * 200)
    assert_no_winner(project, experiment, "warm's failed runs could explain the gap")


def test_a_real_gain_wins_though_most_say_nothing_and_both_arms_fail_a_little(project):
    silent = [None] * 12
    experiment = stored(project, "csat", [*silent, 5, 4, 3, 2] * 100, [*silent, 5, 5, 5, 3] * 100)
    add_runs(project, experiment, "plain", ([[FAILS]] + [[]] * 15) * 40)
    add_runs(project, experiment, "warm", ([[FAILS]] + [[]] * 15) * 45)
    assert lifecycle.promote(project, "greeting", "production").arm.name == "warm"


def test_a_gain_among_the_unhappy_alone_is_a_gain(project):
    experiment = stored(project, "csat", [5, 5, 1, 1, None] * 100, [5, 5, 3, 3, None] * 100)
    assert report_on(project, experiment).winner == "warm"


def test_a_ratios_spread_is_the_jackknifes():
    rng = np.random.default_rng(0)
    values, runs = rng.lognormal(size=500), rng.geometric(0.3, 500).astype(float)
    without_each = ((values * runs).sum() - values * runs) / (runs.sum() - runs)
    found = Sample.weighted(values, runs)
    assert found.squares / 499 / 500 == pytest.approx(499 * without_each.var())


def first_wins(table, name):
    return len(list(TRAPS["first_wins"](*TRAPS[table][name], 20, users=4000, every=400)))


@pytest.mark.parametrize("name", [name for name in TRAPS["NO_BETTER"] if "past the" not in name])
def test_an_arm_that_is_no_better_seldom_wins_at_any_look(name):
    assert first_wins("NO_BETTER", name) <= 1


@pytest.mark.parametrize("name", TRAPS["BETTER"])
def test_an_arm_that_is_better_mostly_wins(name):
    assert first_wins("BETTER", name) > 10


@pytest.mark.parametrize(("models", "winner"), [(["one"], None), (["one", "two"], "checked")])
def test_an_arm_does_not_win_on_the_word_of_its_own_critic(project, server, models, winner):
    server.models = models
    for name, strategy in (("plain", "direct"), ("checked", "reflect")):
        save_variant(project, Variant(name=name, strategy=strategy))
    design = {"metric": "judge", "judge": "helpfulness", "smallest_lift": 0.2, "judge_cap": 0}
    lifecycle.save_draft(
        project, lifecycle.design_experiment(project, "e", ["plain", "checked"], **design)
    )
    experiment = lifecycle.start(project, "e")
    values = {
        ("judge", arm): Values.of([[low + user % 2] for user in range(300)])
        for arm, low in (("plain", 2), ("checked", 4))
    }
    split = [Split(arm, 1, 300) for arm in ("plain", "checked")]
    favoured = experiment.judged_by_own_critic
    report = analyse(split, "plain", [experiment.primary], values, judged_by_own_critic=favoured)
    assert report.winner == winner
