"""Statistics that stay right however often someone looks: intervals, sample ratio, sample size.

The interval is the normal-mixture asymptotic confidence sequence of Waudby-Smith, Arbour, Sinha,
Kennedy and Ramdas. The sample-ratio test is Lindon and Malek's Dirichlet-multinomial Bayes factor.
The array functions broadcast, so a simulation runs the very code that a report does.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

ALPHA = 0.05
MIN_USERS = 200
"""No verdict below this many users with a value in each arm: the variance is still too rough."""
RATIO_ALPHA = 0.01
TIGHTEST_AT = 1_000
"""Users per arm at which the interval is tightest. It is fixed, so that an exported file gives the
same answer as its experiment; a hundred times as many users costs under a fifth in width."""

# Loose priors catch a broken arm within dozens of users, tight ones a slow leak among thousands.
_RATIO_CONCENTRATIONS = (10.0, 100.0, 1_000.0)

Floats = NDArray[np.float64]
Bounds = tuple[float, float]
Verdict = Literal["better", "worse", "inconclusive"]


@dataclass(frozen=True)
class Sample:
    """One arm's values, one for each user. Fields are numbers, or arrays with one entry a look.

    `squares` is the sum of squared distances from the mean. `unseen` is how far one rare value,
    larger than any so far, would move the mean.
    """

    n: Any = 0
    mean: Any = 0.0
    squares: Any = 0.0
    low: Any = 0.0
    high: Any = 0.0
    unseen: float = 0.0

    @classmethod
    def of(cls, values: ArrayLike) -> Self:
        data = np.asarray(values, dtype=float)
        if not data.size:
            return cls()
        mean = float(data.mean())
        squares = float(((data - mean) ** 2).sum())
        return cls(data.size, mean, squares, float(data.min()), float(data.max()))

    @classmethod
    def weighted(cls, values: Floats, weights: Floats) -> Self:
        """A ratio of sums over users. The jackknife's spread allows for a heavy user."""
        values, weights = values[weights > 0], weights[weights > 0]
        if not weights.size or np.ptp(weights) == 0:
            return cls.of(values)
        mean, n = float(np.average(values, weights=weights)), weights.size
        pulls = (n - 1) * weights * (values - mean) / (weights.sum() - weights)
        return replace(cls.of(mean + pulls), mean=mean)


@dataclass(frozen=True)
class Lift:
    """Variant minus baseline, and that as a share of the baseline. None where undefined."""

    diff: float | None = None
    ci_low: float | None = None
    ci_high: float | None = None
    relative: float | None = None
    relative_low: float | None = None
    relative_high: float | None = None


def standard_errors_wide(users_per_arm: ArrayLike, alpha: float = ALPHA) -> Floats:
    """The half-width in standard errors: what 1.96 is to an interval that is looked at once."""
    surprise = -2 * math.log(alpha)
    information = (surprise + math.log1p(surprise)) * np.asarray(users_per_arm) / TIGHTEST_AT
    return np.sqrt((1 + 1 / information) * (np.log1p(information) + surprise))


def _variances_of_means(a: Sample, b: Sample, bounds: Bounds | None) -> tuple[Floats, Floats]:
    low, high = np.minimum(a.low, b.low), np.maximum(a.high, b.high)
    if bounds:
        low, high = np.minimum(low, bounds[0]), np.maximum(high, bounds[1])

    def padded(arm: Sample) -> Floats:
        # As if one more user stood at each end of the range: an arm that has not yet seen a rare
        # event, or a huge value, must not pass for one that has no spread.
        return arm.squares + (low - arm.mean) ** 2 + (high - arm.mean) ** 2

    squares_a, squares_b = padded(a), padded(b)
    own = squares_a / (a.n + 1) / a.n, squares_b / (b.n + 1) / b.n
    pooled = (squares_a + squares_b) / (a.n + b.n + 2) * (1 / a.n + 1 / b.n)
    # With skewed values a small arm's mean and variance fall together, which fools its own
    # variance one way and the pooled variance the other. The larger is safe both ways.
    # Scaling up to it keeps each arm's share, which the relative interval depends on.
    scale = np.maximum(1, pooled / np.maximum(own[0] + own[1], np.finfo(float).tiny))
    return own[0] * scale + a.unseen**2, own[1] * scale + b.unseen**2


def _multiplier(a: Sample, b: Sample, alpha: float) -> Floats:
    return standard_errors_wide(2 / (1 / a.n + 1 / b.n), alpha)


