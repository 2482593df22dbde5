"""`direct`: one answer and no critic, the baseline for every comparison."""

from redraft.strategies.state import Outcome, State
from redraft.strategies.step import Step
from redraft.strategies.strategy import Node, Strategy


async def answer(state: State, step: Step) -> State:
    step.say("Answering")
    written = await step.new_round(await step.write(step.opening))
    return {"rounds": [written], "outcome": Outcome("done")}


STRATEGY = Strategy(
    "direct", "Direct", "Answers once, with no critic.", nodes=(Node(answer, tools_of="author"),)
)
