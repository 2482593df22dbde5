"""Corrected scores for stored evals, from labels drawn at random from those same evals."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Literal, NamedTuple

from redraft.history.calibration import Sample, judged_answers, random_sample
from redraft.history.database import Row
from redraft.scorers.judges import Judge
from redraft.stats.ppi import MIN_LABELS, Corrected, Judged, corrected_difference, corrected_mean
from redraft.stats.wording import Unit, format_diff, format_interval, format_value
from redraft.words import count

Scale = Literal["value", "passed"]

MOST_SKIPPED = 0.1
"""People skip the hard answers, so past this share the labels are no longer a random sample."""

UNITS: dict[Scale, Unit] = {"value": "score", "passed": "rate"}
_LIMITS: dict[Scale, tuple[float, float]] = {"value": (1, 5), "passed": (0, 1)}


class Arm(NamedTuple):
    """A variant in an eval, where its name is unique."""

    eval_id: str
    variant: str


@dataclass(frozen=True)
class Correction:
    """`figure` is None when none can be given, and `sentence` then says why."""

    figure: Corrected | None
    sentence: str
    uncorrected: float | None = None


class _Side(NamedTuple):
    answers: list[Judged]
    skipped: int
    waiting: int


def correct_eval(judge: Judge, eval_id: str) -> Correction:
    """The corrected mean score of all of an eval's answers, whichever variant gave them."""
    rows = judged_answers(judge.name, judge.version, eval_id)
    return _mean(_side(rows, random_sample(judge.name, eval_id), judge, "value"), "value")


def correct_variants(judge: Judge, eval_id: str) -> dict[str, dict[Scale, Correction]]:
    """Each variant's corrected mean score and pass rate, in order of name."""
    sample = random_sample(judge.name, eval_id)
    groups: dict[str, list[Row]] = {}
    for row in judged_answers(judge.name, judge.version, eval_id):
        groups.setdefault(row["variant"], []).append(row)
    return {
        name: {scale: _mean(_side(groups[name], sample, judge, scale), scale) for scale in UNITS}
        for name in sorted(groups)
    }


def correct_difference(
    judge: Judge, baseline: Arm, variant: Arm, scale: Scale = "value"
) -> Correction:
    samples = {
        each: random_sample(judge.name, each) for each in {baseline.eval_id, variant.eval_id}
    }

    def side(arm: Arm) -> _Side:
        sample = samples[arm.eval_id]
        rows = judged_answers(judge.name, judge.version, *arm) if sample.labels else []
        return _side(rows, sample, judge, scale)

    before, after = side(baseline), side(variant)
    figure = corrected_difference(before.answers, after.answers, scale=_LIMITS[scale])
    if obstacle := _obstacle(figure, [before, after]):
        return Correction(None, f"No corrected difference yet: {obstacle}")
    unit = UNITS[scale]
    basis = _basis(figure, [before, after])
    return Correction(
        figure,
        f"Corrected by people's labels, {variant.variant} minus {baseline.variant} is "
        f"{format_diff(figure.estimate, unit)}{' points' if unit == 'rate' else ''} (95% interval "
        f"{format_interval(figure.ci_low, figure.ci_high, unit)}), {basis}",
    )


def mean_sentence(figure: Corrected, unit: Unit = "score") -> str:
    """Such as "3.42 (95% interval 3.10 to 3.74)"."""
    middle, low, high = (
        format_value(each, unit) for each in (figure.estimate, figure.ci_low, figure.ci_high)
    )
    return middle if figure.ci_low is None else f"{middle} (95% interval {low} to {high})"


def _mean(side: _Side, scale: Scale) -> Correction:
    figure = corrected_mean(side.answers, scale=_LIMITS[scale])
    uncorrected = figure.judge_estimate
    if obstacle := _obstacle(figure, [side]):
        return Correction(None, f"No corrected score yet: {obstacle}", uncorrected)
    sentence = f"People would give {mean_sentence(figure, UNITS[scale])}, {_basis(figure, [side])}"
    return Correction(figure, sentence, uncorrected)


def _side(rows: Sequence[Row], sample: Sample, judge: Judge, scale: Scale) -> _Side:
    def measured(score: float) -> float:
        return float(score >= judge.pass_mark) if scale == "passed" else score

    drawn = {answer.run_id: labels for answer, labels in sample.labels.items()}
    answers, skipped = [], 0
    for row in rows:
        labels = drawn.get(row["run_id"])
        skipped += labels == []
        human = fmean(map(measured, labels)) if labels else None
        answers.append(Judged(row["case"], measured(row["score"]), human))
    return _Side(answers, skipped, sample.waiting)


def _obstacle(figure: Corrected, sides: Sequence[_Side]) -> str | None:
    if figure.labelled < MIN_LABELS:
        if waiting := max(side.waiting for side in sides):
            return (
                f"the eval's answers have changed since labelling began, which sets aside "
                f"{count(waiting, 'label')} until the random queue catches up. Label a few more."
            )
        each = " for each variant" if len(sides) > 1 else ""
        have = f"{figure.labelled:,}" if figure.labelled else "none"
        return (
            f"it needs labels from this eval's random queue on at least {MIN_LABELS} cases{each}, "
            f"and has {have}."
        )
    for side in sides:
        drawn = side.skipped + sum(answer.human is not None for answer in side.answers)
        if side.skipped > MOST_SKIPPED * drawn:
            return (
                f"{side.skipped:,} of {drawn:,} randomly drawn answers were skipped, so the rest "
                "are no longer a random sample. Label them from the queue “Skipped earlier”."
            )
    return None


def _basis(figure: Corrected, sides: Sequence[_Side]) -> str:
    basis = f"from random labels on {figure.labelled:,} of {count(figure.cases, 'case')}"
    skipped = sum(side.skipped for side in sides)
    return f"{basis}, with {count(skipped, 'answer')} skipped." if skipped else f"{basis}."
