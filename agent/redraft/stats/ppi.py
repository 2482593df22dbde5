"""Corrected scores: a few random labels and many judge scores, combined by PPI++.

The labelled answers are a random sample *of* the judged ones. Written for that design, PPI++
(Angelopoulos, Duchi and Zrnic, 2023) is

    mean(labels) + weight * (mean(judge, all cases) - mean(judge, labelled cases))

which is right on average for any judge. The weight only decides how narrow the interval is.
"""

import math
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from redraft.stats.intervals import Z

Floats = NDArray[np.float64]

MIN_LABELS = 10
"""Labelled cases needed before the judge is used at all: with fewer, its weight is a guess."""

# A sample can miss rare disagreements and so look certain. As in Agresti and Coull's interval,
# the variance is padded with imaginary ones, which fade out as real ones are seen.
_IMAGINARY_ERRORS = 2.0
_ERRORS_TO_FADE = 30.0


class Judged(NamedTuple):
    """One answer: its case, the judge's score and, if it was sampled, people's label."""

    case: Hashable
    judge: float
    human: float | None = None


@dataclass(frozen=True)
class Corrected:
    """What people would have given over all `cases`, with a 95% interval.

    `labelled` counts cases (for a difference, on the side with fewer). `weight` is how much the
    judge was used: 0 means the labels alone. `judge_estimate` is the figure before correction.
    """

    estimate: float | None
    ci_low: float | None
    ci_high: float | None
    cases: int
    labelled: int
    judge_estimate: float | None
    weight: float = 0.0


@dataclass(frozen=True)
class _Side:
    """One variant's case means. The last three arrays cover the labelled cases only."""

    judge: Floats
    where: NDArray[np.intp]
    labelled_judge: Floats
    human: Floats


def corrected_mean(
    answers: Iterable[Judged], *, scale: tuple[float, float] | None = None
) -> Corrected:
    """The mean label over all cases. Answers that share a case count as one case."""
    answers = list(answers)
    cases = list(dict.fromkeys(answer.case for answer in answers))
    return _estimate([(1, _side(answers, cases))], _step(answers), scale)


def corrected_difference(
    baseline: Iterable[Judged],
    variant: Iterable[Judged],
    *,
    scale: tuple[float, float] | None = None,
) -> Corrected:
    """Variant minus baseline, paired on the cases that both have.

    Each side gets its own correction, so a judge that favours one variant is put right. The two
    sides may be labelled on the same cases, on different ones, or on a mixture.
    """
    baseline, variant = list(baseline), list(variant)
    theirs = {answer.case for answer in variant}
    cases = list(dict.fromkeys(answer.case for answer in baseline if answer.case in theirs))
    sides = [(-1, _side(baseline, cases)), (1, _side(variant, cases))]
    limits = None if scale is None else (scale[0] - scale[1], scale[1] - scale[0])
    return _estimate(sides, _step(baseline + variant), limits)


def scaled_to_all(part: Corrected, changed: int, total: int) -> Corrected:
    """A difference measured on the `changed` answers alone, where the rest differ by nothing."""
    if part.estimate is None or part.ci_low is None or part.ci_high is None:
        return part
    share = changed / total
    # Other cases would have another share, which widens the interval in proportion to the gap.
    doubt = Z * part.estimate * math.sqrt(share * (1 - share) / total)
    below, above = (
        math.hypot(share * (end - part.estimate), doubt) for end in (part.ci_low, part.ci_high)
    )
    estimate = share * part.estimate
    return replace(part, estimate=estimate, ci_low=estimate - below, ci_high=estimate + above)


