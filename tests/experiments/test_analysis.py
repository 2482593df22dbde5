import numpy as np
import pytest

from redraft.experiments import summary
from redraft.experiments.analysis import Split, analyse
from redraft.experiments.live_report import lifts_over_time, report_on
from redraft.experiments.metrics import BUILT_IN
from redraft.experiments.values import Values
from redraft.stats.sequential import Sample, lift
from support.live import add_users, greeting


def rate(share, n, silent=0):
    return Values.of([[at < round(share * n)] for at in range(n)] + [[]] * silent)


def report(arms, metric="resolved", others=None, smallest_lift=0.05):
    """`arms` maps a name to its values, the baseline first; `others` is by metric and arm."""
    split = [Split(arm, 1, own.users) for arm, own in arms.items()]
    values = {(metric, arm): own for arm, own in arms.items()} | (others or {})
    names = dict.fromkeys([metric, *(name for name, _ in values)])
    return analyse(split, "a", [BUILT_IN[name] for name in names], values, smallest_lift)


@pytest.mark.parametrize(
    ("arms", "metric", "winner", "starts"),
    [
        ({"a": rate(0.2, 200), "b": rate(0.8, 200)}, "resolved", "b", "b wins."),
        ({"a": rate(0.2, 200), "b": rate(0.8, 200)}, "escalated", "a", "Keep a."),
        ({"a": rate(0.2, 199), "b": rate(0.8, 200)}, "resolved", None, "Too early"),
        ({"a": rate(0.2, 600), "b": rate(0.8, 400)}, "resolved", None, "No winner can be called"),
        ({"a": rate(0.5, 500), "b": rate(0.57, 500)}, "resolved", None, "No clear winner"),
        (
            {"a": rate(0.5, 9000), "b": rate(0.5, 9000)},
            "resolved",
            None,
            "No winner, and it is safe",
        ),
        (
            {"a": rate(0.2, 300), "b": rate(0.6, 300), "c": rate(0.8, 300)},
            "resolved",
            "c",
            "c wins",
        ),
        (
            {"a": rate(0.8, 300), "b": rate(0.2, 300), "c": rate(0.8, 300)},
            "resolved",
            None,
            "No clear",
        ),
        (
            {"a": rate(0.2, 210), "b": rate(0.8, 210), "c": rate(0.5, 190)},
            "resolved",
            None,
            "Too early",
        ),
        ({"a": rate(0, 0), "b": rate(0, 0)}, "resolved", None, "No users yet"),
    ],
)
def test_the_winner_and_the_headline(arms, metric, winner, starts):
    found = report(arms, metric)
    assert found.winner == winner and summary.headline(found).startswith(starts)


def test_more_arms_and_more_metrics_widen_the_intervals():
    a, b = rate(0.5, 1000), rate(0.55, 1000)
    others = {
        (name, arm): s
        for name in ("thumbs", "escalated")
        for arm, s in zip("ab", (a, b), strict=True)
    }
    two, three = report({"a": a, "b": b}, others=others), report({"a": a, "b": b, "c": a})
    assert (two.primary.alpha, three.primary.alpha, two.others[0].alpha) == (0.05, 0.025, 0.025)
    assert three.primary.lifts["b"].ci_low < two.primary.lifts["b"].ci_low


def test_another_metric_can_warn_but_never_names_a_winner():
    clear = {("escalated", "a"): rate(0.1, 500), ("escalated", "b"): rate(0.6, 500)}
    level = report({"a": rate(0.5, 500), "b": rate(0.5, 500)}, others=clear)
    assert level.winner is None
    assert "verdict" not in level.to_json()["exploratory"][0]["comparisons"][0]
    won = report({"a": rate(0.3, 500), "b": rate(0.7, 500)}, others=clear)
    assert summary.cautions(won)[0].startswith("Escalation rate is worse with b")


