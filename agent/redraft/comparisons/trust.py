"""What people's labels say about the judges that a verdict rests on."""

from dataclasses import replace

from redraft.comparisons.measure import Measure
from redraft.comparisons.study import Study
from redraft.comparisons.verdicts import Contrast, Findings
from redraft.core.project import Project
from redraft.core.wording import count
from redraft.review.calibration import Arm, JudgeNote, judge_note
from redraft.review.choices import agreement_with_pairwise
from redraft.review.queries.calibration import choices_by_people


def verdict_trust(
    study: Study, measure: Measure, baseline: str, contrast: Contrast
) -> list[JudgeNote]:
    """A note for each judge, with the difference corrected by people's labels."""
    before, after = (study.sides[label] for label in (baseline, contrast.variant))
    alone = len(measure.scorers) == 1 and not measure.with_rules
    notes = [
        judge_note(
            study.project,
            judge.name,
            judge.version,
            Arm(before.eval_id, before.variant),
            Arm(after.eval_id, after.variant),
            metric=measure.scale,
            uncorrected=contrast.comparison if alone else None,
        )
        for judge in measure.judges
    ]
    partial = "" if alone else " That is for this judge's passes alone."
    # Across evals, two sides can have one name and differ only in their labels.
    named = f"{after.variant} minus {before.variant}", f"{contrast.variant} minus {baseline}"
    return [
        replace(note, corrected=note.corrected.replace(*named) + partial)
        if note.difference
        else note
        for note in notes
    ]


def trust_by_variant(
    study: Study, measure: Measure, findings: Findings
) -> tuple[dict[str, list[JudgeNote]], list[JudgeNote]]:
    """Each verdict's own notes, and those that all verdicts share and so need saying only once."""
    notes = {
        each.variant: verdict_trust(study, measure, findings.baseline, each)
        for each in findings.contrasts
        if each.comparison.n
    }
    first, *rest = notes.values() or [[]]
    shared = [note for note in first if rest and all(note in others for others in rest)]
    return {name: [n for n in own if n not in shared] for name, own in notes.items()}, shared


def reflection_trust(study: Study, measure: Measure, label: str) -> list[JudgeNote]:
    """A note for each judge, with the gain over first drafts corrected by people's labels."""
    side = study.sides[label]
    arm = Arm(side.eval_id, side.variant)
    return [
        replace(
            judge_note(study.project, judge.name, judge.version, arm, arm, metric=None),
            corrected=gain.sentence,
            difference=gain.figure,
            queue="drafts",
        )
        for judge in measure.judges
        for gain in [study.corrected_gain(measure, label, judge)]
    ]


def pairwise_trust(project: Project, version: str) -> str:
    rate = agreement_with_pairwise(project, choices_by_people(project)).get(version)
    if rate is None or rate.rate is None:
        return "This judge has not been checked against people's choices."
    return (
        f"Of {count(rate.total, 'choice')} that people also made, this judge agreed with "
        f"{rate.rate:.0%} (95% interval {rate.ci_low:.0%} to {rate.ci_high:.0%})."
    )
