"""What an experiment can measure, and which way is better."""

from dataclasses import dataclass

from redraft.stats.sequential import Bounds
from redraft.stats.wording import Unit

RATE: Bounds = (0.0, 1.0)
ONE_TO_FIVE: Bounds = (1.0, 5.0)
NAME_PATTERN = r"^[a-z][a-z0-9_]{0,49}$"


@dataclass(frozen=True)
class Metric:
    """`lower_is_better` is None where neither way is known to be good."""

    name: str
    title: str
    unit: Unit = "score"
    lower_is_better: bool | None = None
    bounds: Bounds | None = None


SENT = {
    metric.name: metric
    for metric in (
        Metric("csat", "CSAT", "score", False, ONE_TO_FIVE),
        Metric("thumbs", "Thumbs up", "rate", False, RATE),
        Metric("escalated", "Escalation rate", "rate", True, RATE),
        Metric("resolved", "Resolution rate", "rate", False, RATE),
    )
}
"""Outcomes that a team's application sends."""

MEASURED = {
    metric.name: metric
    for metric in (
        Metric("judge", "Judge score", "score", False, ONE_TO_FIVE),
        Metric("words", "Answer length", "words"),
        Metric("cost", "Cost of a run", "dollars", True),
        Metric("seconds", "Latency", "seconds", True),
        Metric("unanswered", "Unanswered runs", "rate", True, RATE),
    )
}
"""What Redraft works out from the runs themselves."""

BUILT_IN = {"judge": MEASURED["judge"]} | SENT | MEASURED


def metric_named(name: str) -> Metric:
    """A built-in metric, or else a number of the team's own."""
    return BUILT_IN.get(name) or Metric(name, name)


def usual_sd(metric: Metric) -> float | None:
    """A spread to plan with before there is data: the most that a rate can have, or one star."""
    return {RATE: 0.5, ONE_TO_FIVE: 1.0}.get(metric.bounds) if metric.bounds else None
