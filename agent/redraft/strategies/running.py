"""Making one run, which a listener hears as it goes."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

from redraft.core.failures import NotRecorded, describe_failure
from redraft.core.records import Run
from redraft.models import Gateway, ModelError
from redraft.models.budget import OverBudget
from redraft.models.sender import on_held_back
from redraft.strategies import Outcome
from redraft.strategies.context import Listener, RunContext, RunStopped
from redraft.strategies.plan import Plan


async def make_run(plan: Plan, run: Run, gateway: Gateway, listener: Listener) -> Run:
    """Fill in `run` and return it, however it ends.

    A failure ends it as `error`; `details["fatal"]` then says that other runs would fail alike.
    Cancellation is recorded and raised again. A bad template and a failure to store are raised.
    """
    context = RunContext(plan, run, gateway, listener)
    run.seen = plan.seen(run.case)
    run.model = plan.author_name
    run.critic_model = plan.critic.name if plan.critic else None
    listener.started(run)
    try:
        outcome = await _outcome(context)
    except (asyncio.CancelledError, NotRecorded) as error:
        cancelled = isinstance(error, asyncio.CancelledError)
        _end(context, Outcome("cancelled") if cancelled else Outcome("error", str(error)))
        listener.broke_off(run)
        raise
    _end(context, outcome)
    await listener.ended(run)
    return run


async def _outcome(context: RunContext) -> Outcome:
    limit = asyncio.timeout(context.variant.max_seconds)
    try:
        async with limit:
            with _paused_while_held_back(limit):
                outcome = await context.plan.strategy.run(context)
    except Exception as raised:
        error: BaseException = raised
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if isinstance(error, NotRecorded):
            raise error from None
        if isinstance(error, RunStopped):
            return Outcome(error.stop_reason, error.detail)
        if isinstance(error, OverBudget):
            if error.budget is not context.budget:
                # A cap on many runs says nothing of this one, which is made again on a resume.
                return Outcome("cancelled", str(error))
            cap = error.budget.cap
            return Outcome("budget", f"The next call could pass its spending limit of ${cap:g}.")
        if limit.expired():
            seconds = context.variant.max_seconds
            return Outcome("budget", f"It reached its time limit of {seconds:g} seconds.")
        if isinstance(error, ModelError):
            context.run.details |= {"error_kind": error.kind, "fatal": error.fatal}
            if _agent_failed(context):
                context.run.details["own_agent"] = True
        return Outcome("error", describe_failure(error))
    if context.limit_reached and outcome.stop_reason in ("done", "max_revisions"):
        return Outcome("budget", context.limit_reached, outcome.delivered_round)
    return outcome


def _agent_failed(context: RunContext) -> bool:
    """An error from the user's own agent is that variant's failure, and no provider's outage."""
    failed = [call.role for call in context.run.calls if call.error and call.role != "tool"]
    return context.plan.is_own_agent and failed[-1:] == ["author"]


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


def _end(context: RunContext, outcome: Outcome) -> None:
    run = context.run
    chosen = outcome.delivered_round
    run.delivered_round = run.best_round() if chosen is None else chosen
    run.stop_detail = outcome.detail
    run.seconds = context.seconds
    run.stop_reason = outcome.stop_reason
