"""Running one node within its variant's limits on time and spend."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from redraft.models.budget import OverBudget
from redraft.models.sender import on_held_back
from redraft.strategies.state import Outcome, State
from redraft.strategies.step import RunStopped, Step
from redraft.strategies.strategy import Node


async def take(step: Step, node: Node) -> State:
    """What the node made, with its calls, spend and time. A limit is an outcome, not an error."""
    seconds = step.variant.max_seconds
    clock = asyncio.get_running_loop().time
    deadline = clock() + seconds - (before := step.state.get("elapsed", 0.0))
    limit = asyncio.timeout_at(deadline)
    try:
        async with limit:
            with _paused_while_held_back(limit):
                made = await node.run(step.state, step)
    except Exception as raised:
        error = _first_of(raised)
        if isinstance(error, RunStopped):
            made = {"outcome": Outcome(error.stop_reason, error.detail)}
        elif isinstance(error, OverBudget) and error.budget is step.budget:
            detail = f"The next call could pass its spending limit of ${error.budget.cap:g}."
            made = {"outcome": Outcome("budget", detail)}
        elif limit.expired() and isinstance(error, TimeoutError):
            detail = f"It reached its time limit of {seconds:g} seconds."
            made = {"outcome": Outcome("budget", detail)}
        else:
            raise error from error.__cause__
    left = (limit.when() or deadline) - clock()
    await step.keep(*made.get("rounds", []))
    step.details |= made.get("details", {})
    update: State = made | step.made() | {"elapsed": seconds - left - before}
    if outcome := made.get("outcome"):
        update["outcome"] = _settled(outcome, step)
    return update


def _first_of(error: BaseException) -> BaseException:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error


def _settled(outcome: Outcome, step: Step) -> Outcome:
    if outcome.delivered_round is None:
        outcome = replace(outcome, delivered_round=step.run.best_round())
    if step.limit_reached and outcome.stop_reason in ("done", "max_revisions"):
        return replace(outcome, stop_reason="budget", detail=step.limit_reached)
    return outcome


@contextmanager
def _paused_while_held_back(limit: asyncio.Timeout) -> Iterator[None]:
    """Or an eval's rate limit would cut runs short, and most of all those that make most calls."""
    paused_until = 0.0

    def pause(seconds: float) -> None:
        nonlocal paused_until
        now, deadline = asyncio.get_running_loop().time(), limit.when()
        # Calls made side by side wait through the same seconds.
        extra = now + seconds - max(now, paused_until)
        if extra > 0 and deadline is not None and not limit.expired():
            paused_until = now + seconds
            limit.reschedule(deadline + extra)

    token = on_held_back.set(pause)
    try:
        yield
    finally:
        on_held_back.reset(token)
