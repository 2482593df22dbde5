"""Print the tables of benchmarks/README.md on traffic that misleads a plain average.

python benchmarks/sequential_traps.py [EXPERIMENTS]

Every look is a call of `analyse`, as a report's is.
"""

import sys
from collections.abc import Callable, Iterator
from statistics import fmean, median

import numpy as np

from redraft.experiments.analysis import Report, Split, analyse
from redraft.experiments.metrics import BUILT_IN, RATE, Metric
from redraft.experiments.values import Values

Arm = Callable[[np.random.Generator, int], Values]
"""Draws that many users, with their values in the users' order."""

ESCALATED, CSAT, THUMBS, COST = (BUILT_IN[name] for name in ("escalated", "csat", "thumbs", "cost"))
UNNAMED_RATE = Metric("value", "The value", "rate", True, RATE)
UNNAMED_COST = Metric("value", "The value", lower_is_better=True)


def one_each(values: np.ndarray, kept: np.ndarray, failed: np.ndarray) -> Values:
    given = np.where(kept & ~failed, values, np.nan)
    return Values(failed.astype(float), np.arange(len(values)), given)


def escalating(share: float, messages: int) -> Arm:
    """Every run reports true or false, and only a user's last can be true."""

    def draw(rng: np.random.Generator, users: int) -> Values:
        values = np.zeros((users, messages))
        values[:, -1] = rng.random(users) < share
        return Values(np.zeros(users), np.repeat(np.arange(users), messages), values.ravel())

    return draw


def only_true(share: float, fails: float = 0.0, escalators_fail: float = 0.0) -> Arm:
    def draw(rng: np.random.Generator, users: int) -> Values:
        escalated = rng.random(users) < share
        failed = rng.random(users) < fails + escalators_fail * escalated
        return one_each(np.ones(users), escalated, failed)

    return draw


def survey(
    mean: float = 3.8,
    *,
    unhappy: float = 0.3,
    happy: float = 0.3,
    fails: float = 0.0,
    unhappy_fail: float = 0.0,
    thumbs: bool = False,
) -> Arm:
    """Ratings from 1 to 5, or thumbs. `unhappy` and `happy` are the shares who answer."""

    def draw(rng: np.random.Generator, users: int) -> Values:
        values = (
            rng.binomial(1, mean, users) if thumbs else 1 + rng.binomial(4, (mean - 1) / 4, users)
        )
        low = values < (1 if thumbs else 4)
        answers = rng.random(users) < np.where(low, unhappy, happy)
        return one_each(values, answers, rng.random(users) < fails + unhappy_fail * low)

    return draw


def costs(mean: float = 1.0, rare: float = 0.0, times: float = 0.0, dearest_fail: float = 0) -> Arm:
    """One log-normal run a user. A share `rare` cost `times` the mean, which stays as given."""

    def draw(rng: np.random.Generator, users: int) -> Values:
        usual = rng.lognormal(-0.125, 0.5, users) * (1 - rare * times) / (1 - rare)
        values = mean * np.where(rng.random(users) < rare, times, usual)
        failed = values > np.quantile(values, 1 - dearest_fail)
        return Values(failed.astype(float), np.flatnonzero(~failed), values[~failed])

    return draw


def dear_for_heavy_users(rng: np.random.Generator, users: int) -> Values:
    """Nine users in ten have one run at 0.5, and the rest nine at 2.2. A run averages 1.35."""
    runs = np.where(rng.random(users) < 0.1, 9, 1)
    owners = np.repeat(np.arange(users), runs)
    values = np.where(runs == 9, 2.2, 0.5)[owners] * rng.lognormal(-0.125, 0.5, len(owners))
    return Values(np.zeros(users), owners, values)