def margin(
    baseline: Sample, variant: Sample, alpha: float = ALPHA, bounds: Bounds | None = None
) -> Floats:
    """The half-width of the interval on the difference in means. Both arms need a user."""
    of_baseline, of_variant = _variances_of_means(baseline, variant, bounds)
    return _multiplier(baseline, variant, alpha) * np.sqrt(of_baseline + of_variant)


def lift(
    baseline: Sample, variant: Sample, alpha: float = ALPHA, bounds: Bounds | None = None
) -> Lift:
    """The difference in means with an interval that holds at every look at once.

    `bounds` is the range that the metric can take, where that is known.
    """
    if not baseline.n or not variant.n:
        return Lift()
    diff = variant.mean - baseline.mean
    relative = diff / baseline.mean if baseline.mean > 0 else None
    low, high = min(baseline.low, variant.low), max(baseline.high, variant.high)
    # Equal values, give or take the rounding of an average, say nothing about the spread.
    no_spread = bounds is None and math.isclose(low, high, rel_tol=1e-12)
    if no_spread or min(baseline.n, variant.n) < 2:
        return Lift(diff, relative=relative)
    half = float(margin(baseline, variant, alpha, bounds))
    widest = max(high, bounds[1]) - min(low, bounds[0]) if bounds else math.inf
    interval = max(diff - half, -widest), min(diff + half, widest)
    return Lift(diff, *interval, relative, *_relative_interval(baseline, variant, alpha, bounds))


def _relative_interval(
    baseline: Sample, variant: Sample, alpha: float, bounds: Bounds | None
) -> tuple[float | None, float | None]:
    """Fieller's interval, which leaves out zero exactly when the absolute interval does."""
    wide = float(_multiplier(baseline, variant, alpha))
    below, above = (wide**2 * float(v) for v in _variances_of_means(baseline, variant, bounds))
    room = baseline.mean**2 - below
    if baseline.mean <= 0 or room <= 0:  # The baseline might be zero, so any ratio is possible.
        return None, None
    centre = baseline.mean * variant.mean
    reach = math.sqrt(below * variant.mean**2 + above * room)
    return (centre - reach) / room - 1, (centre + reach) / room - 1


def verdict(found: Lift, fewest_users: int, lower_is_better: bool = False) -> Verdict:
    """What the interval allows us to say, given the users with a value in the smaller arm."""
    if fewest_users < MIN_USERS or found.ci_low is None or found.ci_high is None:
        return "inconclusive"
    if found.ci_low <= 0 <= found.ci_high:
        return "inconclusive"
    return "better" if (found.ci_low > 0) != lower_is_better else "worse"


def sample_ratio_p(counts: ArrayLike, weights: Sequence[float]) -> Floats:
    """A p-value for "users were split by these weights" that allows for every earlier look.

    The last axis of `counts` is the arms.
    """
    from scipy.special import gammaln, logsumexp

    seen = np.asarray(counts, dtype=float)
    shares = np.asarray(weights, dtype=float) / sum(weights)
    planned = (seen * np.log(shares)).sum(axis=-1)
    otherwise = [
        gammaln(strength)
        - gammaln(strength + seen.sum(axis=-1))
        + (gammaln(strength * shares + seen) - gammaln(strength * shares)).sum(axis=-1)
        for strength in _RATIO_CONCENTRATIONS
    ]
    log_factor = logsumexp(otherwise, axis=0) - math.log(len(otherwise)) - planned
    return np.exp(-np.maximum(log_factor, 0))


def users_needed(
    smallest_lift: float,
    sd: float,
    weights: Sequence[float] = (1, 1),
    *,
    answering: float = 1.0,
    silence_costs: float = 1.0,
) -> int:
    """Users to assign, over all arms, for a true lift of that size to be found four times in five.

    The baseline's weight comes first. `sd` is the spread between users' values, and `answering` the
    share of users who give one. `silence_costs` multiplies the variance, for the check that those
    who give none can't explain a gap. Earlier looks only add power, so this errs on the high side.
    """
    if min(smallest_lift, sd, answering, *weights) <= 0:
        raise ValueError("The lift, spread, weights and share answering must be above zero.")
    shares = [weight / sum(weights) for weight in weights]
    baseline, variant = shares[0], min(shares[1:])
    per_arm = 2 / (1 / baseline + 1 / variant)
    alpha, luck = ALPHA / (len(weights) - 1), NormalDist().inv_cdf(0.8)
    total = floor = MIN_USERS / min(shares)
    for _ in range(50):  # The width hardly moves with the total, so this settles in a few steps.
        wide = float(standard_errors_wide(total * per_arm, alpha))
        total = max(floor, 2 * silence_costs / per_arm * ((wide + luck) * sd / smallest_lift) ** 2)
    return math.ceil(total / answering)
