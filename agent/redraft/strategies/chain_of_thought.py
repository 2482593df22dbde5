"""`chain_of_thought`: reason first, and deliver the answer without the reasoning."""

from redraft.strategies.reasoning import WORDING, reason
from redraft.strategies.state import Outcome, State
from redraft.strategies.step import Step
from redraft.strategies.strategy import Effort, Node, Strategy


async def think(state: State, step: Step) -> State:
    step.say("Reasoning")
    reasoning, answer = await reason(step)
    written = await step.new_round(answer, details={"reasoning": reasoning})
    return {"rounds": [written], "outcome": Outcome("done")}


STRATEGY = Strategy(
    "chain_of_thought",
    "Chain of thought",
    "Reasons step by step, and keeps the reasoning apart from the answer.",
    nodes=(Node(think, tools_of="author"),),
    one_pass=lambda _: Effort(1, 2),
    wording=WORDING,
)
