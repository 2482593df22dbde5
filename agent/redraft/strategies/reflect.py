"""`reflect`: draft, critique, revise, critique, and so on."""

from typing import Literal

from redraft.core.records import Round
from redraft.models import UnreadableReply
from redraft.strategies.critic import prompts
from redraft.strategies.critic.material import describe, findings, transcript
from redraft.strategies.critic.review import criticise, review_request
from redraft.strategies.revision import WORDING, rewrite, same_text
from redraft.strategies.state import Outcome, State
from redraft.strategies.step import Step
from redraft.strategies.strategy import Node, Strategy


async def draft(state: State, step: Step) -> State:
    step.say("Drafting")
    return {"rounds": [await step.new_round(await step.write(step.opening))]}


async def critique(state: State, step: Step) -> State:
    latest = state["rounds"][-1]
    step.say(f"Critiquing revision {latest.round}" if latest.round else "Critiquing the draft")
    try:
        reviewed = latest.reviewed(await criticise(step, latest))
    except UnreadableReply as error:
        detail = f"The critic gave no critique, which is not an approval. {error}"
        return {"outcome": Outcome("critic_failed", detail)}
    if reviewed.accepted:
        return {"rounds": [reviewed], "outcome": Outcome("accepted", "", latest.round)}
    if latest.round >= step.variant.max_revisions:
        return {"rounds": [reviewed], "outcome": Outcome("max_revisions")}
    return {"rounds": [reviewed]}


async def revise(state: State, step: Step) -> State:
    previous = state["rounds"][-1]
    if previous.accepted:  # By a critique that was given, or edited at an interrupt.
        return {"outcome": Outcome("accepted", "", previous.round)}
    step.say(f"Writing revision {step.next_round}")
    answer, note = await rewrite(step, previous, _feedback(step, previous))
    revision = await step.new_round(
        answer, "revision", parent=previous.round, note=note or _no_note(previous)
    )
    twin = next((each for each in state["rounds"] if same_text(each.answer, answer)), None)
    if twin is None:
        return {"rounds": [revision]}
    detail = "changed nothing" if twin is previous else "went back to an earlier answer"
    return {
        # The same text has the same critique. It is stored once, so that its issues count once.
        "rounds": [revision.reviewed(twin.critique, {"same_as": twin.round})],
        "outcome": Outcome("no_progress", f"The last revision {detail}."),
    }


def _go_on(state: State) -> Literal["critique", "revise"]:
    return "revise" if state["rounds"][-1].critique else "critique"


def _feedback(step: Step, reviewed: Round) -> str:
    parts = [describe(reviewed.critique) if reviewed.critique else "", *findings(reviewed)]
    if evidence := transcript(step.tool_turns("critic")):
        parts.append(f"The reviewer looked this up:\n{evidence}")
    return "\n".join(filter(None, parts)) or "It could be better."


def _no_note(previous: Round) -> str:
    issues = previous.critique.standing if previous.critique else []
    asked = " ".join(issue.fix or issue.problem for issue in issues)
    return "The author left no note." + (f" It was asked: {asked}" if asked else "")


STRATEGY = Strategy(
    "reflect",
    "Reflect",
    "Drafts an answer, has a critic review it, and revises until the critic accepts.",
    nodes=(
        Node(draft, then="critique", tools_of="author"),
        Node(critique, then="revise", may_end=True, tools_of="critic"),
        Node(revise, then="critique", may_end=True, tools_of="author"),
    ),
    go_on=_go_on,
    has_critic=True,
    wording=(*prompts.WORDING, *WORDING),
    critic_request=review_request,
)
