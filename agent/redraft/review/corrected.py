"""Corrected scores for stored evals, from labels drawn at random from those same evals."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Literal, NamedTuple

from redraft.core.project import Project
from redraft.core.wording import count
from redraft.review.queries.calibration import (
    DrawnAnswer,
    JudgedAnswer,
    Sample,
    judged_answers,
    random_sample,
    revised_answers,
)
from redraft.scorers.judges.rubric import Judge
from redraft.stats.clusters import find_twins
from redraft.stats.ppi import (
    MIN_LABELS,
    Corrected,
    Judged,
    corrected_difference,
    corrected_mean,
    scaled_to_all,
)
from redraft.stats.wording import Unit, format_diff, format_interval, format_value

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
    """`lowest` and `highest` are the answers with each skip labelled at that end of the scale."""

    answers: list[Judged]
    lowest: list[Judged]
    highest: list[Judged]
    skipped: int
    waiting: int


def correct_eval(project: Project, judge: Judge, eval_id: str) -> Correction:
    """The corrected mean score of all of an eval's answers, whichever variant gave them."""
    rows = judged_answers(project, judge.name, judge.version, eval_id)
    sample = random_sample(project, judge.name, eval_id)
    return _mean(_drawn(rows, sample, judge, "value"), "value", _unscored(sample, rows))


def correct_variants(
    project: Project, judge: Judge, eval_id: str
) -> dict[str, dict[Scale, Correction]]:
    """Each variant's corrected mean score and pass rate, in order of name."""
    sample = random_sample(project, judge.name, eval_id)
    groups: dict[str, list[JudgedAnswer]] = {}
    rows = judged_answers(project, judge.name, judge.version, eval_id)
    for row in rows:
        groups.setdefault(row["variant"], []).append(row)
    unscored = _unscored(sample, rows)
    return {
        name: {
            scale: _mean(_drawn(groups[name], sample, judge, scale), scale, unscored)
            for scale in UNITS
        }
        for name in sorted(groups)
    }


def correct_difference(
    project: Project, judge: Judge, baseline: Arm, variant: Arm, scale: Scale = "value"
) -> Correction:
    samples = {
        each: random_sample(project, judge.name, each)
        for each in {baseline.eval_id, variant.eval_id}
    }

    rows = [
        judged_answers(project, judge.name, judge.version, *arm)
        if samples[arm.eval_id].labels
        else []
        for arm in (baseline, variant)
    ]
    # Only cases that both have are paired, and then those that looked alike are merged.
    common = {row["case"] for row in rows[0]} & {row["case"] for row in rows[1]}
    rows = [[row for row in own if row["case"] in common] for own in rows]
    both = [*rows[0], *rows[1]]
    twins = find_twins([row["case"] for row in both], [row["seen"] for row in both])
    before, after = (
        _drawn(
            [row | {"seen": twins.get(row["case"], row["case"])} for row in own],
            samples[arm.eval_id],
            judge,
            scale,
        )
        for arm, own in zip((baseline, variant), rows, strict=True)
    )
    figure = _difference(before, after, scale)
    if obstacle := _obstacle(figure, [before, after]):
        return Correction(None, f"No corrected difference yet: {obstacle}")
    named = f"{variant.variant} minus {baseline.variant}"
    return Correction(figure, _difference_sentence(named, figure, scale, [before, after]))


def correct_gain(
    project: Project, judge: Judge, arm: Arm, scale: Scale, among: Mapping[str, str] | None = None
) -> Correction:
    """Delivered answer minus first draft. A run that delivered its draft gained exactly nothing.

    Outside evals, `among` has the runs in place of `arm`, each with the group that it is in.
    """
    if among is None:
        rows = revised_answers(project, judge.name, judge.version, *arm)
    else:
        rows = revised_answers(project, judge.name, judge.version)
        rows = [row | {"seen": among[row["run_id"]]} for row in rows if row["run_id"] in among]
    before, after = (
        _side([row for row in rows if (row["round"] > 0) == delivered], judge, scale)
        for delivered in (False, True)
    )
    figure = _difference(before, after, scale)
    if figure.labelled < MIN_LABELS:
        return Correction(
            None,
            "This change is as the judge saw it. To correct it, label both answers of at least "
            f"{MIN_LABELS} cases in the queue “Before and after reflection”: {figure.labelled} "
            "so far.",
        )
    if obstacle := _obstacle(figure, [before, after]):
        return Correction(None, f"No corrected change yet: {obstacle}")
    runs = len(among or judged_answers(project, judge.name, judge.version, *arm))
    figure = scaled_to_all(figure, len(after.answers), max(runs, len(after.answers)))
    return Correction(figure, _difference_sentence("the change", figure, scale, [before, after]))


