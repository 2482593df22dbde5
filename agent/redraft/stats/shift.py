"""Whether a mean differs between two periods, where one user's values are not independent."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from redraft.stats.clusters import effective_groups
from redraft.stats.intervals import ALPHA, Interval, t_quantile

FEWEST_CLUSTERS = 10


class Shift(NamedTuple):
    before: float
    after: float
    interval: Interval

    @property
    def is_clear(self) -> bool:
        return self.interval.low > 0 or self.interval.high < 0


def find_shift(
    values: ArrayLike, is_later: ArrayLike, clusters: ArrayLike, alpha: float = ALPHA
) -> Shift | None:
    """None with too few clusters in either period. A cluster may be in both.

    The error is a jackknife's over clusters. It is taken around each period's mean and around
    their common one, and the larger counts: a period with no failure would seem to have no spread.
    """
    y, later = np.asarray(values, dtype=float), np.asarray(is_later, dtype=bool)
    codes, _ = pd.factorize(np.asarray(clusters))
    sizes = [np.bincount(codes[period], minlength=len(y)) for period in (~later, later)]
    if min(map(np.count_nonzero, sizes)) < FEWEST_CLUSTERS:
        return None
    before, after = float(y[~later].mean()), float(y[later].mean())
    others = [each.sum() - each[codes] for each in sizes]
    weights = np.where(later, 1 / others[1], -1 / others[0])
    around = (np.where(later, after, before), y.mean())
    robust = max(float((np.bincount(codes, weights * (y - mean)) ** 2).sum()) for mean in around)
    plain = float(y.var() * sum(1 / each.sum() for each in sizes))
    worth = min(effective_groups(each.tolist()) for each in sizes)
    margin = t_quantile(worth, alpha) * (max(robust, plain) ** 0.5 or 1 / worth)
    return Shift(before, after, Interval(after - before - margin, after - before + margin))
