"""Scoring the labelled answers with an edited judge, and asking whether it got better."""

import asyncio
from collections.abc import Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass
from itertools import dropwhile, islice
from statistics import fmean

from redraft.core.project import Project
from redraft.core.records import Run
from redraft.core.words import count
from redraft.jobs import background as jobs
from redraft.library.queries.judges import judge_versions, load_judge
from redraft.models import Gateway
from redraft.review.calibration import Calibration, label_of, score_of
from redraft.review.queries.calibration import labelled_answers
from redraft.runs.queries.records import load_runs
from redraft.runs.queries.teams import has_read_all, team_of_runs
from redraft.runs.scoring import score_run
from redraft.scorers.judges.rubric import Judge
from redraft.scorers.scoring import JUDGE_FAILED
from redraft.stats.paired import Comparison, compare_paired
from redraft.stats.wording import format_interval, format_value
from redraft.store.cache import ReplyCache

_CONCURRENCY = 8
_LOAD_AT_ONCE = 100


@dataclass(frozen=True)
class Change:
    """One version of a judge against another, by its distance from people's labels."""

    comparison: Comparison
    sentence: str


def current_judge(project: Project, name: str, model: str | None = None) -> Judge:
    """Today's rubric. With no model named it keeps the last used, so only the rubric changes.

    That is unless some labelled answer was written elsewhere, and has never been to its endpoint.
    """
    judge = load_judge(project, name)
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
    """The labelled answers that this version has yet to score, by run. A failed call is retried."""
    rounds: dict[str, list[int]] = {}
    for row in labelled_answers(project, judge.name, judge.version):
        if not row["tried"] or (
            row["score"] is None and (row["reason"] or "").startswith(JUDGE_FAILED)
        ):
            rounds.setdefault(row["run_id"], []).append(row["round"])
    return rounds


async def score_labelled(
    project: Project,
    judge: Judge,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
) -> None:
    """Give a pinned judge the labelled answers that it has not scored. Evals keep their scores."""
    wanted = await asyncio.to_thread(unscored_rounds, project, judge)
    run_ids, done, total = list(wanted), 0, sum(map(len, wanted.values()))
    slots = asyncio.Semaphore(1 if judge.choice.small else _CONCURRENCY)

    async def score(run: Run, gateway: Gateway) -> None:
        nonlocal done
        async with slots:
            await score_run(project, run, [judge], gateway, rounds=wanted[run.run_id])
        done += len(wanted[run.run_id])
        on_progress(done, total)

    on_progress(0, total)
    async with AsyncExitStack() as stack:
        cache = stack.enter_context(ReplyCache(project))
        gateway = await stack.enter_async_context(Gateway(cache=cache))
        for start in range(0, len(run_ids), _LOAD_AT_ONCE):
            runs = await asyncio.to_thread(
                load_runs, project, run_ids[start : start + _LOAD_AT_ONCE]
            )
            try:
                async with asyncio.TaskGroup() as tasks:
                    for run in runs:
                        tasks.create_task(score(run, gateway))
            except ExceptionGroup as failures:
                raise failures.exceptions[0] from None


def job_key(judge_name: str) -> str:
    return f"calibrate-{judge_name}"


def start_scoring(project: Project, judge: Judge) -> jobs.Job:
    """In the background. The job's progress is (done, total), and its result the version."""

    async def work(job: jobs.Job) -> str:
        await score_labelled(project, judge, lambda *progress: setattr(job, "progress", progress))
        return judge.version

    return jobs.start(project, job_key(judge.name), work)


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
