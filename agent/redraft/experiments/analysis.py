"""From each arm's users to a report: lifts, guards and at most one winner. No storage here."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from redraft.experiments.doubts import Pair
from redraft.experiments.metrics import Metric, counted_as
from redraft.experiments.values import Values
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
    """One metric in every arm. `lifts` and `verdicts` have an entry for each but the baseline.

    `doubts` says why an arm whose interval leaves out zero has no verdict, and `blind_spots` why
    an arm's interval rules nothing out. Where values have no upper end, no verdict speaks for those
    above `cap`.
    """

    metric: Metric
    samples: dict[str, Sample]
    alpha: float
    cap: float | None = None
    lifts: dict[str, Lift] = field(default_factory=dict)
    verdicts: dict[str, Verdict] = field(default_factory=dict)
    doubts: dict[str, str] = field(default_factory=dict)
    blind_spots: dict[str, str] = field(default_factory=dict)

    def at_least(self, arm: str) -> float | None:
        """The end of the interval nearest zero, for an arm with a verdict.

        People stop when luck has pushed the lift over the line, so the lift seen then is too
        large. The interval holds at every look, the lucky one included.
        """
        found = self.lifts[arm]
        if self.verdicts[arm] == "inconclusive" or found.ci_low is None or found.ci_high is None:
            return None
        return min(found.ci_low, found.ci_high, key=abs)

    @property
    def has_values(self) -> bool:
        return any(sample.n for sample in self.samples.values())

    def mean(self, arm: str) -> float | None:
        return self.samples[arm].mean if self.samples[arm].n else None


@dataclass(frozen=True)
class Report:
    """What an experiment shows now. Only `primary` can name a winner.

    Those of `others` that are `guarded` can stop an arm from winning. The rest are exploratory.
    """

    baseline: str
    split: list[Split]
    sample_ratio_p: float
    primary: MetricResult
    others: list[MetricResult] = field(default_factory=list)
    smallest_lift: float | None = None
    stray_outcomes: int = 0
    guarded: tuple[str, ...] = ()

    @property
    def guardrails(self) -> list[MetricResult]:
        return [each for each in self.others if each.metric.name in self.guarded]

    @property
    def exploratory(self) -> list[MetricResult]:
        return [each for each in self.others if each.metric.name not in self.guarded]

    def is_worse(self, result: MetricResult, arm: str) -> bool:
        """From the interval alone: a doubt withholds a verdict, and must not silence a warning."""
        fewest = min(result.samples[each].n for each in (arm, self.baseline))
        lower = result.metric.lower_is_better
        return lower is not None and sequential.verdict(result.lifts[arm], fewest, lower) == "worse"

    def broken_guardrails(self, arm: str) -> list[MetricResult]:
        return [each for each in self.guardrails if self.is_worse(each, arm)]

    @property
    def sample_ratio_ok(self) -> bool:
        return self.sample_ratio_p > sequential.RATIO_ALPHA

    @property
    def short_arms(self) -> list[str]:
        return [arm for arm, sample in self.primary.samples.items() if sample.n < MIN_USERS]

    @property
    def winner(self) -> str | None:
        """The best that beat the baseline within its guardrails, or a baseline that beat all."""
        verdicts, lifts = self.primary.verdicts, self.primary.lifts
        if self.short_arms:
            return None
        leaders = (arm for arm, verdict in verdicts.items() if verdict == "better")
        if better := [arm for arm in leaders if not self.broken_guardrails(arm)]:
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
        small = all(gain is not None and gain[1] < self.smallest_lift for gain in gains)
        return small and not self.primary.blind_spots

    def to_json(self) -> dict[str, Any]:
        return {
            "baseline": self.baseline,
            "winner": self.winner,
            "sample_ratio_ok": self.sample_ratio_ok,
            "sample_ratio_p": self.sample_ratio_p,
            **self._metric_json(self.primary),
            "guardrails": [
                {"metric": each.metric.name, "variant": arm, "broken": self.is_worse(each, arm)}
                | asdict(found)
                for each in self.guardrails
                for arm, found in each.lifts.items()
            ],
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
        comparisons = [{"variant": arm, **asdict(found)} for arm, found in result.lifts.items()]
        for arm, each in zip(result.lifts, comparisons, strict=True):
            each["doubt"] = result.doubts.get(arm)
            if result is self.primary:
                each |= {"at_least": result.at_least(arm), "verdict": result.verdicts[arm]}
        return {
            "metric": result.metric.name,
            "lower_is_better": result.metric.lower_is_better,
            "counted_as": result.metric.counting or "average",
            "cap": result.cap,
            "alpha": result.alpha,
            "arms": arms,
            "comparisons": comparisons,
        }


def analyse(
    split: Sequence[Split],
    baseline: str,
    metrics: Sequence[Metric],
    values: Mapping[tuple[str, str], Values],
    smallest_lift: float | None = None,
    stray_outcomes: int = 0,
    judged_by_own_critic: Collection[str] = (),
    guarded: Collection[str] = (),
) -> Report:
    """Compare each arm with the baseline. `values` is by metric and arm; the primary comes first.

    The primary metric's 5% is shared between the arms. The guardrails share a second 5%, and the
    other metrics a third.
    """
    counts, weights = [each.users for each in split], [each.weight for each in split]
    ratio_p = float(sequential.sample_ratio_p(counts, weights))

    def result(metric: Metric, family: int) -> MetricResult:
        nothing = Values.of([])
        by_arm = {each.arm: values.get((metric.name, each.arm), nothing) for each in split}
        found = measure(metric, by_arm, baseline, ALPHA / (len(split) - 1) / family)
        favoured = judged_by_own_critic if metric.name == "judge" else ()
        return _judged(found, by_arm, baseline, ratio_p > sequential.RATIO_ALPHA, favoured)

    primary, *others = metrics
    with_values = {name for (name, _), each in values.items() if each.given.size}
    families = Counter(other.name in guarded for other in others if other.name in with_values)
    results = [result(other, families[other.name in guarded] or 1) for other in others]
    return Report(
        baseline,
        list(split),
        ratio_p,
        result(primary, 1),
        results,
        smallest_lift,
        stray_outcomes,
        tuple(guarded),
    )


def measure(
    metric: Metric, arms: Mapping[str, Values], baseline: str, alpha: float
) -> MetricResult:
    """Each arm's mean and lift, with no verdicts yet."""
    given = np.concatenate([arm.given for arm in arms.values()])
    if not given.size:  # Not a rate of zero: the application may not be sending it at all.
        lifts = {arm: Lift() for arm in arms if arm != baseline}
        return MetricResult(metric, dict.fromkeys(arms, Sample()), alpha, lifts=lifts)
    if not metric.counting and (given == 1).all() and any(arm.silent for arm in arms.values()):
        metric = counted_as(metric, "event")  # It is sent only when it happens.
    samples = {name: arm.sample(metric.counting) for name, arm in arms.items()}
    cap = None
    if not metric.bounds:
        totals = (sample.high for sample in samples.values() if metric.counting == "total")
        cap = float(max(given.max(), metric.rare_times * given.mean(), *totals))
    if cap and metric.rare_times:
        # The cheaper arm may only be the one whose rare costly run has not come yet.
        for name, arm in arms.items():
            samples[name] = replace(samples[name], unseen=cap / max(len(arm.given), 1))
    lifts = {
        name: sequential.lift(samples[baseline], sample, alpha, metric.bounds)
        for name, sample in samples.items()
        if name != baseline
    }
    return MetricResult(metric, samples, alpha, cap, lifts)


