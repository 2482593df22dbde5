"""Judging a share of live runs in the background, without passing an experiment's spend cap."""

import asyncio
from collections import deque
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass

from filelock import FileLock, Timeout

from redraft import history
from redraft.evals.scoring import score_run
from redraft.experiments.definition import Experiment, list_experiments
from redraft.history import experiments as store
from redraft.history.runs import load_runs
from redraft.models import Gateway, estimate_cost, estimate_tokens
from redraft.records import RedraftError, Run, new_id, total_cost
from redraft.scorers.judge_prompt import judge_messages
from redraft.scorers.judges import Judge
from redraft.scorers.scoring import JUDGE_FAILED
from redraft.settings import home
from redraft.stats.wording import format_value
from redraft.words import count

UNPRICED_RUNS = 1_000
"""A cap in dollars can't hold where the judge's price is unknown, so this one does."""
_AT_ONCE = 4
_BATCH = 100
_REPLY_TOKENS = 1_000


class _Halt(RedraftError):
    """Judging an experiment can't go on for now."""


class _NoRoom(_Halt):
    """The cap is spoken for, perhaps only by the estimates of calls that are still going."""


@dataclass
class _Allowance:
    cap: float
    dollars: float
    unpriced: int

    def take(self, dollars: float | None) -> None:
        if dollars is None and self.unpriced >= UNPRICED_RUNS:
            raise _Halt(
                f"Judging has stopped after {count(self.unpriced, 'run')} at an unknown price. "
                "Give the judge's price in Settings to go on."
            )
        if self.dollars >= self.cap if dollars is None else self.dollars + dollars > self.cap:
            raise _NoRoom(
                "Judging has stopped: one more run could pass the cap. Raise it to go on."
            )
        self.dollars += dollars or 0
        self.unpriced += dollars is None


async def judge_waiting_runs(only: Collection[str] | None = None) -> set[str]:
    """Judge a batch for each experiment, or those named, and name those that have more ready."""
    more = set()
    # Two apps on one data folder would otherwise judge the same runs, and each spend the cap.
    with suppress(Timeout), FileLock(home() / "judging.lock", blocking=False):
        for experiment in await asyncio.to_thread(list_experiments):
            if not experiment.judge or experiment.status == "draft":
                continue
            wanted = only is None or experiment.name in only
            if wanted and await _judge_batch(experiment, experiment.judge):
                more.add(experiment.name)
    return more


def judging_status(experiment: Experiment) -> tuple[str, str]:
    """A sentence on what has been judged and spent, and why judging has stopped if it has."""
    if not experiment.judge:
        return "", ""
    share = f"{experiment.judge_share * 100:g}% of runs are judged for {experiment.judge.name}"
    cap = format_value(experiment.judge_cap, "dollars")
    if not experiment.scorer:
        return f"{share}, under a cap of {cap}.", ""
    with history.read():
        counts = store.judged_counts(experiment.name, experiment.scorer)
        charges, notice = store.judge_charges(experiment.name), store.judge_notice(experiment.name)
    spent = f"{format_value(charges['dollars'], 'dollars')} of {cap} spent"
    if charges["unpriced"]:
        spent += f", and {charges['unpriced']:,} of {UNPRICED_RUNS:,} runs at an unknown price"
    return (
        f"{share}: {counts['scored']:,} scored, {counts['unscored']:,} unscored; {spent}.",
        notice,
    )


def _waiting(experiment: Experiment, judge: Judge) -> tuple[list[Run], _Allowance, str]:
    name, scorer = experiment.name, (judge.name, judge.version)
    with history.read():
        runs = load_runs(store.runs_to_judge(name, scorer, experiment.judge_share, _BATCH))
        allowance = _Allowance(experiment.judge_cap, **store.judge_charges(name))
        return runs, allowance, store.judge_notice(name)


async def _judge_batch(experiment: Experiment, judge: Judge) -> bool:
    runs, allowance, old_notice = await asyncio.to_thread(_waiting, experiment, judge)
    if not runs:
        return False
    notice, queue = "", deque(runs)

    async def work(gateway: Gateway, alone: bool = False) -> None:
        nonlocal notice
        while queue and not notice:
            run = queue.popleft()
            try:
                await _judge_one(experiment.name, judge, run, gateway, allowance)
            except _NoRoom as error:
                queue.appendleft(run)
                notice = str(error) if alone else notice
                return
            except RedraftError as error:
                notice = str(error)

    async with Gateway() as gateway:
        await asyncio.gather(*(work(gateway) for _ in range(_AT_ONCE)))
        await work(gateway, alone=True)
    if notice != old_notice:
        await history.save(store.judge_notice_rows(experiment.name, notice))
    return not notice and len(runs) == _BATCH


def _most_it_could_cost(judge: Judge, run: Run) -> float | None:
    """Allows for an unreadable reply, after which the judge is asked once more."""
    messages = judge_messages(judge, run, run.answer or "")
    prompt = sum(estimate_tokens(message["content"]) for message in messages)
    reply = judge.choice.max_tokens or _REPLY_TOKENS
    return estimate_cost(judge.choice, 2 * prompt + reply, 2 * reply)


async def _judge_one(
    experiment: str, judge: Judge, run: Run, gateway: Gateway, allowance: _Allowance
) -> None:
    charge, reserved = new_id(), _most_it_could_cost(judge, run)
    allowance.take(reserved)
    # Stored first: if the app dies during the call, the money still counts as spent.
    await history.save(store.charge_rows(charge, experiment, reserved))
    earlier_calls = len(run.calls)
    try:
        scores = await score_run(run, [judge], gateway, rounds=[run.delivered_round or 0])
    except RedraftError:
        await history.save(store.charge_rows(charge, experiment, 0.0))
        raise
    cost = total_cost(run.calls[earlier_calls:])
    if cost is not None:  # Otherwise the endpoint gave no usage, and the estimate stands.
        allowance.dollars += cost - (reserved or 0)
        await history.save(store.charge_rows(charge, experiment, cost))
    for score in scores:
        # Going on through an outage would only mark every waiting run as unscored.
        if score.unscored and score.reason.startswith(JUDGE_FAILED):
            raise _Halt(f"{score.reason} Judging will be tried again shortly.")
