"""What an experiment can measure, and which way is better."""

import math
import re
from dataclasses import dataclass, replace
from typing import Literal

from redraft.core.errors import RedraftError
from redraft.stats.sequential import Bounds
from redraft.stats.wording import Unit

RATE: Bounds = (0.0, 1.0)
ONE_TO_FIVE: Bounds = (1.0, 5.0)
NAME_PATTERN = r"^[a-z][a-z0-9_]{0,49}$"

Counting = Literal["average", "event", "total", "ratio"]
COUNTINGS: dict[Counting, str] = {
    "average": "Each user counts once, at the average of their values.",
    "event": "Each user counts once: it happened to them, or it didn't. No report means it didn't.",
    "total": "Each user counts once, at the total of their values. No value counts as zero.",
    "ratio": "The sum of all values is divided by their number, so each run counts once.",
}


@dataclass(frozen=True)
class Metric:
    """`lower_is_better` is None where neither way is known to be good, and `counting` where nobody
    has said how a user's values add up. A rare run may reach `rare_times` the mean.
    """

    name: str
    title: str
    unit: Unit = "score"
    lower_is_better: bool | None = None
    bounds: Bounds | None = None
    counting: Counting | None = None
    rare_times: int = 0

    @property
    def counts_everyone(self) -> bool:
        return self.counting in ("event", "total")


SENT = {
    metric.name: metric
    for metric in (
        Metric("csat", "CSAT", "score", False, ONE_TO_FIVE, "average"),
        Metric("thumbs", "Thumbs up", "rate", False, RATE, "average"),
        Metric("escalated", "Escalation rate", "rate", True, RATE, "event"),
        Metric("resolved", "Resolution rate", "rate", False, RATE, "event"),
    )
}
"""Outcomes that a team's application sends."""

MEASURED = {
    metric.name: metric
    for metric in (
        Metric("judge", "Judge score", "score", False, ONE_TO_FIVE, "average"),
        Metric("words", "Answer length", "words", counting="ratio"),
        Metric("cost", "Cost of a run", "dollars", True, counting="ratio", rare_times=100),
        Metric("seconds", "Latency", "seconds", True, counting="ratio", rare_times=20),
        Metric("unanswered", "Unanswered runs", "rate", True, RATE, "ratio"),
        Metric("violations", "Runs that broke a rule", "rate", True, RATE, "ratio"),
    )
}
"""What Redraft works out from the runs themselves."""

BUILT_IN = {"judge": MEASURED["judge"]} | SENT | MEASURED
GUARDRAILS = ("escalated", "unanswered", "violations")
"""Unless an experiment names others."""


def metric_named(name: str, counting: Counting | None = None) -> Metric:
    """A built-in metric, or else a number of the team's own, whose values add up by `counting`."""
    if name not in BUILT_IN:
        return counted_as(Metric(name, name), counting)
    if counting not in (None, (known := BUILT_IN[name]).counting):
        raise RedraftError(
            f"'{name}' is always counted as '{known.counting}'. Only a number of your own can be "
            "counted another way."
        )
    return known


def guardrail_named(typed: str) -> Metric:
    """`NAME`, or `NAME:lower` or `NAME:higher` to say which way is better."""
    name, _, better = typed.partition(":")
    if not re.fullmatch(NAME_PATTERN, name) or better not in ("", "lower", "higher"):
        raise RedraftError(f"A guardrail is a metric's name, such as csat, not '{typed[:80]}'.")
    metric = metric_named(name)
    if metric.lower_is_better is None and not better:
        known = ", ".join(
            each.name for each in BUILT_IN.values() if each.lower_is_better is not None
        )
        raise RedraftError(
            f"Say which way is better for the guardrail '{name}': {name}:lower or {name}:higher. "
            f"These need neither: {known}."
        )
    return replace(metric, lower_is_better=better == "lower") if better else metric


def counted_as(metric: Metric, counting: Counting | None) -> Metric:
    if counting == "event":
        return replace(metric, unit="rate", bounds=RATE, counting=counting)
    return replace(metric, counting=counting)


def silence_costs(metric: Metric, sd: float, answering: float) -> float:
    """About how many times more users it takes to rule out that those with no value explain a gap.

    It is the variance of good values among all users, over that among those who answer.
    """
    if metric.name in MEASURED:  # Redraft picks which runs have a value, and picks at random.
        return 1.0
    commoner = 0.5 + math.sqrt(max(0.25 - sd**2, 0)) if metric.bounds == RATE else 0.5
    return (1 - answering * commoner) / max(1 - commoner, 1e-6) if answering < 1 else 1.0


def usual_sd(metric: Metric) -> float | None:
    """A spread to plan with before there is data: the most that a rate can have, or one star."""
    return {RATE: 0.5, ONE_TO_FIVE: 1.0}.get(metric.bounds) if metric.bounds else None
