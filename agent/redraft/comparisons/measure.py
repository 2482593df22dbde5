"""What two variants are compared on."""

from dataclasses import dataclass, replace
from typing import Literal

from redraft.comparisons.queries import EvalScorer
from redraft.review.corrected import Scale
from redraft.stats.metric import Metric

EVERY_SCORER = Metric("Passes every scorer", "rate", scale=(0, 1))


@dataclass(frozen=True)
class Measure:
    """A metric, and the stored `column` that gives it.

    `with_rules` fails a run that breaks a rule of its own variant, as an eval's pass rate does.
    """

    metric: Metric
    column: Literal["value", "passed", "cost", "seconds"]
    scorers: tuple[EvalScorer, ...] = ()
    with_rules: bool = False

    @property
    def by_scorers_alone(self) -> "Measure":
        if not self.with_rules:
            return self
        return replace(self, metric=EVERY_SCORER, with_rules=False)

    @property
    def judges(self) -> list[EvalScorer]:
        return [scorer for scorer in self.scorers if scorer.kind == "judge"]

    @property
    def scale(self) -> Scale:
        return "passed" if self.column == "passed" else "value"

    @property
    def scorer_names(self) -> list[str]:
        return [scorer.name for scorer in self.scorers]


COST = Measure(Metric("Cost", "dollars", lower_is_better=True), "cost")
LATENCY = Measure(Metric("Latency", "seconds", lower_is_better=True), "seconds")
