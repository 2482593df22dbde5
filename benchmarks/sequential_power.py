"""Print the false-winner and power tables of benchmarks/README.md.

python benchmarks/sequential_power.py
"""

import math

import numpy as np
from sequential_simulation import Draw, simulate

from redraft.stats.sequential import Bounds, users_needed

RATE, STARS = (0.0, 1.0), (1.0, 5.0)
EXPERIMENTS = 2_000


def rate(baseline: float, lift: float = 0.0) -> Draw:
    return lambda rng, arms: rng.random(arms.shape) < baseline + lift * (arms == 1)


def stars(lift: float = 0.0, answering: float = 1.0) -> Draw:
    """Ratings from 1 to 5 with a mean of 3.8 and a standard deviation of 0.92."""

    def draw(rng: np.random.Generator, arms: np.ndarray) -> np.ndarray:
        values = 1 + rng.binomial(4, 0.7 + lift / 4 * (arms == 1))
        return np.where(rng.random(arms.shape) < answering, values, np.nan)

    return draw


def skewed(sigma: float) -> Draw:
    return lambda rng, arms: rng.lognormal(0, sigma, arms.shape)


def unequal_spread(rng: np.random.Generator, arms: np.ndarray) -> np.ndarray:
    return rng.normal(0, np.where(arms == 1, 3, 1))


def chatty_users(rng: np.random.Generator, arms: np.ndarray) -> np.ndarray:
    """Each user's share of thumbs up, over a number of messages and with a taste of their own."""
    messages = rng.geometric(0.2, arms.shape)
    return rng.binomial(messages, rng.beta(2, 1, arms.shape)) / messages


NO_DIFFERENCE: list[tuple[str, Draw, tuple[int, ...], Bounds | None]] = [
    ("Rate of 50%", rate(0.5), (1, 1), RATE),
    ("Rate of 1%", rate(0.01), (1, 1), RATE),
    ("Rate of 1%", rate(0.01), (9, 1), RATE),
    ("Rate of 0.1%", rate(0.001), (9, 1), RATE),
    ("Rating, 1 to 5", stars(), (1, 1), STARS),
    ("Rating, 30% of users answer", stars(answering=0.3), (1, 1), STARS),
    ("Thumbs, 5 messages a user on average", chatty_users, (1, 1), RATE),
    ("Log-normal, σ = 1", skewed(1), (1, 1), None),
    ("Log-normal, σ = 2", skewed(2), (9, 1), None),
    ("Normal, the small arm 3 times as spread", unequal_spread, (4, 1), None),
    ("Rate of 50%", rate(0.5), (1, 1, 1), RATE),
    ("Rate of 10%", rate(0.1), (4, 2, 2, 1, 1), RATE),
]

A_REAL_LIFT: list[tuple[str, Draw, tuple[int, ...], Bounds, float, float]] = [
    ("50% → 53%", rate(0.5, 0.03), (1, 1), RATE, 0.03, 0.5),
    ("50% → 55%", rate(0.5, 0.05), (1, 1), RATE, 0.05, 0.5),
    ("50% → 60%", rate(0.5, 0.10), (1, 1), RATE, 0.10, 0.5),
    ("50% → 60%", rate(0.5, 0.10), (9, 1), RATE, 0.10, 0.5),
    ("50% → 60%, and one arm no different", rate(0.5, 0.10), (1, 1, 1), RATE, 0.10, 0.5),
    ("2% → 4%", rate(0.02, 0.02), (1, 1), RATE, 0.02, math.sqrt(0.03 * 0.97)),
    ("Rating 3.8 → 3.9", stars(0.1), (1, 1), STARS, 0.1, 0.92),
    ("Rating 3.8 → 4.0", stars(0.2), (1, 1), STARS, 0.2, 0.92),
]


def header(*names: str) -> None:
    print("\n| " + " | ".join(names) + " |\n" + "|---" * len(names) + "|")


def main() -> None:
    header("Outcome", "Split", "False winner", "Repeated z-test", "False ratio alarm")
    for seed, (name, draw, weights, bounds) in enumerate(NO_DIFFERENCE):
        got = simulate(draw, experiments=EXPERIMENTS, weights=weights, bounds=bounds, seed=seed)
        print(
            f"| {name} | {':'.join(map(str, weights))} | {got.any_verdict:.1%} "
            f"| {got.textbook_verdict:.1%} | {got.ratio_alarm:.1%} |"
        )
    header("True lift", "Split", "Found by 5,000", "Users needed", "Found by then", "Median users")
    for seed, (name, draw, weights, bounds, lift, sd) in enumerate(A_REAL_LIFT):
        needed = users_needed(lift, sd, weights)
        early, planned = (
            simulate(draw, experiments=1_000, weights=weights, users=n, bounds=bounds, seed=seed)
            for n in (5_000, needed)
        )
        print(
            f"| {name} | {':'.join(map(str, weights))} | {early.better:.0%} | {needed:,} "
            f"| {planned.better:.0%} | {planned.median_users_to_better:,.0f} |"
        )


if __name__ == "__main__":
    main()
