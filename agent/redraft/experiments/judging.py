"""Judging a share of live runs in the background, without passing an experiment's spend cap."""

import asyncio
from collections.abc import Collection
from concurrent.futures import Future
from contextlib import suppress

from filelock import FileLock, Timeout

from redraft import store
from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.core.records import Run, new_id, total_cost
from redraft.core.wording import count
from redraft.experiments import queries
from redraft.experiments.definition import Experiment, list_experiments
from redraft.jobs.fan_out import fan_out
from redraft.models import Gateway, estimate_cost
from redraft.models.budget import Budget, OverBudget
from redraft.runs.queries.records import load_runs
from redraft.runs.scoring import score_run
from redraft.scorers.failures import call_failed
from redraft.scorers.judges.rubric import Judge
from redraft.stats.wording import format_value

UNPRICED_RUNS = 1_000
"""A cap in dollars can't hold where the judge's price is unknown, so this one does."""
_AT_ONCE = 4
_BATCH = 100
_NO_ROOM = "Judging has stopped: one more call could pass the cap. Raise it to go on."
_NO_PRICE = (
    "Judging has stopped after {} at an unknown price. Give the judge's price in Settings to go on."
)


async def judge_waiting_runs(project: Project, only: Collection[str] | None = None) -> set[str]:
    """Judge a batch for each experiment, or those named, and name those that have more ready."""
    more = set()
    # Two apps on one data folder would otherwise judge the same runs, and each spend the cap.
    with suppress(Timeout), FileLock(project.folder / "judging.lock", blocking=False):
        for experiment in await asyncio.to_thread(list_experiments, project):
            if not experiment.judge or experiment.status == "draft":
                continue
            wanted = only is None or experiment.name in only
            if wanted and await _judge_batch(project, experiment, experiment.judge):
                more.add(experiment.name)
    return more


def judging_status(project: Project, experiment: Experiment) -> tuple[str, str]:
    """A sentence on what has been judged and spent, and why judging has stopped if it has."""
    if not experiment.judge:
        return "", ""
    share = f"{experiment.judge_share * 100:g}% of runs are judged for {experiment.judge.name}"
    cap = format_value(experiment.judge_cap, "dollars")
    if not experiment.scorer:
        return f"{share}, under a cap of {cap}.", ""
    with store.read(project):
        counts = queries.judged_counts(project, experiment.name, experiment.scorer)
        charges, notice = (
            queries.judge_charges(project, experiment.name),
            queries.judge_notice(project, experiment.name),
        )
    spent = f"{format_value(charges['dollars'], 'dollars')} of {cap} spent"
    if charges["unpriced"]:
        spent += f", and {charges['unpriced']:,} of {UNPRICED_RUNS:,} runs at an unknown price"
    return (
        f"{share}: {counts['scored']:,} scored, {counts['unscored']:,} unscored; {spent}.",
        notice,
    )


def _waiting(
    project: Project, experiment: Experiment, judge: Judge
) -> tuple[list[Run], queries.JudgeCharges, str]:
    name, scorer = experiment.name, (judge.name, judge.version)
    with store.read(project):
        runs = load_runs(
            project, queries.runs_to_judge(project, name, scorer, experiment.judge_share, _BATCH)
        )
        return runs, queries.judge_charges(project, name), queries.judge_notice(project, name)


async def _judge_batch(project: Project, experiment: Experiment, judge: Judge) -> bool:
    runs, charges, old_notice = await asyncio.to_thread(_waiting, project, experiment, judge)
    if not runs:
        return False
    notice = ""

    def record(charge: str, dollars: float | None, _settled: bool = True) -> Future[None]:
        return store.submit(project, queries.charge_rows(charge, experiment.name, dollars))

    budget = Budget(experiment.judge_cap, charges["dollars"], record)
    budget.expect(judge.choice.name, charges["dearest"])
    priced = estimate_cost(judge.choice, 1, 1) is not None

    async def one(run: Run) -> None:
        nonlocal notice
        if not priced and charges["unpriced"] >= UNPRICED_RUNS:
            notice = notice or _NO_PRICE.format(count(charges["unpriced"], "run"))
        # Nothing is raised, as a call that is cancelled counts against the cap at its greatest.
        if notice:
            return
        earlier_calls = len(run.calls)
        try:
            await _judge_one(project, judge, run, gateway)
        except RedraftError as error:
            notice = _NO_ROOM if isinstance(error, OverBudget) else str(error)
        if not priced and total_cost(run.calls[earlier_calls:]) is None:
            charges["unpriced"] += 1
            await asyncio.wrap_future(record(new_id(), None))

    async with Gateway(budget=budget) as gateway:
        await fan_out(runs, one, _AT_ONCE if priced else 1)
    if notice != old_notice:
        await store.save(project, queries.judge_notice_rows(experiment.name, notice))
    return not notice and len(runs) == _BATCH


async def _judge_one(project: Project, judge: Judge, run: Run, gateway: Gateway) -> None:
    for score in await score_run(project, run, [judge], gateway, rounds=[run.delivered_round or 0]):
        # Going on through an outage would only mark every waiting run as unscored.
        if call_failed(score):
            raise RedraftError(f"{score.reason} Judging will be tried again shortly.")
