"""Asking for reasoning and then an answer, and keeping the two apart."""

import re
from typing import Any, NamedTuple

from redraft.records import Message
from redraft.strategies.context import RunContext

REQUEST = """\
Think it through step by step. Then write "Final answer:" at the start of a line, followed by your \
answer. The person sees only what follows those words, so it must stand alone and keep to any \
format that was asked for. If it is a number, a label or a name, give just that."""
SHORT_REQUEST = 'Think step by step, briefly. End with "Final answer:" and the answer.'
ANSWER_REQUEST = "Now give only the final answer, without the reasoning."

_MARKER = re.compile(
    r"(?P<bold>\*\*|__)?(?:the )?final answer(?: is)?(?P<shut>\*\*|__)?[ \t]*[:：]"
    r"|^#{1,6} final answer[ \t]*$",
    re.IGNORECASE | re.MULTILINE,
)


class Reasoned(NamedTuple):
    reasoning: str
    answer: str


def with_request(opening: list[Message], request: str) -> list[Message]:
    """The opening with a request after the question, where a user's own agent sees it too."""
    *earlier, question = opening
    return [*earlier, question | {"content": f"{question['content']}\n\n{request}"}]


async def reason(context: RunContext, **options: Any) -> Reasoned:
    """One call or, if the reply marks no final answer, a second that asks for it alone."""
    small = bool(context.plan.author and context.plan.author.small)
    messages = with_request(context.opening, SHORT_REQUEST if small else REQUEST)
    reply = await context.write(messages, **options)
    reasoning, answer = split_reasoning(reply)
    if answer:
        return Reasoned(reasoning, answer)
    if context.limit_reached:
        return Reasoned("", reply)
    messages += [
        {"role": "assistant", "content": reply},
        {"role": "user", "content": ANSWER_REQUEST},
    ]
    second = await context.write(messages, **options)
    return Reasoned(reasoning, split_reasoning(second).answer or second)


def split_reasoning(reply: str) -> Reasoned:
    """Split at the last marker, since a model may change its mind. No marker gives no answer."""
    markers = list(_MARKER.finditer(reply))
    if not markers:
        return Reasoned(reply.strip(), "")
    marker = markers[-1]
    answer = reply[marker.end() :]
    if marker["bold"] and not marker["shut"]:
        answer = answer.replace(marker["bold"], "", 1)
    return Reasoned(reply[: marker.start()].rstrip("# ").strip(), answer.strip())
