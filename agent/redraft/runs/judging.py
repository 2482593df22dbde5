"""Asking a judge about stored runs, several at a time."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from redraft.core.project import Project
from redraft.core.records import Run
from redraft.models import Gateway
from redraft.runs.queries.records import load_runs
from redraft.store.cache import ReplyCache

AT_ONCE = 8
_LOAD_AT_ONCE = 100


@dataclass(frozen=True)
class Progress:
    done: int
    total: int
    status: str = ""


OnProgress = Callable[[Progress], None]


async def judge_each(
    project: Project,
    groups: Sequence[Sequence[str]],
    judge: Callable[[list[Run], Gateway], Awaitable[None]],
    *,
    small_model: bool,
    on_progress: OnProgress | None = None,
) -> None:
    """Call `judge` with each group of run ids, loaded. One with a deleted run is passed over."""
    done = 0

    def report(status: str = "", _fraction: float | None = None) -> None:
        if on_progress:
            on_progress(Progress(done, len(groups), status))

    async def one(runs: list[Run], gateway: Gateway) -> None:
        nonlocal done
        async with turns:
            await judge(runs, gateway)
        done += 1
        report()

    turns = asyncio.Semaphore(1 if small_model else AT_ONCE)
    report()
    with ReplyCache(project) as cache:
        async with Gateway(cache=cache, on_status=report) as gateway:
            for start in range(0, len(groups), _LOAD_AT_ONCE):
                some = groups[start : start + _LOAD_AT_ONCE]
                loaded = await asyncio.to_thread(
                    load_runs, project, [each for ids in some for each in ids]
                )
                runs = {run.run_id: run for run in loaded}
                try:
                    async with asyncio.TaskGroup() as tasks:
                        for ids in some:
                            if all(each in runs for each in ids):
                                tasks.create_task(one([runs[each] for each in ids], gateway))
                except ExceptionGroup as failures:
                    raise failures.exceptions[0] from None