@pytest.mark.parametrize(
    ("arms", "words"),
    [
        ({"a": rate(0.5, 900, 100), "b": rate(0.5, 300, 700)}, "90.0% in a, 30.0% in b"),
        ({"a": rate(0.5, 30), "b": rate(0, 0, 30)}, "b has 30 users, but none has a value"),
        ({"a": rate(0.5, 3), "b": rate(0, 0)}, "b is empty"),
        ({"a": rate(1, 30, 270), "b": rate(1, 30, 270)}, "Every value sent is 1"),
        ({"a": rate(0.5, 90_000), "b": rate(0.52, 90_000)}, "smaller than the 5.0 points"),
    ],
)
def test_cautions(arms, words):
    assert any(words in each for each in summary.cautions(report(arms, "thumbs")))


@pytest.mark.parametrize(
    ("arms", "metric", "safe"),
    [
        ({"a": rate(0.5, 9000, 9000), "b": rate(0.5, 9000, 9000)}, "thumbs", True),
        ({"a": rate(0.5, 9000, 9000), "b": rate(0.5, 12_000, 6000)}, "thumbs", False),
        ({"a": rate(0, 900, 100), "b": rate(0, 900, 100)}, "thumbs", False),
        ({"a": rate(0, 900, 100), "b": rate(0, 900, 100)}, "resolved", False),
        ({"a": rate(0, 1000), "b": rate(0, 1000)}, "escalated", True),
        ({"a": rate(0, 0, 1000), "b": rate(0, 0, 1000)}, "escalated", False),
    ],
)
def test_it_is_safe_to_stop_only_if_the_values_could_have_shown_a_gain(arms, metric, safe):
    assert ("safe to stop" in summary.headline(report(arms, metric))) == safe


def test_a_win_leads_with_the_near_end_of_its_interval():
    arms = {"a": rate(0.5, 1000), "b": rate(0.42, 1000)}
    found = report(arms, "escalated")
    [comparison] = found.to_json()["comparisons"]
    assert comparison["at_least"] == comparison["ci_high"] == pytest.approx(-0.0125, abs=1e-4)
    assert comparison["diff"] == pytest.approx(-0.08)
    assert "better than with a by at least 1.3 points. The lift" in summary.headline(found)
    assert summary.headline(report(arms)).endswith("worse with b, by at least 1.3 points.")


def test_the_ratio_is_of_assigned_users_and_a_chatty_user_counts_once(project, server):
    experiment = greeting(project, metric="thumbs")
    add_users(project, experiment, "plain", [[1] * 500, 0, 0, 0] + [None] * 296)
    add_users(project, experiment, "warm", [0] * 300)
    found = report_on(project, experiment)
    assert found.sample_ratio_ok
    arms = [(arm["users"], arm["no_outcome"], arm["mean"]) for arm in found.to_json()["arms"]]
    assert arms == [(300, 296, 0.25), (300, 0, 0)]


def test_the_database_gives_what_numpy_does_now_and_at_each_earlier_look(project, server):
    experiment = greeting(project, metric="basket", smallest_lift=1)
    rng = np.random.default_rng(1)
    values = {arm: rng.lognormal(size=(400, 2)) + 1e6 for arm in ("plain", "warm")}
    for arm, own in values.items():
        add_users(project, experiment, arm, own.tolist())
    found = report_on(project, experiment)
    looks = lifts_over_time(project, experiment, found, found.primary)["warm"]

    def expected(users):
        return lift(*(Sample.of(own[:users].mean(axis=1)) for own in values.values()))

    assert found.primary.lifts["warm"].ci_low == pytest.approx(expected(400).ci_low, abs=1e-6)
    assert looks[-1].lift.ci_low == pytest.approx(expected(400).ci_low, abs=1e-6)
    halfway = next(look for look in looks if look.users >= 200)
    assert halfway.lift.ci_high == pytest.approx(expected(halfway.users).ci_high, abs=0.02)
    widths = [look.lift.ci_high - look.lift.ci_low for look in looks]
    assert len(widths) > 20 and widths[-1] < widths[5] / 2
