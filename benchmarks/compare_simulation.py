"""How often comparisons name a false winner, and how often their intervals hold the truth.

Run with `python benchmarks/compare_simulation.py [TRIALS]`. It is seeded and prints Markdown.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from redraft.stats.paired import adjust, compare_paired
from redraft.stats.wording import cautions

SIZES = (20, 200, 2000)
Values = NDArray[np.float64]


@dataclass(frozen=True)
class Scenario:
    """Each case has a level of its own, which a variant keeps unless it draws a score afresh.

    A better variant draws from `better`, and any other from `usual`, so the true gap is known.
    """

    scores: tuple[int, ...]
    usual: tuple[float, ...]
    better: tuple[float, ...]
    afresh: float
    repeats: int = 1

    @property
    def true_gap(self) -> float:
        return self.afresh * float(np.dot(np.subtract(self.better, self.usual), self.scores))

    def cases(self, rng: np.random.Generator, n: int) -> Callable[[tuple[float, ...]], Values]:
        level = rng.choice(self.scores, size=(n, 1), p=self.usual)

        def answer(chances: tuple[float, ...]) -> Values:
            shape = (n, self.repeats)
            fresh = rng.choice(self.scores, size=shape, p=chances)
            return np.where(rng.random(shape) < self.afresh, fresh, level).mean(axis=1)

        return answer


PASS_FAIL, ONE_TO_FIVE = (0, 1), (1, 2, 3, 4, 5)
SCENARIOS = {
    "Pass/fail": Scenario(PASS_FAIL, (0.35, 0.65), (0.2, 0.8), afresh=0.5),
    "Pass/fail, 95% pass": Scenario(PASS_FAIL, (0.05, 0.95), (0.02, 0.98), afresh=0.5),
    "Pass/fail, 3 repeats": Scenario(PASS_FAIL, (0.35, 0.65), (0.2, 0.8), afresh=0.5, repeats=3),
    "1-5": Scenario(ONE_TO_FIVE, (0.1, 0.15, 0.25, 0.3, 0.2), (0.05, 0.1, 0.2, 0.35, 0.3), 0.6),
    "1-5, mostly 5 and tied": Scenario(
        ONE_TO_FIVE, (0.03, 0.03, 0.04, 0.2, 0.7), (0.01, 0.01, 0.02, 0.11, 0.85), afresh=0.2
    ),
}


def false_winner_rate(scenario: Scenario, n: int, trials: int, variants: int = 1) -> float:
    """How often any of `variants` copies of the baseline is called better or worse."""
    rng, winners = np.random.default_rng([n, variants]), 0
    for _ in range(trials):
        answer = scenario.cases(rng, n)
        baseline = answer(scenario.usual)
        family = adjust([compare_paired(baseline, answer(scenario.usual)) for _ in range(variants)])
        winners += any(each.verdict != "inconclusive" for each in family)
    return winners / trials


def coverage(scenario: Scenario, n: int, trials: int) -> tuple[float, float]:
    """How often the interval holds the true gap, and how often the result carries a caution."""
    rng, covered, cautioned = np.random.default_rng(n), 0, 0
    for _ in range(trials):
        answer = scenario.cases(rng, n)
        result = compare_paired(answer(scenario.usual), answer(scenario.better))
        if result.ci_low is not None and result.ci_high is not None:
            covered += result.ci_low <= scenario.true_gap <= result.ci_high
        cautioned += any("rough" in note for note in cautions(result))
    return covered / trials, cautioned / trials


def main(trials: int) -> None:
    print("| Scores | Cases | False winner | With 3 variants | Coverage | Marked as rough |")
    print("|---|--:|--:|--:|--:|--:|")
    for name, scenario in SCENARIOS.items():
        for n in SIZES:
            alone = false_winner_rate(scenario, n, trials)
            among = false_winner_rate(scenario, n, trials, variants=3)
            covered, rough = coverage(scenario, n, trials)
            print(f"| {name} | {n:,} | {alone:.1%} | {among:.1%} | {covered:.1%} | {rough:.0%} |")
    error = 1.96 * (0.05 * 0.95 / trials) ** 0.5
    print(f"\n{trials:,} trials a figure; simulation error at 5% is ±{100 * error:.1f} points.")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 4000)
