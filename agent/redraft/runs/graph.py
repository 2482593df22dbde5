"""`redraft.graph`: a variant as a LangGraph graph for the user's own program. It stores nothing."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, cast

from langchain_core.callbacks import adispatch_custom_event
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.runnables import RunnableConfig, RunnableLambda
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.config import get_stream_writer
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Overwrite

from redraft.core.details import RoundDetails
from redraft.core.errors import RedraftError, checked
from redraft.core.project import Project
from redraft.core.public import public
from redraft.core.records import Case, Round, Turn, Variant, fingerprint, new_id
from redraft.jobs.background import run_sync
from redraft.models import Gateway
from redraft.runs.asking import plan_for
from redraft.strategies.limits import take
from redraft.strategies.listener import Listener
from redraft.strategies.own_agent.recording import CALL_EVENT
from redraft.strategies.plan import Plan
from redraft.strategies.state import State, add_rounds, add_turns
from redraft.strategies.step import INSPECTED, Services, Step
from redraft.strategies.strategy import Node
from redraft.strategies.violations import hold_to_rules
from redraft.strategies.wiring import wire

_OURS = "redraft-"
"""How the id of a delivered answer starts."""


@public
def graph(
    variant: str | Path | Variant | None = None,
    checkpointer: BaseCheckpointSaver[Any] | None = None,
    *,
    tools: Sequence[Any] | None = None,
    **changes: Any,
) -> CompiledStateGraph[Any, Any, Any, Any]:
    """A compiled graph that takes `messages`, and ends with the delivered answer as the last one.

    Given `rounds` too, it goes on from the last of them. `tools` and `changes` are as for `ask`.
    """
    if not isinstance(checkpointer, BaseCheckpointSaver | bool | None):
        raise RedraftError("`checkpointer` takes one of LangGraph's, such as InMemorySaver().")
    plan = plan_for(Project.chosen(), variant, tools=tools, **changes)

    def action(node: Node) -> Any:
        async def run(state: Any, config: RunnableConfig) -> Any:
            return await _visit(plan, node, state, get_stream_writer(), config)

        def run_and_wait(state: Any, config: RunnableConfig) -> Any:
            return run_sync(_visit(plan, node, state, get_stream_writer(), config))

        return RunnableLambda(run_and_wait, afunc=run, name=node.name)

    wired = wire(plan.strategy, action, lambda state: _current(plan, state)[0])
    return wired.compile(checkpointer, name=plan.variant.name)


class _Progress(Listener):
    def __init__(self, write: Callable[[Any], None]) -> None:
        self._write = write

    def step(self, label: str) -> None:
        self._write({"step": label})


async def _visit(
    plan: Plan, node: Node, given: State, write: Callable[[Any], None], config: RunnableConfig
) -> dict[str, Any]:
    state, is_new_run = _current(plan, given)
    case = state["case"]
    async with Gateway() as gateway:
        services = Services(plan, gateway, _Progress(write), for_real=True)
        edited = await _inspected(Step(state, services))
        state["rounds"] = add_rounds(state.get("rounds", []), edited)
        step = Step(state, services)
        if off := plan.tools_off(case):
            step.details["tools_off"] = off
        try:
            made = await take(step, node)
        finally:
            for call in step.made()["calls"]:
                await adispatch_custom_event(CALL_EVENT, call, config=config)
    update: dict[str, Any] = dict(made)
    if changed := {each.round for each in [*edited, *made.get("rounds", [])]}:
        update["rounds"] = [_marked(step.rounds[number], case) for number in sorted(changed)]
    if is_new_run:
        fresh = {"details": {}, **update}
        fresh["rounds"] = [_marked(each, case) for each in step.rounds]
        fresh["tool_turns"] = add_turns(state.get("tool_turns", {}), made.get("tool_turns", {}))
        summed = ("rounds", "tool_turns", "calls", "spend", "seconds", "elapsed", "details")
        update = {"outcome": None, "limit_reached": None, "violations": [], **update}
        update |= {key: Overwrite(fresh[key]) for key in summed}
    if outcome := made.get("outcome"):
        if outcome.delivered_round is None:
            raise RedraftError(f"There is no answer. {outcome.detail}")
        run = step.run.model_copy(update={"delivered_round": outcome.delivered_round})
        hold_to_rules(run)
        update["messages"] = [AIMessage(run.answer or "", id=_OURS + new_id())]
        update["violations"] = run.violations
    return update


def _current(plan: Plan, given: State) -> tuple[State, bool]:
    """The state of this run alone, and whether that left out an earlier run of the thread."""
    case = _case(given)
    rounds = given.get("rounds", [])
    mark = case.content_hash
    belongs = [each.details.get("made_for", mark).startswith(mark) for each in rounds]
    own = rounds[: [*belongs, False].index(False)]
    if own == rounds and not given.get("outcome"):
        return cast(State, given | {"case": case}), False
    if own and plan.strategy.go_on:
        same_question = all(belongs) and "made_for" in own[0].details
        turns = given.get("tool_turns", {}) if same_question else {}
        return {"case": case, "rounds": own, "tool_turns": turns}, True
    return {"case": case}, True


def _case(state: State) -> Case:
    """The user's last message is the question. What other nodes have added since is context."""
    case = checked(Case, state.get("case", {}), "The case")
    messages: list[BaseMessage] = state.get("messages", [])
    asked = [at for at, each in enumerate(messages) if each.type == "human"]
    if not asked:
        if messages or "case" not in state:
            raise RedraftError("There is no question. Give `messages` with one from the user.")
        return case
    at = asked[-1]
    roles = {"human": "user", "ai": "assistant"}
    turns = [
        Turn.model_validate({"role": roles[each.type], "content": _text(each)})
        for each in messages[:at]
        if each.type in roles and _text(each)
    ]
    system = [_text(each) for each in messages if each.type == "system"]
    since = [
        _text(each)
        for each in messages[at + 1 :]
        if each.type != "system" and not (each.id or "").startswith(_OURS)
    ]
    return Case(
        input=_text(messages[at]),
        turns=[*case.turns, *turns],
        instructions="\n\n".join(filter(None, [case.instructions, *system])) or None,
        context="\n\n".join(filter(None, [case.context, *since])) or None,
        vars=case.vars,
        attachments=case.attachments,
        tool_results=case.tool_results,
    )


def _text(message: BaseMessage) -> str:
    others = {block["type"] for block in message.content_blocks} - {"text"}
    if message.type == "human" and others:
        raise RedraftError(f"Only text can be read, and a message holds: {', '.join(others)}.")
    return str(message.text)


def _marked(each: Round, case: Case) -> Round:
    """A parent graph may hand rounds back with the next question, which they don't answer."""
    return each.reviewed(each.critique, {"made_for": _mark(each, case)})


def _mark(each: Round, case: Case) -> str:
    return f"{case.content_hash}:{fingerprint(each.answer)}"


async def _inspected(step: Step) -> list[Round]:
    """Answers that were given or edited, held to the requirements as ours are, and all after."""
    unseen = [each.details.get("made_for") != _mark(each, step.case) for each in step.rounds]
    rounds = []
    for each in step.rounds[[*unseen, True].index(True) :]:
        details = each.details.copy()
        if unseen[each.round]:
            kept = {name: value for name, value in details.items() if name not in INSPECTED}
            details = cast(RoundDetails, kept) | await step.inspect(each.answer)
        rounds.append(each.model_copy(update={"details": details}))
    return rounds
