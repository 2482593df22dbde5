"""Seeded experiments with a known truth, to measure false winners and power."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from redraft.stats import sequential
from redraft.stats.sequential import Bounds, Floats, Sample

Draw = Callable[[np.random.Generator, np.ndarray], np.ndarray]
"""Gives each user a value, from an array of users' arms. NaN stands for no outcome."""

_BATCH = 100


@dataclass(frozen=True)
class Simulated:
    """Shares of experiments in which something happened at any look."""

    any_verdict: float
    better: float
    textbook_verdict: float
    ratio_alarm: float
    median_users_to_better: float | None


def _looks(values: np.ndarray, counted: np.ndarray, every: int) -> Sample:
    """An arm's sample as it stood after every `every` users."""

    def running(how: np.ufunc, data: np.ndarray) -> Floats:
        return how.accumulate(how.reduce(data.reshape(len(data), -1, every), axis=2), axis=1)

    kept = np.where(counted, values, 0.0)
    n = np.maximum(running(np.add, counted.astype(float)), 1)
    mean = running(np.add, kept) / n
    squares = np.maximum(running(np.add, kept**2) - n * mean**2, 0)
    low = running(np.minimum, np.where(counted, values, np.nanmax(values)))
    high = running(np.maximum, np.where(counted, values, np.nanmin(values)))
    return Sample(n, mean, squares, low, high)


def simulate(
    draw: Draw,
    *,
    experiments: int,
    weights: Sequence[float] = (1, 1),
    users: int = 5_000,
    every: int = 20,
    bounds: Bounds | None = None,
    seed: int = 0,
) -> Simulated:
    """Run experiments that are checked after every `every` users. Arm 0 is the baseline.

    The sample-ratio guard is reported apart and withholds no verdict here, so it hides no error.
    """
    rng = np.random.default_rng(seed)
    edges = np.cumsum(weights)[:-1] / sum(weights)
    alpha = sequential.ALPHA / (len(weights) - 1)
    batches = []
    for done in range(0, experiments, _BATCH):
        shape = min(_BATCH, experiments - done), users - users % every
        arms = np.searchsorted(edges, rng.random(shape), side="right")
        values = draw(rng, arms).astype(float)
        members = [arms == arm for arm in range(len(weights))]
        base, *others = (_looks(values, each & ~np.isnan(values), every) for each in members)
        better, worse, textbook = np.zeros((3, *base.n.shape), dtype=bool)
        for other in others:
            diff, half = other.mean - base.mean, sequential.margin(base, other, alpha, bounds)
            enough = np.minimum(base.n, other.n) >= sequential.MIN_USERS
            better |= enough & (diff > half)
            worse |= enough & (diff < -half)
            error = np.sqrt(base.squares / base.n**2 + other.squares / other.n**2)
            textbook |= enough & (np.abs(diff) > 1.96 * error)
        counts = np.stack([each.cumsum(axis=1)[:, every - 1 :: every] for each in members], axis=-1)
        alarm = sequential.sample_ratio_p(counts, weights) <= sequential.RATIO_ALPHA
        flags = [each.any(axis=1) for each in (better | worse, better, textbook, alarm)]
        batches.append([*flags, (better.argmax(axis=1) + 1) * every])
    verdicts, wins, textbooks, alarms, won_at = np.concatenate(batches, axis=1)
    median = float(np.median(won_at[wins == 1])) if wins.any() else None
    shares = (float(each.mean()) for each in (verdicts, wins, textbooks, alarms))
    return Simulated(*shares, median_users_to_better=median)
