"""Asking a judge about stored runs, as a job with an eval's limits."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import replace
from typing import Any

from redraft.core.project import Project
from redraft.core.records import Run
from redraft.jobs.background import Job
from redraft.jobs.fan_out import AtCap, fan_out
from redraft.jobs.pacing import open_gateway
from redraft.jobs.state import JobState, read_state, write_state
from redraft.models import Gateway, ModelChoice
from redraft.models.budget import Budget
from redraft.runs.queries.records import load_runs

_GROUPS_LOADED_AT_ONCE = 200

JudgeGroup = Callable[[list[Run], Gateway], Awaitable[str | None]]
"""Judges some runs, adds its calls to theirs and stores all. Returns why it failed, if it did."""


def judging_job(
    project: Project,
    key: str,
    order: dict[str, Any],
    groups: Sequence[Sequence[str]],
    judge: JudgeGroup,
    *,
    models: Sequence[ModelChoice],
    noun: str,
    limits: Mapping[str, Any] | None = None,
) -> Job:
    """A job, not yet started, that gives `judge` each group of run ids that `order` still lacks.

    If the last job under `key` left the same `order` undone, this one carries on under its spend
    cap, and with its limits but for those in `limits`.
    """
    state = JobState(order=order)
    if (earlier := read_state(project, key)) and earlier.order == order:
        state = earlier.model_copy(update={"status": "running", "detail": ""})
    state.limits = replace(state.limits, **(limits or {}))
    cap, progress = state.limits.cap_on(models), state.progress
    progress.expect(len(groups), noun)
    progress.spend = progress.spend or 0.0

    async def work() -> None:
        budget = _budget(project, key, state, cap, models) if cap else None

        async def one(runs: list[Run]) -> None:
            earlier_calls = [len(run.calls) for run in runs]
            try:
                progress.advance(await judge(runs, gateway))
            finally:
                for run, known in zip(runs, earlier_calls, strict=True):
                    progress.add_spend(run.calls[known:])

        async with open_gateway(project, state.limits, progress, budget) as gateway:
            await fan_out(_loaded(project, groups), one, state.limits.at_once(models), budget)
        if budget and budget.refused:
            raise AtCap(budget, progress.spend or 0.0)

    return Job(project, key, work, state)


def _budget(
    project: Project, key: str, state: JobState, cap: float, models: Sequence[ModelChoice]
) -> Budget:
    """A call counts at its greatest from before it goes, so that the cap holds through a crash."""
    held: dict[str, float] = {}

    def record(charge_id: str, dollars: float, settled: bool) -> Future[None]:
        state.charged += dollars - held.pop(charge_id, 0.0)
        if settled:
            state.dearest_call = max(state.dearest_call, dollars)
        else:
            held[charge_id] = dollars
            write_state(project, key, state)
        written: Future[None] = Future()
        written.set_result(None)
        return written

    # An earlier sitting may have had no cap, and so no charges.
    state.charged = max(state.charged, state.progress.spend or 0.0)
    budget = Budget(cap, state.charged, record)
    for model in models:
        budget.expect(model.name, state.dearest_call)
    return budget


async def _loaded(project: Project, groups: Sequence[Sequence[str]]) -> AsyncIterator[list[Run]]:
    """A group with a deleted run is passed over."""
    for start in range(0, len(groups), _GROUPS_LOADED_AT_ONCE):
        some = groups[start : start + _GROUPS_LOADED_AT_ONCE]
        loaded = await asyncio.to_thread(load_runs, project, [each for ids in some for each in ids])
        runs = {run.run_id: run for run in loaded}
        for ids in some:
            if all(each in runs for each in ids):
                yield [runs[each] for each in ids]
