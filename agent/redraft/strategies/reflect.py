"""`reflect`: draft, critique, revise, critique, and so on."""

from typing import Any, TypedDict

from redraft.core.records import Round
from redraft.models import UnreadableReply
from redraft.strategies.context import RunContext
from redraft.strategies.critic import criticise, describe, findings, transcript
from redraft.strategies.revision import revise, same_text
from redraft.strategies.strategy import Outcome, Strategy


class State(TypedDict, total=False):
    outcome: Outcome | None


async def draft(state: State, runtime: Any) -> State:
    context: RunContext = runtime.context
    context.step("Drafting")
    await context.add_round(await context.write(context.opening))
    return {"outcome": None}


async def critique(state: State, runtime: Any) -> State:
    context: RunContext = runtime.context
    latest = context.run.rounds[-1]
    context.step(f"Critiquing revision {latest.round}" if latest.round else "Critiquing the draft")
    try:
        review = await criticise(context, latest)
    except UnreadableReply as error:
        detail = f"The critic gave no critique, which is not an approval. {error}"
        return {"outcome": Outcome("critic_failed", detail)}
    await context.review(latest, review)
    if review.verdict == "accept" and not latest.details.get("unmet"):
        return {"outcome": Outcome("accepted", delivered_round=latest.round)}
    if latest.round >= context.variant.max_revisions:
        return {"outcome": Outcome("max_revisions")}
    return {"outcome": None}


async def revision(state: State, runtime: Any) -> State:
    context: RunContext = runtime.context
    previous = context.run.rounds[-1]
    context.step(f"Writing revision {context.next_round}")
    answer, note = await revise(context, previous, _feedback(context, previous))
    twin = next((each for each in context.run.rounds if same_text(each.answer, answer)), None)
    details = {"same_as": twin.round} if twin else {}
    added = await context.add_round(
        answer, "revision", parent=previous.round, note=note or _no_note(previous), details=details
    )
    if twin is None:
        return {"outcome": None}
    # The same text has the same critique. It is stored once, so that its issues count once.
    added.critique = twin.critique
    detail = "changed nothing" if twin is previous else "went back to an earlier answer"
    return {"outcome": Outcome("no_progress", f"The last revision {detail}.")}


def _feedback(context: RunContext, reviewed: Round) -> str:
    parts = [describe(reviewed.critique) if reviewed.critique else "", *findings(reviewed)]
    if evidence := transcript(context.tool_turns["critic"]):
        parts.append(f"The reviewer looked this up:\n{evidence}")
    return "\n".join(filter(None, parts)) or "It could be better."


def _no_note(previous: Round) -> str:
    issues = previous.critique.issues if previous.critique else []
    asked = " ".join(issue.fix or issue.problem for issue in issues)
    return "The author left no note." + (f" It was asked: {asked}" if asked else "")


def build() -> Any:
    from langgraph.graph import END, START, StateGraph

    def route(state: State) -> str:
        return "stop" if state["outcome"] else "go on"

    graph = StateGraph(State)
    graph.add_node("draft", draft).add_node("critique", critique).add_node("revise", revision)
    graph.add_edge(START, "draft").add_edge("draft", "critique")
    graph.add_conditional_edges("critique", route, {"go on": "revise", "stop": END})
    graph.add_conditional_edges("revise", route, {"go on": "critique", "stop": END})
    return graph


STRATEGY = Strategy(
    "reflect",
    "Reflect",
    "Drafts an answer, has a critic review it, and revises until the critic accepts.",
    build=build,
    has_critic=True,
)
