"""Seeded simulations behind benchmarks/README.md: coverage of corrected scores, and trust verdicts.

python benchmarks/calibration.py [--draws 2000] [--hanna ratings.csv]
"""

import argparse
import csv
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import numpy as np

from redraft.stats.agreement import concordance
from redraft.stats.intervals import Z, mean_interval
from redraft.stats.ppi import Corrected, Judged, corrected_difference, corrected_mean
from redraft.stats.trust import assess_judge

CASES = 300
LABELS = (10, 20, 50, 100)
World = Callable[[np.random.Generator, np.ndarray], tuple[np.ndarray, np.ndarray]]


def binary(cut: float, false_pass: float, false_fail: float) -> World:
    def rate(rng: np.random.Generator, quality: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        human, luck = quality > cut, rng.random(quality.shape)
        return np.where(human, luck > false_fail, luck < false_pass) * 1.0, human * 1.0

    return rate


def five_point(bias: float, noise: float) -> World:
    def rate(rng: np.random.Generator, quality: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        human = 3.5 + 1.1 * quality
        judge = human + bias + rng.normal(0, noise, quality.shape)
        return judge.round().clip(1, 5), human.round().clip(1, 5)

    return rate


def blundering(rng: np.random.Generator, quality: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Close to people, but one score in twenty is random."""
    judge, human = five_point(0, 0.4)(rng, quality)
    wild = rng.random(quality.shape) < 0.05
    return np.where(wild, rng.integers(1, 6, quality.shape), judge), human


WORLDS = {
    "pass/fail, 5% errors": binary(0, 0.05, 0.05),
    "pass/fail, lenient": binary(-0.5, 0.4, 0),
    "pass/fail, 90% pass": binary(-1.28, 0.5, 0),
    "1-5, close": five_point(0, 0.4),
    "1-5, generous": five_point(0.8, 0.7),
    "1-5, noise": five_point(0, 5),
}


def answers(judge: np.ndarray, human: np.ndarray, labelled: set[int]) -> list[Judged]:
    """A row for each case and a column for each repeat; one repeat of a case is labelled."""
    return [
        Judged(case, score, human[case, 0] if case in labelled and repeat == 0 else None)
        for case, scores in enumerate(judge.tolist())
        for repeat, score in enumerate(scores)
    ]


def covers(result: Corrected, truth: float) -> bool:
    return result.ci_low <= truth <= result.ci_high


def mean_coverage(world: World, labels: int, draws: int) -> float:
    rng = np.random.default_rng(labels)
    truth = world(rng, rng.normal(size=2_000_000))[1].mean()
    samples = (world(rng, rng.normal(size=(CASES, 1))) for _ in range(draws))
    chosen = set(range(labels))
    return np.mean([covers(corrected_mean(answers(*each, chosen)), truth) for each in samples])


def difference_coverage(labels: int, draws: int, *, same_cases: bool, five: bool) -> float:
    """Equal variants with three repeats a case, and a judge that favours the second."""
    rng = np.random.default_rng(labels)
    fair, partial = binary(-0.5, 0.05, 0.05), binary(-0.5, 0.5, 0)
    if five:
        fair, partial = five_point(0, 0.5), five_point(0.6, 0.5)
    hits = 0
    for _ in range(draws):
        difficulty, sides = rng.normal(0, 0.8, (CASES, 1)), []
        for world in (fair, partial):
            quality = difficulty + rng.normal(0, 0.5, (CASES, 1)) + rng.normal(0, 0.3, (CASES, 3))
            chosen = range(labels) if same_cases else rng.choice(CASES, labels, replace=False)
            sides.append(answers(*world(rng, quality), set(chosen)))
        hits += covers(corrected_difference(*sides), 0)
    return hits / draws


def verdicts(world: World, labels: int, draws: int) -> str:
    rng = np.random.default_rng(labels)
    truth = concordance(*world(rng, rng.normal(size=500_000)))
    results = [
        assess_judge(*world(rng, rng.normal(size=labels)), pass_mark=4) for _ in range(draws)
    ]
    seen = Counter(each.verdict for each in results)
    covered = np.mean([each.concordance and covers(each.concordance, truth) for each in results])
    return (
        f"kappa {truth:.2f}, {labels} labels: trustworthy {seen['trustworthy'] / draws:.1%}, "
        f"doubtful {seen['doubtful'] / draws:.1%}, kappa covered {covered:.1%}"
    )


def hanna(path: Path, draws: int) -> str:
    with path.open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["system"] != "Human"]
    judge, human = (
        np.array([[float(row[name])] for row in rows]) for name in ("ChatGPT CH 1", "Coherence")
    )
    rng, figures = np.random.default_rng(0), []
    for _ in range(draws):
        chosen = rng.choice(len(rows), 100, replace=False)
        result = corrected_mean(answers(judge, human, set(chosen)))
        low, high = mean_interval(human[chosen, 0])
        normal = 2 * Z * human[chosen].std(ddof=1) / 10
        width = result.ci_high - result.ci_low
        figures.append([covers(result, human.mean()), width, high - low, normal])
    covered, width, by_t, by_normal = np.mean(figures, axis=0)
    return (
        f"hanna: human mean {human.mean():.3f}, judge {judge.mean():.3f}, covered {covered:.1%}, "
        f"width {width:.4f}; labels alone {by_t:.4f} (t), {by_normal:.4f} (normal)"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=2000)
    parser.add_argument("--hanna", type=Path, help="HANNA's ratings, as CSV")
    args = parser.parse_args()
    if args.hanna:
        print(hanna(args.hanna, args.draws))
    print(f"Coverage with {CASES} cases, of which {LABELS} are labelled")
    for name, world in WORLDS.items():
        print("mean,", name, *(f"{mean_coverage(world, n, args.draws):.1%}" for n in LABELS))
    for five in (False, True):
        for same in (True, False):
            rates = (difference_coverage(n, args.draws, same_cases=same, five=five) for n in LABELS)
            name = f"{'1-5' if five else 'pass/fail'}, {'same' if same else 'different'} cases"
            print("difference,", name, *(f"{rate:.1%}" for rate in rates))
    judges = {f"noise {noise}": five_point(0, noise) for noise in (0.4, 1.3, 2.5)}
    for name, world in (judges | {"rare blunders": blundering}).items():
        for labels in (20, 50, 100):
            print(f"{name},", verdicts(world, labels, args.draws // 2))


if __name__ == "__main__":
    main()
