"""Scoring the labelled answers with an edited judge, and asking whether it got better."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import dropwhile, islice
from statistics import fmean
from typing import Any

from redraft.core.project import Project
from redraft.core.records import Run
from redraft.core.wording import count
from redraft.jobs.background import Job
from redraft.library.queries.judges import judge_versions, resolve_judge
from redraft.models import Gateway
from redraft.review.calibration import Calibration, label_of, score_of
from redraft.review.queries.calibration import labelled_answers
from redraft.runs.judging import judging_job
from redraft.runs.queries.teams import has_read_all, team_of_runs
from redraft.runs.scoring import score_run
from redraft.scorers.failures import first_failure
from redraft.scorers.judges.rubric import Judge
from redraft.stats.paired import Comparison, compare_paired
from redraft.stats.wording import format_interval, format_value


@dataclass(frozen=True)
class Change:
    """One version of a judge against another, by its distance from people's labels."""

    comparison: Comparison
    sentence: str


def current_judge(project: Project, reference: str | Judge, model: str | None = None) -> Judge:
    """Today's rubric. With no model named it keeps the last used, so only the rubric changes.

    That is unless some labelled answer was written elsewhere, and has never been to its endpoint.
    """
    judge = resolve_judge(project, reference)
    name = judge.name
    last_used = next(iter(judge_versions(project, name)), None)
    run_ids = list({row["run_id"] for row in labelled_answers(project, name, "")})
    if (
        last_used
        and not (model or judge.model)
        and has_read_all(project, last_used.choice.address, run_ids)
    ):
        return judge.pin(last_used.model)
    return judge.pin(model, team_of_runs(project, run_ids))


def unscored_rounds(project: Project, judge: Judge) -> dict[str, list[int]]:
    """The labelled answers that this version has yet to score, by run. Its failures are retried."""
    rounds: dict[str, list[int]] = {}
    for row in labelled_answers(project, judge.name, judge.version):
        if row["failed"] or not row["tried"]:
            rounds.setdefault(row["run_id"], []).append(row["round"])
    return rounds


def job_key(judge_name: str) -> str:
    return f"calibrate-{judge_name}"


def rescoring_job(project: Project, judge: Judge, limits: Mapping[str, Any] | None = None) -> Job:
    """Gives a pinned judge the labelled answers that it has not scored. Evals keep their scores."""
    wanted = unscored_rounds(project, judge)

    async def score(runs: list[Run], gateway: Gateway) -> str | None:
        (run,) = runs
        scores = await score_run(project, run, [judge], gateway, rounds=wanted[run.run_id])
        return first_failure(scores)

    return judging_job(
        project,
        job_key(judge.name),
        {"version": judge.version},
        [[run_id] for run_id in wanted],
        score,
        models=[judge.choice],
        noun="run",
        limits=limits,
    )


def previous_version(project: Project, judge: Judge) -> Judge | None:
    """The version that was first used just before this one."""
    older = dropwhile(
        lambda each: each.version != judge.version, judge_versions(project, judge.name)
    )
    return next(islice(older, 1, None), None)


def compare_versions(earlier: Calibration, later: Calibration) -> Change:
    """A paired test on the answers that both scored, with a case's answers averaged.

    Likely mistakes stay out: they were picked for one version's errors, so any other looks better.
    """
    before = {(row["run_id"], row["round"]): row["score"] for row in earlier.counted}
    by_case: dict[str, list[tuple[float, float]]] = {}
    for row in later.counted:
        if (old := before.get((row["run_id"], row["round"]))) is not None:
            misses = abs(old - label_of(row)), abs(score_of(row) - label_of(row))
            by_case.setdefault(row["seen"], []).append(misses)
    sides = ([fmean(each[at] for each in misses) for misses in by_case.values()] for at in (0, 1))
    result = compare_paired(*sides, lower_is_better=True, span=4)
    if not result.n:
        return Change(result, "No comparison: no labelled answer was scored by both versions.")
    headline = {"better": "It got better", "worse": "It got worse"}.get(
        result.verdict, "No clear change"
    )
    interval = format_interval(result.ci_low, result.ci_high)
    sentence = (
        f"{headline}: this version misses people's label by {format_value(result.variant_mean)} on "
        f"average, against {format_value(result.baseline_mean)}"
        f"{f' (95% interval for the change {interval})' if result.interval else ''}. Of "
        f"{count(result.n, 'case')} it is closer on {result.wins:,} "
        f"and further on {result.losses:,}."
    )
    unscored = [row for row in later.answers if row["score"] is None]
    if lost := sum((row["run_id"], row["round"]) in before for row in unscored):
        sentence += f" It has no score for {count(lost, 'answer')} that the other version scored."
    return Change(result, sentence)
