"""Asking for reasoning and then an answer, and keeping the two apart."""

import re
from itertools import pairwise
from typing import Any, NamedTuple

from redraft.core.records import Message
from redraft.strategies.step import Step

REQUEST = """\
Think it through step by step. Then write "Final answer:" at the start of a line, followed by your \
answer. The person sees only what follows those words, so it must stand alone, and be in exactly \
the format that was asked for. If none was, and it is a number, label or name, give just that."""
ANSWER_REQUEST = "Now give only the final answer, without the reasoning, in any format asked for."
# A small model takes its format from what it read last, so it answers in a call of its own.
SHORT_REQUEST = "Don't answer yet. Think step by step, briefly."
NOTES = "Your notes on the message that follows:"
WORDING = (REQUEST, ANSWER_REQUEST, SHORT_REQUEST, NOTES)

# It starts a line or, spelt as it was asked for, a sentence. "Our final answer: no" is prose.
_MARKER = re.compile(
    r"(?:^[#> ]*|(?<=[.!?] )(?=(?:\*\*|__)?(?-i:Final)))"
    r"(?P<bold>\*\*|__)?(?:the )?final answer(?: is)?(?P<shut>\*\*|__)?[ \t]*[:：]"
    r"|^#{1,6} final answer[ \t]*$",
    re.IGNORECASE | re.MULTILINE,
)
_SECOND_THOUGHTS = re.compile(
    r"\A[^\n]*\n\W*(?:(?:no|but|oh)\W+)?(?:wait|actually|hmm+|oops|correction)\b", re.IGNORECASE
)


class Reasoned(NamedTuple):
    reasoning: str
    answer: str


def with_request(opening: list[Message], request: str) -> list[Message]:
    """The opening with a request after the question, where a user's own agent sees it too."""
    *earlier, question = opening
    return [*earlier, question | {"content": f"{question['content']}\n\n{request}"}]


def with_notes(opening: list[Message], notes: str) -> list[Message]:
    """Notes go first of all. Anywhere later, a small model replies to them or carries them on."""
    system = [each["content"] for each in opening if each["role"] == "system"]
    first = {"role": "system", "content": "\n\n".join([f"{NOTES}\n{notes.strip()}", *system])}
    return [first, *opening[len(system) :]]


async def reason(step: Step, **options: Any) -> Reasoned:
    """One call or, if the reply marks no final answer, a second that asks for it alone."""
    if step.plan.author and step.plan.author.short_prompts:
        notes = await step.write(with_request(step.opening, SHORT_REQUEST), **options)
        return Reasoned(notes, await step.write(with_notes(step.opening, notes), **options))
    messages = with_request(step.opening, REQUEST)
    reply = await step.write(messages, **options)
    reasoning, answer = split_reasoning(reply)
    if answer:
        return Reasoned(reasoning, answer)
    if step.limit_reached:
        return Reasoned("", reply)
    messages += [
        {"role": "assistant", "content": reply},
        {"role": "user", "content": ANSWER_REQUEST},
    ]
    second = await step.write(messages, **options)
    before, answer = split_reasoning(second)
    # It was asked for the answer alone, so a marker in the middle of one is part of it.
    is_label = answer and (not before or ("\n" not in answer and len(answer) < len(before)))
    return Reasoned(reasoning, answer if is_label else second)


def split_reasoning(reply: str) -> Reasoned:
    """There is no answer without a marker, nor where a later marker may be part of the answer."""
    markers = list(_MARKER.finditer(reply))
    if not markers:
        return Reasoned(reply.strip(), "")
    marker = markers[-1]
    answer = reply[marker.end() :]
    if marker["bold"] and not marker["shut"]:
        answer = answer.replace(marker["bold"], "", 1)
    for earlier, later in pairwise(markers):
        dropped = reply[earlier.end() : later.start()].strip("* \n")
        if dropped not in ("", answer.strip()) and not _SECOND_THOUGHTS.match(dropped):
            return Reasoned(reply.strip(), "")
    return Reasoned(reply[: marker.start()].strip(), answer.strip())