NO_BETTER: dict[str, tuple[Metric, Arm, Arm]] = {
    "Escalates 33% of users in 4 messages, against 30% in 2": (
        ESCALATED,
        escalating(0.3, 2),
        escalating(0.33, 4),
    ),
    "The same, as an unnamed value": (UNNAMED_RATE, escalating(0.3, 2), escalating(0.33, 4)),
    "35% dearer a run, but cheaper for most users": (COST, costs(), dear_for_heavy_users),
    "That too, as an unnamed value": (UNNAMED_COST, costs(), dear_for_heavy_users),
    "CSAT: 15% of unhappy users answer, against 30%": (CSAT, survey(), survey(unhappy=0.15)),
    "CSAT: 24% of unhappy users answer, against 30%": (CSAT, survey(), survey(unhappy=0.24)),
    "CSAT: 45% of happy users answer, against 30%": (CSAT, survey(), survey(happy=0.45)),
    "Thumbs: 15% of unhappy users answer, against 30%": (
        THUMBS,
        survey(0.7, thumbs=True),
        survey(0.7, thumbs=True, unhappy=0.15),
    ),
    "CSAT: fails 40% of unhappy users": (CSAT, survey(), survey(unhappy_fail=0.4)),
    "CSAT: +0.3 when it answers, but fails 20% of users": (CSAT, survey(), survey(4.1, fails=0.2)),
    "Fails 40% of users who would escalate": (ESCALATED, only_true(0.3), only_true(0.3, 0, 0.4)),
    "The same, where 10% escalate and both arms fail another 10%": (
        ESCALATED,
        only_true(0.1, 0.1),
        only_true(0.1, 0.1, 0.4),
    ),
    "Cost: its dearest 5% of runs fail": (COST, costs(), costs(dearest_fail=0.05)),
    "Equal mean cost; 1% of its runs cost 50 times that": (COST, costs(), costs(1, 0.01, 50)),
    "Equal mean cost; 0.3% cost 100 times that": (COST, costs(), costs(1, 0.003, 100)),
    "Equal mean cost; 0.1% cost 500 times that, past the cap": (
        COST,
        costs(),
        costs(1, 0.001, 500),
    ),
}

BETTER: dict[str, tuple[Metric, Arm, Arm]] = {
    "Escalation 30% → 25%, only `true` sent": (ESCALATED, only_true(0.3), only_true(0.25)),
    "The same, and both arms fail 5%": (ESCALATED, only_true(0.3, 0.05), only_true(0.25, 0.05)),
    "Escalation 30% in 4 messages → 25% in 2": (ESCALATED, escalating(0.3, 4), escalating(0.25, 2)),
    "CSAT 3.8 → 4.0, 30% answer": (CSAT, survey(), survey(4.0)),
    "CSAT 3.8 → 4.1, 30% answer, both arms fail 5%": (
        CSAT,
        survey(fails=0.05),
        survey(4.1, fails=0.05),
    ),
    "CSAT 3.8 → 4.2, 10% answer": (
        CSAT,
        survey(unhappy=0.1, happy=0.1),
        survey(4.2, unhappy=0.1, happy=0.1),
    ),
    "Thumbs 70% → 80%, 30% answer": (THUMBS, survey(0.7, thumbs=True), survey(0.8, thumbs=True)),
    "Half the cost": (COST, costs(), costs(0.5)),
    "20% cheaper": (COST, costs(), costs(0.8)),
}


def first_users(arm: Values, users: int) -> Values:
    end = np.searchsorted(arm.owners, users)
    return Values(arm.failures[:users], arm.owners[:end], arm.values[:end])


def first_wins(
    metric: Metric, old: Arm, new: Arm, experiments: int, users: int = 5_000, every: int = 100
) -> Iterator[Report]:
    """For each experiment that the new arm ever wins, the first such report. Users are an arm's."""
    for seed in range(experiments):
        rng = np.random.default_rng(seed)
        arms = {"old": old(rng, users), "new": new(rng, users)}
        for seen in range(200, users + 1, every):
            values = {(metric.name, name): first_users(arm, seen) for name, arm in arms.items()}
            report = analyse([Split(name, 1, seen) for name in arms], "old", [metric], values)
            if report.winner == "new":
                yield report
                break


def main(experiments: int) -> None:
    print("| The new arm | False winner |\n|---|--:|")
    for name, scenario in NO_BETTER.items():
        wins = list(first_wins(*scenario, experiments))
        print(f"| {name} | {len(wins) / experiments:.1%} |", flush=True)
    print("\n| A real gain | Found | Median users an arm |\n|---|--:|--:|")
    for name, scenario in BETTER.items():
        users = [report.split[0].users for report in first_wins(*scenario, experiments)]
        print(f"| {name} | {len(users) / experiments:.0%} | {median(users):,.0f} |", flush=True)
    resolving = BUILT_IN["resolved"], only_true(0.5), only_true(0.52)
    won = [report.primary for report in first_wins(*resolving, experiments * 4)]
    least = [result.at_least("new") or 0 for result in won]
    print(
        f"\n50% → 52%, {len(won)} first wins of {experiments * 4:,}: the lift seen averages "
        f"{fmean(result.lifts['new'].diff or 0 for result in won):+.3f}, 'at least' averages "
        f"{fmean(least):+.3f}, and it is above the truth in {sum(x > 0.02 for x in least)}."
    )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 400)
