"""Whether a gap between two arms could come from what is missing, or from how values add up.

Each check asks that the arm in front is still clearly in front on a reading that the fault can't
fool. A verdict needs all of them at once, so they add no false winners.
"""

import math
from dataclasses import dataclass

import numpy as np

from redraft.experiments.metrics import RATE, Counting, Metric
from redraft.experiments.values import Values
from redraft.stats import sequential
from redraft.stats.sequential import Bounds, Floats, Sample

_FALSE_IS_SENT = 0.1
"""With this share of an event's reports false, silence may be a lost report and not a no."""
_SUSPECT = 2.0
"""Standard errors at which a difference calls for a check. It is low, as a check is no verdict."""


@dataclass(frozen=True)
class Pair:
    """Two arms by name, the baseline first. `alpha` is that of their interval."""

    metric: Metric
    arms: dict[str, Values]
    alpha: float

    def doubt(self, higher: str) -> str | None:
        """Why `higher` having the higher mean is no verdict, or None if it is one."""
        [lower] = self.arms.keys() - {higher}
        high, low = self.arms[higher], self.arms[lower]
        better = lower if self.metric.lower_is_better else higher
        if self._failures_explain(high, low):
            return f"{better}'s failed runs could explain the gap. {self._about_failures}"
        if self._silence_explains(high, low):
            alike = not self._differ(_answering(high), _answering(low), RATE)
            hope = " If the gap is real, more users will show it." if alike else ""
            return f"Who gave a value could explain the gap. {self._about_silence}{hope}"
        if self._counting_explains(high, low):
            return f"The result depends on how a user's values add up. {self._about_counts}"
        return None

    def could_hide_a_gain(self) -> str | None:
        """Why a narrow interval around zero would not rule out a gain, or None if it would."""
        base, variant = arms = list(self.arms.values())
        given = np.concatenate([base.given, variant.given])
        if len(given) >= 20 and np.ptp(given) == 0 and self._silence_matters:
            return f"Every value sent is {given[0]:g}, so nothing tells the variants apart."
        if self._silence_matters and self._differ(_answering(base), _answering(variant), RATE):
            return f"The variants differ in who gives a value. {self._about_silence}"
        failing, less = (Sample.of(arm.failures > 0) for arm in arms)
        if failing.mean > less.mean and self._failures_matter and self._differ(failing, less, RATE):
            return f"Failed runs may flatter the baseline. {self._about_failures}"
        if self.metric.counting is None and self._differ(_counts(base), _counts(variant), None):
            return f"The variants differ in how many values a user has. {self._about_counts}"
        return None

    def _failures_explain(self, high: Values, low: Values) -> bool:
        """An arm that failed more of its users must lead with each failure at the worst value."""
        better, other = (low, high) if self.metric.lower_is_better else (high, low)
        failing = float(np.mean(better.failures > 0))
        if not self._failures_matter or failing <= np.mean(other.failures > 0):
            return False
        worst = self._worst(other, better.failures.sum() / max(len(better.given), better.users))
        above, below = (self._with_failures_at(worst, arm) for arm in (high, low))
        return not self._leads(above, below, self.metric.bounds)

    def _worst(self, arm: Values, share: float) -> float:
        """The bad end of the scale or, with no scale, the mean of the arm's worst `share`."""
        if self.metric.bounds:
            return self.metric.bounds[bool(self.metric.lower_is_better)]
        seen = np.sort(arm.totals if self.metric.counting == "total" else arm.given)
        worst_first = seen[::-1] if self.metric.lower_is_better else seen
        return float(worst_first[: math.ceil(share * len(seen))].mean())

    def _with_failures_at(self, worst: float, arm: Values) -> Sample:
        if self.metric.counting == "ratio":
            runs = arm.counts + arm.failures
            return Sample.weighted((arm.totals + worst * arm.failures) / np.maximum(runs, 1), runs)
        values, weights = arm.by_user(self.metric.counting)
        failed = arm.failures > 0
        # Had their run not failed, a user would have given a value only as often as others do.
        usual = weights[~failed].mean() if weights[~failed].any() else 1.0
        weights = np.where(failed & (weights == 0), usual, weights)
        return Sample.weighted(np.where(failed, worst, values), weights)

    def _silence_explains(self, high: Values, low: Values) -> bool:
        """Out of all users due a value, high values must be commoner and low ones rarer.

        Losing unhappy users raises a mean, but adds no high values. Winning answers from more happy
        users raises it too, but takes away no low ones. Only a real change does both. Testing the
        shares who answer would not do: the mean is fooled long before their gap is clear.
        """
        if not self._silence_matters:
            return False
        counting: Counting = "event" if self.metric.counting == "event" else "average"
        own = [arm.by_user(counting)[0] for arm in (high, low)]
        seen = np.concatenate([own[0][high.answered], own[1][low.answered]])

        def beyond(mark: float, side: int) -> tuple[Sample, Sample]:
            above, below = (
                Sample.of((np.maximum(side * (values - mark), 0) * arm.answered)[arm.due])
                for values, arm in zip(own, (high, low), strict=True)
            )
            return (above, below) if side > 0 else (below, above)

        # From the mean the test is sharpest. From the far end it sees a change in one tail alone.
        more_high = any(self._leads(*beyond(mark, 1)) for mark in (seen.mean(), seen.min()))
        fewer_low = any(self._leads(*beyond(mark, -1)) for mark in (seen.mean(), seen.max()))
        return not (more_high and fewer_low)

    def _counting_explains(self, high: Values, low: Values) -> bool:
        """Where nobody has said how values add up, the ways that could be meant must agree."""
        if self.metric.counting or max(high.counts.max(), low.counts.max()) < 2:
            return False
        pooled = high.sample("ratio"), low.sample("ratio")
        gap = high.sample("average").mean - low.sample("average").mean
        if _apart(*pooled, gap) and not self._leads(*pooled):
            return True
        if not _apart(_counts(high), _counts(low)):
            return False
        given = np.concatenate([high.given, low.given])

        def each_user(arm: Values) -> list[Floats]:
            # More runs dilute an event, whichever of 0 and 1 stands for it, or a count of events.
            if np.isin(given, (0, 1)).all():
                return [np.minimum(arm.totals, 1), (arm.totals == arm.counts).astype(float)]
            return [arm.totals] if given.min() == 0 else []

        return not all(
            self._leads(Sample.of(above[high.answered]), Sample.of(below[low.answered]))
            for above, below in zip(each_user(high), each_user(low), strict=True)
        )

    def _leads(self, high: Sample, low: Sample, bounds: Bounds | None = None) -> bool:
        """One-sided, since the interval has already picked the side."""
        return bool(high.mean - low.mean > sequential.margin(low, high, 2 * self.alpha, bounds))

    def _differ(self, first: Sample, second: Sample, bounds: Bounds | None) -> bool:
        found = sequential.lift(first, second, self.alpha, bounds)
        return sequential.verdict(found, min(first.n, second.n)) != "inconclusive"

    @property
    def _failures_matter(self) -> bool:
        return self.metric.lower_is_better is not None and self.metric.name != "unanswered"

    @property
    def _silence_matters(self) -> bool:
        if self.metric.counting == "total" or not any(arm.silent for arm in self.arms.values()):
            return False
        if self.metric.counting != "event":
            return True
        reports = np.concatenate([arm.totals[arm.answered] for arm in self.arms.values()])
        return bool(len(reports) and np.mean(reports == 0) >= _FALSE_IS_SENT)

    @property
    def _about_failures(self) -> str:
        shares = (f"{np.mean(arm.failures > 0):.1%} in {name}" for name, arm in self.arms.items())
        return f"Users with a failed run: {', '.join(shares)}."

    @property
    def _about_silence(self) -> str:
        shares = (f"{_answering(arm).mean:.1%} in {name}" for name, arm in self.arms.items())
        return f"Users with a value: {', '.join(shares)}."

    @property
    def _about_counts(self) -> str:
        means = (f"{_counts(arm).mean:.1f} in {name}" for name, arm in self.arms.items())
        return (
            f"Values a user: {', '.join(means)}. Report on the file, or an export, with --count-as "
            "to say whether they are an average, an event, a total or a ratio."
        )


def _answering(arm: Values) -> Sample:
    return Sample.of(arm.answered[arm.due])


def _counts(arm: Values) -> Sample:
    return Sample.of(arm.counts[arm.answered])


def _apart(first: Sample, second: Sample, gap: float = 0.0) -> bool:
    """Whether the first mean less the second is suspiciously far from `gap`."""
    error = math.sqrt(first.squares / first.n**2 + second.squares / second.n**2)
    return bool(abs(first.mean - second.mean - gap) > _SUSPECT * error)
