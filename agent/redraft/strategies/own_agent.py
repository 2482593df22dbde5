"""The user's own agent, given as a Python function, in the author's place."""

import asyncio
import inspect
import time
from collections.abc import Callable
from typing import Any

from redraft.core.records import Call, Case, Message
from redraft.core.settings import redact


async def call_function(
    function: Callable[..., Any],
    name: str,
    messages: list[Message],
    follow_up: bool,
    case: Case,
    on_call: Callable[[Call], None],
) -> Call:
    """Call `function(prompt)`, adding `messages=` and `vars=` if it names them. Never raises.

    A follow-up, such as a request to revise, means nothing alone, so its prompt is the transcript.
    """
    prompt = messages[-1]["content"]
    if follow_up:
        prompt = "\n\n".join(f"{each['role']}: {each['content']}" for each in messages)
    offered = {"messages": [dict(each) for each in messages], "vars": dict(case.vars)}
    call = Call(role="author", model=name, messages=messages)
    started = time.perf_counter()
    try:
        wanted = {name: value for name, value in offered.items() if takes(function, name)}
        reply = await asyncio.to_thread(function, prompt, **wanted)
        if inspect.isawaitable(reply):
            reply = await reply
        if isinstance(reply, str):
            call.reply = redact(reply)
        else:
            call.error = f"It returned {type(reply).__name__}, not text."
    except Exception as error:
        call.error = redact(f"{type(error).__name__}: {error}")
    call.seconds = time.perf_counter() - started
    on_call(call)
    return call


def takes(function: Callable[..., Any], name: str) -> bool:
    try:
        return name in inspect.signature(function).parameters
    except ValueError:  # A built-in, such as `str`, may have no signature.
        return False
