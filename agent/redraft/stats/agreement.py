"""How closely two raters agree. An undefined figure is None, never NaN or a made-up zero.

Where a function takes `cases`, answers that share a case are not treated as independent.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from redraft.stats.intervals import Interval, t_interval, wilson_interval

Floats = NDArray[np.float64]
Cases = Sequence[Hashable] | None

_DRAWS = 2000
_MOST_GROUPS = 500
_IMAGINARY_MISSES, _IMAGINARY_MATCHES = 1, 2


@dataclass(frozen=True)
class Agreement:
    """`exact`, `kappa` and `weighted_kappa` are None for values that aren't whole numbers."""

    n: int
    exact: float | None = None
    kappa: float | None = None
    weighted_kappa: float | None = None
    spearman: float | None = None
    kendall: float | None = None


@dataclass(frozen=True)
class Estimate:
    """A figure and its 95% interval."""

    estimate: float
    ci_low: float
    ci_high: float


@dataclass(frozen=True)
class Rate:
    """`count` out of `total`, with a 95% interval. Undefined when the total is 0."""

    count: int
    total: int
    rate: float | None = None
    ci_low: float | None = None
    ci_high: float | None = None


def measure_agreement(first: ArrayLike, second: ArrayLike) -> Agreement:
    a, b = np.asarray(first, dtype=float), np.asarray(second, dtype=float)
    if not a.size:
        return Agreement(0)
    spearman, kendall = _rank_correlations(a, b)
    if not (is_whole(a) and is_whole(b)):
        return Agreement(a.size, spearman=spearman, kendall=kendall)
    exact = float(np.mean(a == b))
    return Agreement(a.size, exact, cohen_kappa(a, b), concordance(a, b), spearman, kendall)


def is_whole(values: ArrayLike) -> bool:
    return bool((np.asarray(values, dtype=float) % 1 == 0).all())


def cohen_kappa(first: ArrayLike, second: ArrayLike) -> float | None:
    """Unweighted kappa. Undefined when both raters always give one and the same value."""
    a, b = np.asarray(first), np.asarray(second)
    values, codes = np.unique(np.concatenate([a, b]), return_inverse=True)
    if values.size < 2:
        return None
    ours, theirs = (np.bincount(half, minlength=values.size) for half in np.split(codes, 2))
    by_chance = float(ours @ theirs) / a.size**2
    return (float(np.mean(a == b)) - by_chance) / (1 - by_chance)


def concordance(first: ArrayLike, second: ArrayLike) -> float | None:
    """Kappa with quadratic weights, which for any real numbers is Lin's concordance.

    Weights follow the values, so a score that nobody gave still counts as a step of the scale.
    """
    a, b = np.asarray(first, dtype=float), np.asarray(second, dtype=float)
    if not a.size or np.ptp(np.append(a, b)) == 0:
        return None
    return float(_concordance_of(_moments(*_rescaled(a, b)).sum(axis=0)))


def concordance_interval(
    first: ArrayLike, second: ArrayLike, cases: Cases = None
) -> Estimate | None:
    """Weighted kappa with a seeded Bayesian bootstrap interval over cases.

    A bootstrap knows nothing of what a sample happened to miss, such as a rare blunder. So the low
    end is found with an imaginary disagreement of any size, and the high end with two agreements.
    """
    value = concordance(first, second)
    if value is None:
        return None
    a, b = _rescaled(np.asarray(first, dtype=float), np.asarray(second, dtype=float))
    # Sorted, so that the order of the rows can't move the interval.
    moments = _sum_by_case(_moments(a, b), cases)
    moments = moments[np.lexsort(moments.T)]
    case_size = a.size / len(moments)
    rng = np.random.default_rng(0)
    if len(moments) > _MOST_GROUPS:
        moments = _sum_by_case(moments, (rng.permutation(len(moments)) % _MOST_GROUPS).tolist())
    scale = np.linspace(0, 1, min(5, np.unique(np.append(a, b)).size))
    ours, theirs = (each.ravel() for each in np.meshgrid(scale, scale))
    draws = rng.exponential(size=(_DRAWS, len(moments))) @ moments

    def padded(imaginary: NDArray[np.bool_], weight: float) -> Floats:
        cells = case_size * _moments(ours[imaginary], theirs[imaginary])
        extra = rng.gamma(weight / len(cells), size=(_DRAWS, len(cells))) @ cells
        return _concordance_of(draws + extra)

    low = np.quantile(padded(ours != theirs, _IMAGINARY_MISSES), 0.025)
    high = np.quantile(padded(ours == theirs, _IMAGINARY_MATCHES), 0.975)
    return Estimate(value, float(min(low, value)), float(max(high, value)))


