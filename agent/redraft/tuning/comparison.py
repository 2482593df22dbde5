"""Every job's last step: an eval on the held-out cases, and what to do about its verdict."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.core.records import Variant
from redraft.evals.queries.definition import load_eval
from redraft.evals.runner import Sitting, run_eval
from redraft.evals.setup import Setup, set_up
from redraft.jobs.pacing import Limits
from redraft.library.queries.suites import SuiteInfo, suite_info
from redraft.runs.scoring import resolve_scorers
from redraft.stats.paired import Comparison
from redraft.tables.errors import listed, quoted
from redraft.tuning.jobs import Scoring, TuningJob

if TYPE_CHECKING:
    from redraft.comparisons.verdicts import Contrast, Findings
    from redraft.review.calibration import JudgeNote

WORTHWHILE_GAIN = 0.05
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Outcome:
    """Compare's verdict, and whether it justifies the switch."""

    findings: "Findings"
    contrast: "Contrast"
    trust: "list[JudgeNote]"
    recommended: bool
    advice: str


def set_up_scoring(
    project: Project,
    suite: SuiteInfo,
    variants: Sequence[Variant],
    scoring: Scoring,
    limits: Limits | None = None,
) -> Setup:
    """An eval that can tell variants apart, or the reason that it couldn't."""
    scorers = resolve_scorers(project, scoring.checks, scoring.judges, scoring.judge_model)
    sides = [(variant, None) for variant in variants]
    setup = set_up(project, suite, sides, scorers, judge_model=scoring.judge_model, limits=limits)
    names = [scorer.name for scorer in setup.scorers]
    if not names:
        raise RedraftError("Nothing says what a good answer is. Add a check or a judge.")
    if scoring.scorer and scoring.scorer not in names:
        raise RedraftError(f"{quoted(scoring.scorer)} is not among the scorers: {listed(names)}.")
    return setup


async def compare(job: TuningJob, setup: Setup | None = None) -> None:
    """Run the job's eval, or what is left of it."""
    assert job.result
    held_out = job.held_out
    if job.eval_id is None:
        if setup is None:
            suite = replace(
                suite_info(job.project, held_out.suite_id), name=held_out.suite, version=None
            )
            setup = set_up_scoring(job.project, suite, [job.baseline, job.result], held_out.scoring)
        setup = replace(setup, limits=replace(setup.limits, max_spend=held_out.max_spend))
        job.eval_id = setup.save(f"{job.result.name} on held-out {held_out.suite}")
        job.save()
    job.progress.begin("Comparing on the held-out cases")
    await run_eval(job.project, Sitting(job.eval_id), job.progress)
    if (record := load_eval(job.project, job.eval_id)).status != "finished":
        more = (
            " Raise its cap on the Compare screen, or with: redraft eval --resume {} --max-spend N"
        )
        advice = more.format(job.eval_id) if held_out.max_spend else ""
        raise RedraftError(f"The comparison stopped early. {record.status_detail}{advice}")


def outcome(job: TuningJob) -> Outcome | None:
    """None until the comparison has finished, as a verdict on part of it would mislead."""
    from redraft.comparisons.study import open_study
    from redraft.comparisons.trust import verdict_trust

    if job.eval_id is None:
        return None
    study = open_study(job.project, [job.eval_id])
    if study.evals[0].status != "finished":
        return None
    measure = study.measure(job.held_out.scoring.scorer)
    findings = study.compare(measure, study.evals[0].variants[0])
    [contrast] = findings.contrasts
    result = contrast.comparison
    trust = verdict_trust(study, measure, findings.baseline, contrast) if result.n else []
    doubt = ""
    if any(note.difference and (note.difference.estimate or 0) < 0 for note in trust):
        doubt = "corrected by people's labels, the judge's scores show a loss"
    advice = advise(result, fine_tune=job.kind != "prompt", doubt=doubt)
    return Outcome(findings, contrast, trust, *advice)


def advise(result: Comparison, *, fine_tune: bool, doubt: str = "") -> tuple[bool, str]:
    """A new prompt must be significantly better. A tuned model must also gain over 5%."""
    keep = "Keep the base model" if fine_tune else "Keep your prompt"
    if result.diff is None or result.baseline_mean is None:
        return False, f"{keep}: no held-out case was scored for both."
    if result.verdict == "worse":
        return False, f"{keep}: it did better on the held-out cases."
    if result.withheld:
        return False, f"{keep} for now: the held-out cases give no verdict."
    if result.verdict == "inconclusive":
        return False, f"{keep} for now: the held-out cases show no clear difference."
    if doubt:
        return False, f"{keep} for now: {doubt}."
    if not fine_tune:
        return True, "The new prompt did better on cases that the search never saw."
    base = abs(result.baseline_mean)
    size = f"{result.diff / base:.1%} of the base model's score" if base else "from a score of zero"
    if result.diff <= WORTHWHILE_GAIN * base + _ROUNDING:
        return (
            False,
            f"{keep}: the gain is significant, but is only {size}. A switch needs over 5%.",
        )
    return True, f"Switch to the tuned model: the gain is significant, and is {size}."