def _side(answers: Sequence[Judged], cases: Sequence[Hashable]) -> _Side:
    position = {case: index for index, case in enumerate(cases)}
    kept = [answer for answer in answers if answer.case in position]
    index = np.array([position[answer.case] for answer in kept], dtype=np.intp)
    judge = np.array([answer.judge for answer in kept], dtype=float)
    human = np.array([answer.human for answer in kept], dtype=float)
    labelled = ~np.isnan(human)
    where, group = np.unique(index[labelled], return_inverse=True)
    return _Side(
        _means(index, judge), where, _means(group, judge[labelled]), _means(group, human[labelled])
    )


def _means(group: NDArray[np.intp], values: Floats) -> Floats:
    return np.bincount(group, values) / np.bincount(group)


def _step(answers: Sequence[Judged]) -> float:
    """The size of a plausible disagreement: one step of the scale, or the labels' spread."""
    labels = np.array([answer.human for answer in answers if answer.human is not None], dtype=float)
    gaps = np.diff(np.unique(labels))
    if gaps.size:
        return float(max(gaps.min(), labels.std()))
    return max(1.0, float(np.std([answer.judge for answer in answers] or [0.0])))


def _estimate(
    sides: Sequence[tuple[int, _Side]], step: float, limits: tuple[float, float] | None
) -> Corrected:
    from scipy.special import stdtrit

    cases = len(sides[0][1].judge)
    labelled = min(len(side.human) for _, side in sides)
    judged = float(sum(sign * side.judge.mean() for sign, side in sides)) if cases else None
    if labelled == 0:
        return Corrected(None, None, None, cases, 0, judged)
    estimate = float(sum(sign * side.human.mean() for sign, side in sides))
    if labelled == 1:
        return Corrected(estimate, None, None, cases, 1, judged)

    # Each case's share of the sampling error. Adding shares within a case before squaring is
    # what pairs the sides, however their labelled cases overlap.
    human, sampled, everywhere = np.zeros((3, cases))
    for sign, side in sides:
        human[side.where] += sign * _shares(side.human)
        sampled[side.where] += sign * _shares(side.labelled_judge)
        everywhere += sign * _shares(side.judge)

    weight = _weight(human, sampled, [side for _, side in sides])
    shift = sum(sign * (side.judge.mean() - side.labelled_judge.mean()) for sign, side in sides)
    estimate += weight * float(shift)

    residual = human - weight * sampled
    freedom = labelled - (2 if weight else 1)
    variance = float(np.sum((residual + weight * everywhere) ** 2)) * (labelled - 1) / freedom
    one_error = (step / labelled) ** 2
    errors_seen = float(residual @ residual) / one_error
    variance += one_error * _IMAGINARY_ERRORS * max(0.0, 1 - errors_seen / _ERRORS_TO_FADE)

    reach = float(stdtrit(freedom, 0.975)) * variance**0.5
    figures = np.clip([estimate, estimate - reach, estimate + reach], *(limits or (None, None)))
    middle, low, high = map(float, figures)
    return Corrected(middle, low, high, cases, labelled, judged, weight)


def _shares(values: Floats) -> Floats:
    """Terms whose squares add up to the variance of the values' mean."""
    if np.ptp(values) == 0:  # Rounding in the mean would pass for a little variance.
        return np.zeros_like(values)
    return (values - values.mean()) / np.sqrt(len(values) * (len(values) - 1))


def _weight(human: Floats, sampled: Floats, sides: Sequence[_Side]) -> float:
    """The weight that makes the interval narrowest: the slope of labels on judge scores."""
    too_few = any(len(side.human) < MIN_LABELS for side in sides)
    all_labelled = all(np.array_equal(side.judge, side.labelled_judge) for side in sides)
    overall = sum(float(side.judge.var(ddof=1)) for side in sides)
    spread = float(sampled @ sampled)
    if too_few or all_labelled or spread <= overall * 1e-15:
        return 0.0
    # Where the sample saw only a narrow part of the judge's range, its slope is not stretched
    # over the rest.
    seen = sum(float(side.labelled_judge.var(ddof=1)) for side in sides)
    return max(0.0, float(human @ sampled) / spread) * (seen / max(seen, overall))