def clustered_rate(hits: ArrayLike, cases: Cases = None) -> Rate:
    """A rate with Wilson's interval, on as many answers as the cases are really worth."""
    flags = np.asarray(hits, dtype=float)
    if not flags.size:
        return Rate(0, 0)
    rate = float(flags.mean())
    sums = _sum_by_case((flags - rate)[:, None], cases)
    # With no spread to show how alike a case's answers are, each case counts once.
    worth = float(len(sums))
    if 0 < rate < 1:
        design_effect = float(np.sum(sums**2)) / (flags.size * rate * (1 - rate))
        worth = flags.size / max(1.0, design_effect)
    low, high = wilson_interval(rate * worth, worth) or Interval(0.0, 1.0)
    return Rate(int(flags.sum()), flags.size, rate, low, high)


def confusion(human: ArrayLike, judge: ArrayLike, values: Sequence[float]) -> list[list[int]]:
    """Counts with a row for each human value and a column for each judge value."""
    rows, columns = np.asarray(human), np.asarray(judge)
    return [[int(np.sum((rows == h) & (columns == j))) for j in values] for h in values]


def length_bias(gaps: ArrayLike, words: ArrayLike, cases: Cases = None) -> Estimate | None:
    """How much more the judge gives than people (`gaps`) each time an answer doubles in length.

    A judge that likes long answers exactly as much as people do has no bias. The interval is a
    jackknife over cases. None with under 10 cases, or when the lengths hardly vary.
    """
    y, x = np.asarray(gaps, dtype=float), np.log2(np.maximum(np.asarray(words, dtype=float), 1))
    if y.size < 10:
        return None
    x, y = x - x.mean(), y - y.mean()
    sums = _sum_by_case(np.column_stack([np.ones_like(x), x, y, x * x, x * y]), cases)
    n, sx, sy, sxx, sxy = (sums.sum(axis=0) - sums).T
    if len(sums) < 10 or (sxx - sx * sx / n).min() < 1e-9:
        return None
    without_each = (sxy - sx * sy / n) / (sxx - sx * sx / n)
    slope = float(x @ y / (x @ x))
    interval = t_interval(slope, float(without_each.std(ddof=1)) * (len(sums) - 1), len(sums))
    return Estimate(slope, *(interval or (slope, slope)))


def _rank_correlations(a: Floats, b: Floats) -> tuple[float | None, float | None]:
    if np.ptp(a) == 0 or np.ptp(b) == 0:
        return None, None
    from scipy.stats import kendalltau, spearmanr

    return float(spearmanr(a, b).statistic), float(kendalltau(a, b).statistic)


def _rescaled(a: Floats, b: Floats) -> tuple[Floats, Floats]:
    both = np.append(a, b)
    return (a - both.min()) / np.ptp(both), (b - both.min()) / np.ptp(both)


def _moments(a: Floats, b: Floats) -> Floats:
    return np.column_stack([np.ones_like(a), a, b, a * a + b * b, (a - b) ** 2])


def _concordance_of(sums: Floats) -> Floats:
    n, a, b, squares, seen = sums.T
    by_chance = np.maximum(squares - 2 * a * b / n, 1e-12)
    return np.round(1 - seen / by_chance, 12) + 0.0


def _sum_by_case(rows: Floats, cases: Cases) -> Floats:
    if cases is None:
        return rows
    numbers: dict[Hashable, int] = {}
    group = [numbers.setdefault(case, len(numbers)) for case in cases]
    return np.column_stack([np.bincount(group, column) for column in rows.T])
