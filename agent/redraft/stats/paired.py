"""Paired comparisons: one value a case from the baseline and one from a variant."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from redraft.core.errors import RedraftError
from redraft.stats.intervals import ALPHA, Interval, is_binary, t_interval, tango_interval
from redraft.stats.mcnemar import mcnemar_exact

Verdict = Literal["better", "worse", "inconclusive"]
Method = Literal["mcnemar", "t", "sign", "none"]

FEWEST_CASES = 6
"""With fewer, even winning every case happens by chance more than 5% of the time."""
LATER_ALPHA = 0.01
"""Adding cases until a result is clear gives chance a second go, so it gets a smaller one."""
LARGEST_VALUE = 1e100
"""Squares of anything much larger overflow."""


@dataclass(frozen=True)
class Comparison:
    """A variant against the baseline. An undefined number is None, never NaN.

    `diff` is variant minus baseline. `wins` counts the cases where the variant did better, in the
    metric's direction. `p_adjusted` decides `verdict`, and the interval agrees with it; `interval`
    is the one that the method gave, before any widening. `withheld` says why what was seen is no
    verdict, and then what to do. A `later_look` repeats cases that were tested before, and so is
    held to a higher bar.
    """

    n: int
    method: Method
    lower_is_better: bool = False
    baseline_mean: float | None = None
    variant_mean: float | None = None
    diff: float | None = None
    sd: float = 0.0
    interval: Interval | None = None
    p_value: float | None = None
    p_adjusted: float | None = None
    family: int = 1
    wins: int = 0
    losses: int = 0
    withheld: str = ""
    later_look: bool = False

    def withhold(self, reason: str) -> "Comparison":
        return replace(self, withheld=reason, p_adjusted=1.0)

    @property
    def ties(self) -> int:
        return self.n - self.wins - self.losses

    @property
    def verdict(self) -> Verdict:
        if not self.diff or self.p_adjusted is None or self.p_adjusted >= ALPHA:
            return "inconclusive"
        return "better" if self.leans_better else "worse"

    @property
    def leans_better(self) -> bool:
        return bool(self.diff) and ((self.diff or 0) < 0) == self.lower_is_better

    @property
    def ci_low(self) -> float | None:
        if self.interval is None:
            return None
        return min(self.interval.low, 0.0) if self.verdict == "inconclusive" else self.interval.low

    @property
    def ci_high(self) -> float | None:
        if self.interval is None:
            return None
        high = self.interval.high
        return max(high, 0.0) if self.verdict == "inconclusive" else high

    @property
    def widened(self) -> bool:
        """Whether the interval was stretched to zero to agree with an inconclusive verdict."""
        return self.interval is not None and self.interval != (self.ci_low, self.ci_high)


def compare_paired(
    baseline: ArrayLike,
    variant: ArrayLike,
    *,
    lower_is_better: bool = False,
    span: float | None = None,
    may_be_binary: bool = True,
) -> Comparison:
    """Compare two aligned lists with one value a case; average repeats first.

    A pair with None or NaN on either side is left out. `span` is the width of the scale, such as 4
    for 1-5; it matters only when every case differs by the same amount. Turn
    `may_be_binary` off where 0 and 1 are not fail and pass, as with costs.
    """
    before, after = _complete_pairs(baseline, variant)
    if not before.size:
        return Comparison(n=0, method="none", lower_is_better=lower_is_better)
    n, diffs = before.size, differences(before, after)
    up, down = int((diffs > 0).sum()), int((diffs < 0).sum())
    noise = _rounding_noise(before, after).max()
    diff = float(diffs.mean()) if abs(diffs.mean()) > noise else 0.0
    sd = float(diffs.std(ddof=1)) if np.ptp(diffs) > noise else 0.0

    method: Method
    interval: Interval | None
    if may_be_binary and is_binary(before) and is_binary(after):
        method, p_value, interval = "mcnemar", mcnemar_exact(up, down), tango_interval(up, down, n)
    elif sd:
        method, p_value, interval = "t", _t_p_value(diff, sd, n), t_interval(diff, sd, n)
    else:
        method, p_value = "sign", mcnemar_exact(up, down)
        seen = float(np.ptp(np.append(before, after)))
        interval = _constant_interval(diff, n, span or (seen if seen > noise else 0.0))

    comparison = Comparison(
        n=n,
        method=method,
        lower_is_better=lower_is_better,
        baseline_mean=float(before.mean()),
        variant_mean=float(after.mean()),
        diff=diff,
        sd=sd,
        interval=interval,
        p_value=p_value,
        wins=down if lower_is_better else up,
        losses=up if lower_is_better else down,
    )
    return adjust([comparison])[0]


def adjust(comparisons: Sequence[Comparison]) -> list[Comparison]:
    """Apply Holm's correction across a family. One with no paired cases is not a test."""
    tested = {
        index: max(each.p_value, 2.0 ** (1 - each.n) if each.n < FEWEST_CASES else 0)
        * (ALPHA / LATER_ALPHA if each.later_look else 1)
        for index, each in enumerate(comparisons)
        if each.p_value is not None
    }
    adjusted = dict(zip(tested, holm(list(tested.values())), strict=True))
    return [
        replace(each, p_adjusted=adjusted.get(index), family=max(len(tested), 1))
        for index, each in enumerate(comparisons)
    ]


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's step-down adjusted p-values, in the order given."""
    adjusted, highest = [1.0] * len(p_values), 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        highest = max(highest, (len(p_values) - rank) * p_values[index])
        adjusted[index] = min(highest, 1.0)
    return adjusted


def differences(before: NDArray[np.float64], after: NDArray[np.float64]) -> NDArray[np.float64]:
    """After minus before, where a gap that is only floating-point rounding is a tie."""
    diffs = after - before
    return np.where(np.abs(diffs) <= _rounding_noise(before, after), 0.0, diffs)


def _rounding_noise(before: NDArray[np.float64], after: NDArray[np.float64]) -> NDArray[np.float64]:
    return 1e-13 * np.maximum(np.abs(before), np.abs(after))


def _complete_pairs(
    baseline: ArrayLike, variant: ArrayLike
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    before, after = np.asarray(baseline, dtype=float), np.asarray(variant, dtype=float)
    if before.ndim != 1 or before.shape != after.shape:
        raise RedraftError(
            "A paired comparison needs two lists of the same length, with one value a case."
        )
    if (np.abs(before) > LARGEST_VALUE).any() or (np.abs(after) > LARGEST_VALUE).any():
        raise RedraftError("A score is infinite or too large to compare.")
    complete = ~(np.isnan(before) | np.isnan(after))
    return before[complete], after[complete]


def _t_p_value(diff: float, sd: float, n: int) -> float:
    from scipy.special import stdtr

    return 2 * float(stdtr(n - 1, -abs(diff) * math.sqrt(n) / sd))


def _constant_interval(diff: float, n: int, span: float) -> Interval | None:
    """Every case differed by `diff`, so t would give a width of zero.

    Allow instead for the largest share of other cases that `n` draws could have missed. If those
    went as far the other way, the interval leaves out zero exactly when the sign test rejects.
    """
    reach = 2 * abs(diff) or span
    if n < 2 or not reach:
        return None
    half = reach * (1 - (ALPHA / 2) ** (1 / n))
    limit = span if span > abs(diff) else math.inf
    return Interval(max(diff - half, -limit), min(diff + half, limit))
