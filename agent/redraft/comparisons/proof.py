"""A critic and a judge that are one model share their blind spots.

Revising until that model is content raises its scores whether or not the answers improve. So such
a gain counts only once checks, or people's labels, bear it out.
"""

from collections.abc import Sequence

from redraft.comparisons.queries import EvalScorer, Side
from redraft.models.choice import undated
from redraft.review.corrected import Correction

UNPROVEN = (
    "The judge is the critic's own model. It likes the changes that it asked for, so confirm the "
    "gain with people's labels, a check or another judge model."
)


def is_critic(side: Side, model: str) -> bool:
    return undated(model) == undated(side.critic_model or "")


def shared_judges(side: Side, scorers: Sequence[EvalScorer]) -> list[EvalScorer]:
    return [each for each in scorers if each.model and is_critic(side, each.model)]


def confirms_gain(correction: Correction) -> bool:
    return bool(correction.figure and (correction.figure.ci_low or 0) > 0)
