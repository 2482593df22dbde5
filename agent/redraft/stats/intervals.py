"""95% intervals for a rate, a mean and a paired difference of rates."""

import math
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

ALPHA = 0.05
Z = 1.959963984540054
"""The standard normal quantile at 1 - ALPHA / 2."""


class Interval(NamedTuple):
    low: float
    high: float


def wilson_interval(successes: float, n: float) -> Interval | None:
    """Wilson's score interval for a rate, or None when there are no trials."""
    if n <= 0:
        return None
    centre = (successes + Z**2 / 2) / (n + Z**2)
    half = Z * math.sqrt(successes * (n - successes) / n + Z**2 / 4) / (n + Z**2)
    # At 0 and n the end is exact; rounding would leave it just the wrong side of the estimate.
    return Interval(
        0.0 if successes == 0 else centre - half, 1.0 if successes == n else centre + half
    )


def t_interval(mean: float, sd: float | None, n: int) -> Interval | None:
    """Student's interval from a mean, sample standard deviation and count, as SQL gives them.

    None when there is no spread to measure, since a width of zero would claim certainty.
    """
    if n < 2 or not sd:
        return None
    half = t_quantile(n) * sd / math.sqrt(n)
    return Interval(mean - half, mean + half)


def t_quantile(n: float, alpha: float = ALPHA) -> float:
    """How many standard errors an interval reaches, for a mean of `n` values."""
    from scipy.special import stdtrit

    return float(stdtrit(n - 1, 1 - alpha / 2))


def mean_interval(values: "ArrayLike") -> Interval | None:
    """An interval for the mean of independent values: Wilson's if all are 0 or 1, else t."""
    import numpy as np

    array = np.asarray(values, dtype=float)
    if is_binary(array):
        return wilson_interval(float(array.sum()), array.size)
    if array.min() == array.max():
        return None
    return t_interval(float(array.mean()), float(array.std(ddof=1)), array.size)


def is_binary(values: "ArrayLike") -> bool:
    import numpy as np

    array = np.asarray(values, dtype=float)
    return bool(((array == 0) | (array == 1)).all())


def tango_interval(up: int, down: int, n: int) -> Interval:
    """Tango's (1998) score interval for (up - down) / n, the difference of two paired rates."""
    return Interval(_tango_lower(up, down, n), -_tango_lower(down, up, n))


def _tango_lower(up: int, down: int, n: int) -> float:
    if down == n:
        return -1.0
    from scipy.optimize import brentq

    def excess(delta: float) -> float:
        linear = (2 * n - up + down) * delta - up - down
        root = math.sqrt(max(linear**2 + 8 * n * down * delta * (1 - delta), 0))
        likeliest_down = (root - linear) / (4 * n)
        variance = n * (2 * likeliest_down + delta * (1 - delta))
        return up - down - n * delta - Z * math.sqrt(max(variance, 0))

    # The estimate is itself a root when no pair differs or all do, so stop just short of it.
    return float(brentq(excess, -1, (up - down - 1e-4) / n))
