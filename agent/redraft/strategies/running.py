"""Making one run, which a listener hears as it goes."""

import asyncio
from collections.abc import Callable
from functools import cache
from typing import Any

from redraft.core.details import RunDetails
from redraft.core.failures import NotRecorded, describe_failure
from redraft.core.records import Call, Round, Run
from redraft.models import Gateway, ModelError
from redraft.models.budget import OverBudget
from redraft.strategies.limits import take
from redraft.strategies.listener import Listener
from redraft.strategies.plan import Plan
from redraft.strategies.start import Start
from redraft.strategies.state import Outcome, State, add_rounds
from redraft.strategies.step import Services, Step, tool_limit
from redraft.strategies.strategy import Node, Strategy
from redraft.strategies.violations import hold_to_rules


async def make_run(
    plan: Plan,
    run: Run,
    gateway: Gateway,
    listener: Listener,
    start: Start | None = None,
    on_node: Callable[[Run, float], None] | None = None,
) -> Run:
    """Fill in `run` and return it, however it ends.

    A failure ends it as `error`; `details["fatal"]` then says that other runs would fail alike.
    Cancellation is recorded and raised again. A bad template and a failure to store are raised.
    `on_node` is given the run, and its seconds so far, after each node.
    """
    run.seen = plan.seen(run.case)
    run.wording = plan.wording
    run.model = plan.author_name
    run.critic_model = plan.critic.name if plan.critic else None
    if off := plan.tools_off(run.case):
        run.details["tools_off"] = off
    filling = _Filling(run, listener, on_node)
    listener.started(run)
    try:
        # A run that goes on from another's round must not do again what that one did.
        services = Services(plan, gateway, filling, run.repeat, run.source != "eval" and not start)
        outcome = await _outcome(services, run, start)
    except (asyncio.CancelledError, NotRecorded) as error:
        cancelled = isinstance(error, asyncio.CancelledError)
        filling.end(Outcome("cancelled") if cancelled else Outcome("error", str(error)))
        listener.broke_off(run)
        raise
    filling.end(outcome)
    await listener.ended(run)
    return run


class _Filling(Listener):
    """Keeps a Run up to date, for whoever shows it and for a run that ends inside a node."""

    def __init__(
        self, run: Run, listener: Listener, on_node: Callable[[Run, float], None] | None
    ) -> None:
        self._on_node = on_node
        self._run, self._listener, self._seconds = run, listener, 0.0
        self.wants_text = listener.wants_text

    def step(self, label: str) -> None:
        self._listener.step(label)

    def text(self, so_far: str) -> None:
        self._listener.text(so_far)

    def call_made(self, call: Call) -> None:
        self._run.calls.append(call)
        self._listener.call_made(call)

    async def round_added(self, added: Round) -> None:
        self._run.rounds.append(added)
        await self._listener.round_added(added)

    async def round_reviewed(self, reviewed: Round) -> None:
        self._run.rounds = add_rounds(self._run.rounds, [reviewed])
        await self._listener.round_reviewed(reviewed)

    def node_left(self, seconds: float, details: RunDetails) -> None:
        self._run.details |= details
        self._seconds += seconds
        if self._on_node:
            self._on_node(self._run, self._seconds)

    def end(self, outcome: Outcome) -> None:
        run, chosen = self._run, outcome.delivered_round
        run.delivered_round = run.best_round() if chosen is None else chosen
        hold_to_rules(run)
        run.stop_detail = outcome.detail
        run.seconds = self._seconds
        run.stop_reason = outcome.stop_reason


async def _outcome(services: Services, run: Run, start: Start | None) -> Outcome:
    try:
        state: State = {"case": run.case}
        if start:
            state = await _begun(services, state, start)
        state = await _invoke(services, state)
    except NotRecorded:
        raise
    except OverBudget as error:
        # A cap on many runs says nothing of this one, which is made again on a resume.
        return Outcome("cancelled", str(error))
    except Exception as error:
        if isinstance(error, ModelError):
            run.details |= {"error_kind": error.kind, "fatal": error.fatal}
            # An error from the user's own agent is that variant's failure, and no outage.
            failed = [call.role for call in run.calls if call.error and call.role != "tool"]
            if services.plan.is_own_agent and failed[-1:] == ["author"]:
                run.details["own_agent"] = True
        return Outcome("error", describe_failure(error))
    return state.get("outcome") or Outcome("done")


async def _begun(services: Services, state: State, start: Start) -> State:
    """The given rounds are held to this variant's requirements, and recorded as its own are."""
    calls = start.copied_calls()
    for call in calls:
        services.listener.call_made(call)
    state = state | {"calls": calls, "tool_turns": {"author": start.tool_turns}}
    step = Step(state, services)
    for given in start.rounds:
        inspected = given.reviewed(None, await step.inspect(given.answer))
        await step.keep(inspected)
        if given.critique:
            await step.keep(inspected.reviewed(given.critique))
    services.listener.node_left(start.seconds, {})
    if 0 < step.variant.max_tool_steps <= sum(bool(call.tool_requests) for call in calls):
        state["limit_reached"] = tool_limit(step.variant)
    spend = sum(call.cost or 0.0 for call in calls)
    return state | {"rounds": step.rounds, "spend": spend}


async def _invoke(services: Services, state: State) -> State:
    strategy = services.plan.strategy
    [first, *others] = strategy.nodes
    if not others and first.then is None:
        # LangGraph would add a second to the start of an eval, and CPU time to each of its runs.
        return await _take(first, state, services)
    from langsmith import tracing_context

    # Prompts must not leave the machine because another project's tracing is switched on.
    with tracing_context(enabled=False):
        return await _compiled(strategy).ainvoke(state, context=services)


async def _take(node: Node, state: State, services: Services) -> State:
    step = Step(state, services)
    try:
        return await take(step, node)
    finally:
        services.listener.node_left(step.seconds, step.details)


@cache
def _compiled(strategy: Strategy) -> Any:
    from redraft.strategies.wiring import wire

    def action(node: Node) -> Any:
        async def run(state: State, runtime: Any) -> State:
            return await _take(node, state, runtime.context)

        return run

    return wire(strategy, action, takes=State).compile(checkpointer=False)
