"""From each arm's users to a report: lifts, guards and at most one winner. No storage here."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from redraft.experiments.metrics import RATE, Metric
from redraft.stats import sequential
from redraft.stats.sequential import ALPHA, MIN_USERS, Lift, Sample, Verdict


@dataclass(frozen=True)
class Split:
    """An arm's planned weight, and the users who were in fact assigned to it."""

    arm: str
    weight: float
    users: int


@dataclass(frozen=True)
class MetricResult:
    """One metric in every arm. `lifts` and `verdicts` have an entry for each but the baseline."""

    metric: Metric
    samples: dict[str, Sample]
    lifts: dict[str, Lift]
    verdicts: dict[str, Verdict]
    alpha: float

    @property
    def has_values(self) -> bool:
        return any(sample.n for sample in self.samples.values())

    def mean(self, arm: str) -> float | None:
        return self.samples[arm].mean if self.samples[arm].n else None


@dataclass(frozen=True)
class Report:
    """What an experiment shows now. Only `primary` can name a winner; `others` are exploratory."""

    baseline: str
    split: list[Split]
    sample_ratio_p: float
    primary: MetricResult
    others: list[MetricResult] = field(default_factory=list)
    smallest_lift: float | None = None
    stray_outcomes: int = 0

    @property
    def sample_ratio_ok(self) -> bool:
        return self.sample_ratio_p > sequential.RATIO_ALPHA

    @property
    def short_arms(self) -> list[str]:
        return [arm for arm, sample in self.primary.samples.items() if sample.n < MIN_USERS]

    @property
    def winner(self) -> str | None:
        """The best of the arms that beat the baseline, or the baseline if it beat them all."""
        verdicts, lifts = self.primary.verdicts, self.primary.lifts
        if self.short_arms:
            return None
        if better := [arm for arm, verdict in verdicts.items() if verdict == "better"]:
            return max(better, key=lambda arm: abs(lifts[arm].diff or 0))
        return self.baseline if set(verdicts.values()) == {"worse"} else None

    def gain(self, arm: str) -> tuple[float, float] | None:
        """The primary metric's interval, turned so that above zero is good."""
        found = self.primary.lifts[arm]
        if found.ci_low is None or found.ci_high is None:
            return None
        if self.primary.metric.lower_is_better:
            return -found.ci_high, -found.ci_low
        return found.ci_low, found.ci_high

    @property
    def futile(self) -> bool:
        """Whether a lift worth having has been ruled out in every arm."""
        if self.smallest_lift is None or self.short_arms or not self.sample_ratio_ok:
            return False
        gains = [self.gain(arm) for arm in self.primary.lifts]
        return all(gain is not None and gain[1] < self.smallest_lift for gain in gains)

    def answering_differs(self) -> list[str]:
        """Arms whose users are clearly more or less likely than the baseline's to have a value."""
        answering = {}
        for each in self.split:
            share = self.primary.samples[each.arm].n / max(each.users, 1)
            answering[each.arm] = Sample(each.users, share, each.users * share * (1 - share), *RATE)
        base = answering.pop(self.baseline)
        lifts = {
            arm: sequential.lift(base, sample, self.primary.alpha, RATE)
            for arm, sample in answering.items()
        }
        return [
            arm
            for arm, found in lifts.items()
            if sequential.verdict(found, min(base.n, answering[arm].n)) != "inconclusive"
        ]

    def to_json(self) -> dict[str, Any]:
        return {
            "baseline": self.baseline,
            "winner": self.winner,
            "sample_ratio_ok": self.sample_ratio_ok,
            "sample_ratio_p": self.sample_ratio_p,
            **self._metric_json(self.primary),
            "exploratory": [self._metric_json(other) for other in self.others],
        }

    def _metric_json(self, result: MetricResult) -> dict[str, Any]:
        arms = [
            {
                "variant": each.arm,
                "weight": each.weight,
                "users": each.users,
                "n": result.samples[each.arm].n,
                "no_outcome": each.users - result.samples[each.arm].n,
                "mean": result.mean(each.arm),
            }
            for each in self.split
        ]
        comparisons = [
            {"variant": arm, **asdict(found)}
            | ({"verdict": result.verdicts[arm]} if result is self.primary else {})
            for arm, found in result.lifts.items()
        ]
        return {
            "metric": result.metric.name,
            "lower_is_better": result.metric.lower_is_better,
            "alpha": result.alpha,
            "arms": arms,
            "comparisons": comparisons,
        }


def analyse(
    split: Sequence[Split],
    baseline: str,
    metrics: Sequence[Metric],
    samples: Mapping[tuple[str, str], Sample],
    smallest_lift: float | None = None,
    stray_outcomes: int = 0,
) -> Report:
    """Compare each arm with the baseline. `samples` is by metric and arm; the primary comes first.

    The primary metric's 5% is shared between the arms. The other metrics share a second 5%.
    """
    counts, weights = [each.users for each in split], [each.weight for each in split]
    ratio_p = float(sequential.sample_ratio_p(counts, weights))

    def result(metric: Metric, family: int) -> MetricResult:
        by_arm = {each.arm: samples.get((metric.name, each.arm), Sample()) for each in split}
        alpha, base = ALPHA / (len(split) - 1) / family, by_arm[baseline]
        lifts, verdicts = {}, dict[str, Verdict]()
        for arm, sample in by_arm.items():
            if arm == baseline:
                continue
            lifts[arm] = sequential.lift(base, sample, alpha, metric.bounds)
            found = sequential.verdict(
                lifts[arm], min(base.n, sample.n), bool(metric.lower_is_better)
            )
            verdicts[arm] = found if ratio_p > sequential.RATIO_ALPHA else "inconclusive"
        return MetricResult(metric, by_arm, lifts, verdicts, alpha)

    primary, *others = metrics
    with_values = {name for (name, _), sample in samples.items() if sample.n}
    family = max(1, sum(other.name in with_values for other in others))
    results = [result(other, family) for other in others]
    return Report(
        baseline, list(split), ratio_p, result(primary, 1), results, smallest_lift, stray_outcomes
    )
