"""What is compared: its unit, direction and scale, and the test that suits it."""

from dataclasses import dataclass, field

import pandas as pd

from redraft.stats.clusters import Twins, effective_groups, leaders, merge_twins
from redraft.stats.intervals import (
    Interval,
    Z,
    is_binary,
    mean_interval,
    t_quantile,
    wilson_interval,
)
from redraft.stats.paired import Comparison, Verdict, compare_paired
from redraft.stats.wording import Unit


@dataclass(frozen=True)
class Metric:
    """What is compared. `scale` is its lowest and highest possible value, where known.

    `twins` are the cases of the results at hand that count as one. Where they are one user's runs
    they are `pooled`: no more independent, but each still counts in the mean.
    """

    name: str
    unit: Unit = "score"
    lower_is_better: bool = False
    scale: tuple[float, float] | None = None
    twins: Twins = field(default_factory=dict, repr=False, compare=False)
    pooled: bool = False

    def merge(self, values: pd.Series) -> pd.Series:
        return merge_twins(values, self.twins, pooled=self.pooled)

    @property
    def has_long_tail(self) -> bool:
        """Costs and times have no upper limit, and a few runs can hold most of the total."""
        return self.lower_is_better and self.scale is None

    def tone(self, result: Comparison) -> Verdict:
        """The verdict to show in colour. Being cheaper or faster is no sign of better answers."""
        return "inconclusive" if self.unit in ("dollars", "seconds") else result.verdict

    @classmethod
    def of_values(cls, name: str, values: pd.Series, lower_is_better: bool = False) -> "Metric":
        """For scores made elsewhere: a rate if every one is 0 or 1."""
        if is_binary(values.dropna()):
            return cls(name, "rate", lower_is_better, (0, 1))
        return cls(name, "score", lower_is_better)

    def compare(self, baseline: pd.Series, variant: pd.Series) -> Comparison:
        """Compare values indexed by case, on the cases that both have."""
        paired = baseline.dropna().align(variant.dropna(), join="inner")
        before, after = map(self.merge, paired)
        span = self.scale[1] - self.scale[0] if self.scale else None
        return compare_paired(
            before,
            after,
            lower_is_better=self.lower_is_better,
            span=span,
            may_be_binary=self.unit == "rate" or (self.unit == "score" and not self.scale),
        )

    def interval(self, values: pd.Series) -> Interval | None:
        """The 95% interval for the mean of one value a case, kept on the scale."""
        if self.pooled and self.unit == "rate" and len(values):
            return self._pooled_rate(values)
        values = self.merge(values)
        if self.unit != "rate" and values.nunique() < 2:
            return None
        interval = mean_interval(values)
        if interval is None or self.scale is None:
            return interval
        return Interval(max(interval.low, self.scale[0]), min(interval.high, self.scale[1]))

    def _pooled_rate(self, values: pd.Series) -> Interval | None:
        """Wilson's interval, on as many independent runs as these are worth."""
        rate, merged = float(values.mean()), self.merge(values)
        sizes = leaders(values, self.twins).value_counts().tolist()
        worth = min(effective_groups(sizes), len(sizes))
        if 0 < rate < 1 and 1 < len(sizes) < len(values):
            variance = merged.var() / len(sizes) * (t_quantile(len(sizes)) / Z) ** 2
            worth = min(rate * (1 - rate) / variance, len(values)) if variance else len(values)
        return wilson_interval(rate * worth, worth)
