import numpy as np
import pytest

from redraft.experiments import summary
from redraft.experiments.analysis import Split, analyse
from redraft.experiments.live_report import lifts_over_time, report_on
from redraft.experiments.metrics import BUILT_IN
from redraft.stats.sequential import Sample, lift
from support.live import add_users, greeting


def rate(share, n):
    return Sample.of(np.arange(n) < round(share * n))


def report(arms, metric="resolved", users=None, others=None, smallest_lift=0.05):
    """`arms` maps a name to its sample, the baseline first; `others` is by metric and arm."""
    split = [Split(arm, 1, users or sample.n) for arm, sample in arms.items()]
    samples = {(metric, arm): sample for arm, sample in arms.items()} | (others or {})
    names = dict.fromkeys([metric, *(name for name, _ in samples)])
    return analyse(split, "a", [BUILT_IN[name] for name in names], samples, smallest_lift)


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
        ({"a": Sample(), "b": Sample()}, "resolved", None, "No users yet"),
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
    ("arms", "users", "words"),
    [
        ({"a": rate(0.5, 900), "b": rate(0.7, 300)}, 1000, "(90% in a, 30% in b)"),
        ({"a": rate(0.5, 30), "b": Sample()}, 30, "b has 30 users, but none has a value"),
        ({"a": rate(0.5, 3), "b": Sample()}, None, "b is empty"),
        ({"a": rate(1, 30), "b": rate(1, 30)}, 300, "when it is false as well"),
        ({"a": rate(0.5, 90_000), "b": rate(0.52, 90_000)}, None, "smaller than the 5.0 points"),
    ],
)
def test_cautions(arms, users, words):
    assert any(words in each for each in summary.cautions(report(arms, users=users)))


def test_the_ratio_is_of_assigned_users_and_a_chatty_user_counts_once(server):
    experiment = greeting()
    add_users(experiment, "plain", [[1] * 500, 0, 0, 0] + [None] * 296)
    add_users(experiment, "warm", [0] * 300)
    found = report_on(experiment)
    assert found.sample_ratio_ok
    arms = [(arm["users"], arm["no_outcome"], arm["mean"]) for arm in found.to_json()["arms"]]
    assert arms == [(300, 296, 0.25), (300, 0, 0)]


def test_the_database_gives_what_numpy_does_now_and_at_each_earlier_look(server):
    experiment = greeting(metric="basket", smallest_lift=1)
    rng = np.random.default_rng(1)
    values = {arm: rng.lognormal(size=(400, 2)) + 1e6 for arm in ("plain", "warm")}
    for arm, own in values.items():
        add_users(experiment, arm, own.tolist())
    found = report_on(experiment)
    looks = lifts_over_time(experiment, found, found.primary)["warm"]

    def expected(users):
        return lift(*(Sample.of(own[:users].mean(axis=1)) for own in values.values()))

    assert found.primary.lifts["warm"].ci_low == pytest.approx(expected(400).ci_low, abs=1e-6)
    assert looks[-1].lift.ci_low == pytest.approx(expected(400).ci_low, abs=1e-6)
    halfway = next(look for look in looks if look.users >= 200)
    assert halfway.lift.ci_high == pytest.approx(expected(halfway.users).ci_high, abs=0.02)
    widths = [look.lift.ci_high - look.lift.ci_low for look in looks]
    assert len(widths) > 20 and widths[-1] < widths[5] / 2