def _judged(
    result: MetricResult,
    arms: Mapping[str, Values],
    baseline: str,
    ratio_ok: bool,
    favoured: Collection[str],
) -> MetricResult:
    verdicts, doubts, blind_spots = dict[str, Verdict](), {}, {}
    for name, found in result.lifts.items():
        fewest = min(result.samples[baseline].n, result.samples[name].n)
        verdict = sequential.verdict(found, fewest, bool(result.metric.lower_is_better))
        pair = Pair(result.metric, {baseline: arms[baseline], name: arms[name]}, result.alpha)
        higher = name if (found.diff or 0) > 0 else baseline
        if ratio_ok and verdict != "inconclusive" and (doubt := pair.doubt(higher)):
            doubts[name] = doubt
        elif ratio_ok and verdict != "inconclusive" and {baseline, name} & {*favoured} == {higher}:
            doubts[name] = (
                f"The judge is the model of {higher}'s own critic, so it likes the changes that it "
                "asked for. Go by what users report, or use another judge model."
            )
        if fewest and (blind_spot := pair.could_hide_a_gain()):
            blind_spots[name] = blind_spot
        verdicts[name] = verdict if ratio_ok and name not in doubts else "inconclusive"
    return replace(result, verdicts=verdicts, doubts=doubts, blind_spots=blind_spots)
