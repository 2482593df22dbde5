"""Making one run and recording it as it goes."""

import asyncio
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress

from redraft import store
from redraft.core.project import Project
from redraft.core.records import Call, Round, Run
from redraft.jobs.background import describe_failure
from redraft.library.queries.lessons import lesson_rows
from redraft.models import Gateway, ModelError
from redraft.models.budget import OverBudget
from redraft.models.sender import on_held_back
from redraft.runs.prepare import prepare
from redraft.store import runs as stored
from redraft.store.leases import own_lease
from redraft.strategies import Outcome
from redraft.strategies.context import Listener, RunContext, RunStopped
from redraft.strategies.plan import Plan

__all__ = ["Listener", "Plan", "RunStopped", "execute", "prepare"]


class _Recorder(Listener):
    """Stores each event, then passes it on to whoever is watching."""

    def __init__(self, project: Project, run: Run, watcher: Listener) -> None:
        self.project = project
        self._run = run
        self._run_id = run.run_id
        self._watcher = watcher
        self._unconfirmed: list[Future[None]] = []
        self.wants_text = watcher.wants_text

    def submit(self, rows: store.Rows) -> None:
        self._unconfirmed.append(store.submit(self.project, rows))

    async def confirm(self) -> None:
        """Wait until all that was submitted is safe on disk. Batches are written in order."""
        pending, self._unconfirmed = self._unconfirmed, []
        await asyncio.wrap_future(pending[-1])
        for write in pending:
            write.result()

    def step(self, label: str) -> None:
        self._watcher.step(label)

    def text(self, so_far: str) -> None:
        self._watcher.text(so_far)

    def call_made(self, call: Call) -> None:
        self.submit(stored.call_rows(self._run_id, [call]))
        self._watcher.call_made(call)

    async def round_added(self, added: Round) -> None:
        self.submit(stored.round_rows(self._run_id, added))
        await self.confirm()
        await self._watcher.round_added(added)

    async def round_reviewed(self, reviewed: Round) -> None:
        critique = stored.critique_rows(self._run_id, reviewed)
        self.submit(store.merge(critique, lesson_rows(self._run, reviewed)))
        await self.confirm()
        await self._watcher.round_reviewed(reviewed)


async def execute(
    project: Project, plan: Plan, run: Run, gateway: Gateway, watcher: Listener | None = None
) -> Run:
    """Fill in `run` and return it, stored, however it ends.

    A failure ends it as `error`; `details["fatal"]` then says that other runs would fail alike.
    Cancellation is recorded and raised again. A bad template and a failure to store are raised.
    """
    recorder = _Recorder(project, run, watcher or Listener())
    context = RunContext(plan, run, gateway, recorder)
    run.seen = plan.seen(run.case)
    run.model = plan.author_name
    run.critic_model = plan.critic.name if plan.critic else None
    recorder.submit(stored.start_rows(run, own_lease(project)))
    try:
        outcome = await _outcome(context)
    except (asyncio.CancelledError, store.HistoryError) as error:
        cancelled = isinstance(error, asyncio.CancelledError)
        _end(context, Outcome("cancelled") if cancelled else Outcome("error", str(error)))
        with suppress(store.HistoryError):
            # Not awaited, so that a second cancellation can't cut it short.
            store.append(project, stored.end_rows(run))
        raise
    _end(context, outcome)
    recorder.submit(stored.end_rows(run))
    await recorder.confirm()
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
        if isinstance(error, store.HistoryError):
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