def too_many_skipped(skipped: int, drawn: int) -> str:
    return (
        f"{skipped:,} of {drawn:,} randomly drawn answers were skipped, so the rest are no longer "
        "a random sample. Label them from the queue “Skipped earlier”."
    )


def _difference(before: _Side, after: _Side, scale: Scale) -> Corrected:
    figure = corrected_difference(before.answers, after.answers, scale=_LIMITS[scale])
    ends = (before.highest, after.lowest), (before.lowest, after.highest)
    ends_to_try = ends if before.skipped or after.skipped else ()
    return _widened(figure, [corrected_difference(*e, scale=_LIMITS[scale]) for e in ends_to_try])


def _widened(figure: Corrected, extremes: Sequence[Corrected]) -> Corrected:
    """The interval must hold whatever people would have given the answers that they skipped."""
    ends = [end for each in (figure, *extremes) for end in (each.ci_low, each.ci_high)]
    known = [end for end in ends if end is not None]
    return (
        figure if len(known) < len(ends) else replace(figure, ci_low=min(known), ci_high=max(known))
    )


def _difference_sentence(what: str, figure: Corrected, scale: Scale, sides: Sequence[_Side]) -> str:
    unit = UNITS[scale]
    return (
        f"Corrected by people's labels, {what} is "
        f"{format_diff(figure.estimate, unit)}{' points' if unit == 'rate' else ''} (95% interval "
        f"{format_interval(figure.ci_low, figure.ci_high, unit)}), {_basis(figure, sides)}"
    )


def mean_sentence(figure: Corrected, unit: Unit = "score") -> str:
    """Such as "3.42 (95% interval 3.10 to 3.74)"."""
    middle, low, high = (
        format_value(each, unit) for each in (figure.estimate, figure.ci_low, figure.ci_high)
    )
    return middle if figure.ci_low is None else f"{middle} (95% interval {low} to {high})"


def _unscored(sample: Sample, rows: Sequence[JudgedAnswer]) -> int:
    """An eval's labelled answers that the judge gave no score."""
    labelled = {answer.run_id for answer, labels in sample.labels.items() if labels}
    return len(labelled - {row["run_id"] for row in rows})


def _mean(side: _Side, scale: Scale, unscored: int) -> Correction:
    figure = corrected_mean(side.answers, scale=_LIMITS[scale])
    ends = (side.lowest, side.highest) if side.skipped else ()
    figure = _widened(figure, [corrected_mean(each, scale=_LIMITS[scale]) for each in ends])
    uncorrected = figure.judge_estimate
    if obstacle := _obstacle(figure, [side]):
        if unscored:
            obstacle += f" The judge gave no score to {count(unscored, 'labelled answer')}."
        return Correction(None, f"No corrected score yet: {obstacle}", uncorrected)
    sentence = f"People would give {mean_sentence(figure, UNITS[scale])}, {_basis(figure, [side])}"
    return Correction(figure, sentence, uncorrected)


def _drawn(rows: Sequence[JudgedAnswer], sample: Sample, judge: Judge, scale: Scale) -> _Side:
    drawn = {answer.run_id: labels for answer, labels in sample.labels.items()}
    labelled = [
        DrawnAnswer(
            run_id=row["run_id"],
            round=row["round"],
            seen=row["seen"],
            score=row["score"],
            labels=drawn.get(row["run_id"]),
        )
        for row in rows
    ]
    return _side(labelled, judge, scale)._replace(waiting=sample.waiting)


def _side(rows: Sequence[DrawnAnswer], judge: Judge, scale: Scale) -> _Side:
    def measured(score: float) -> float:
        return float(score >= judge.pass_mark) if scale == "passed" else score

    def answer(row: DrawnAnswer, for_a_skip: float | None = None) -> Judged:
        human = fmean(map(measured, row["labels"])) if row["labels"] else None
        return Judged(
            row["seen"], measured(row["score"]), for_a_skip if row["labels"] == [] else human
        )

    lowest, highest = ([answer(row, end) for row in rows] for end in _LIMITS[scale])
    skipped = sum(row["labels"] == [] for row in rows)
    return _Side([answer(row) for row in rows], lowest, highest, skipped, 0)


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
            return too_many_skipped(side.skipped, drawn)
    return None


def _basis(figure: Corrected, sides: Sequence[_Side]) -> str:
    basis = f"from random labels on {figure.labelled:,} of {count(figure.cases, 'case')}"
    skipped = sum(side.skipped for side in sides)
    return f"{basis}, with {count(skipped, 'answer')} skipped." if skipped else f"{basis}."
