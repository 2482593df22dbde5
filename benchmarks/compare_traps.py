"""False winners where the variants are equal, but the results mislead. Also what that costs.

Run with `python benchmarks/compare_traps.py [TRIALS]`. It is seeded and prints Markdown. Every
trial goes through `compare_results`, as an eval or a file does.
"""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from redraft.comparisons.verdicts import compare_results
from redraft.stats.metric import Metric
from redraft.stats.paired import Comparison
from redraft.stats.power import cases_needed

RATE = Metric("Passes", "rate", scale=(0, 1))
COST = Metric("Cost", "dollars", lower_is_better=True)
Trial = Callable[[np.random.Generator], bool]


def compare(
    a: np.ndarray, b: np.ndarray, metric: Metric = RATE, later_look: bool = False, **columns: Any
) -> Comparison:
    cases = [str(case) for case in range(len(a))]
    results = pd.DataFrame(
        {"variant": ["A"] * len(a) + ["B"] * len(b), "case": cases * 2, "error": False}
        | {"value": np.append(a, b).astype(float)}
        | columns
    )
    return compare_results(results, metric, "A", later_look=later_look).contrasts[0].comparison


def passes(rng: np.random.Generator, n: int, gain: float = 0) -> tuple[np.ndarray, np.ndarray]:
    return rng.random(n) < 0.6, rng.random(n) < 0.6 + gain


def unseen_column(rng: np.random.Generator) -> bool:
    a, b = (np.repeat(each, 5) for each in passes(rng, 20))
    return compare(a, b, seen=np.tile(np.repeat(range(20), 5), 2)).verdict != "inconclusive"


def failing(outage: bool) -> Trial:
    def trial(rng: np.random.Generator) -> bool:
        a, b = passes(rng, 100)
        error = np.append(np.zeros(100, bool), ~b & (rng.random(100) < 0.5))
        return compare(a, b, error=error, outage=outage).verdict != "inconclusive"

    return trial


def topping_up(times: int) -> Trial:
    def trial(rng: np.random.Generator) -> bool:
        a, b = passes(rng, 2000)
        n = 100
        for look in range(times + 1):
            result = compare(a[:n], b[:n], later_look=look > 0)
            if result.verdict != "inconclusive":
                return True
            if (needed := cases_needed(result)) is None or needed > len(a):
                break
            n = needed
        return False

    return trial


def rare_costs(n: int) -> Trial:
    def trial(rng: np.random.Generator) -> bool:
        """The means are equal. With no dear run seen, a win is true at the cap that it states."""
        a, b = rng.normal(1, 0.1, n), rng.normal(0.5, 0.1, n) + 50 * (rng.random(n) < 0.01)
        claims_the_tail = b.max() > 25
        return claims_the_tail and compare(a, b, COST).verdict != "inconclusive"

    return trial


def real_gain(missing: float) -> Trial:
    def trial(rng: np.random.Generator) -> bool:
        a, b = passes(rng, 200, gain=0.2)
        error = rng.random(400) < missing
        return compare(a, b, error=error, outage=True).verdict == "better"

    return trial


TRAPS = {
    "20 questions, each in 5 rows that differ in an unseen column": unseen_column,
    "One variant errors on half of what it would fail": failing(outage=False),
    "The same, but the errors are a provider's": failing(outage=True),
    "100 cases, topped up once to the number named": topping_up(1),
    "Topped up three times": topping_up(3),
    "One run in 100 costs 100 times the rest, 100 cases": rare_costs(100),
    "The same, 500 cases": rare_costs(500),
}
GAINS = {f"{share:.0%} of scores missing": real_gain(share) for share in (0, 0.02, 0.05, 0.1)}


def rate(trial: Trial, trials: int) -> float:
    rng = np.random.default_rng(0)
    return sum(trial(rng) for _ in range(trials)) / trials


def main(trials: int) -> None:
    titles = "Equal variants | False winner", "A gain of 20 points, 200 cases | Found"
    for title, rows in zip(titles, (TRAPS, GAINS), strict=True):
        print(f"\n| {title} |\n|---|--:|")
        for name, trial in rows.items():
            print(f"| {name} | {rate(trial, trials):.1%} |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 2000)
