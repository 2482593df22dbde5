"""One attempt at one request: what a back end is given, and how long it may take."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from redraft.models.errors import ModelError, endless
from redraft.models.quirks import Request
from redraft.models.replies import Reply, TooMuch

TIME_OUTS_A_CALL = 10


@dataclass
class Attempt:
    """The back end fills in `reply`, and calls `heard` at any sign of life."""

    request: Request
    reply: Reply
    on_text: Callable[[str], None]
    heard: Callable[[], None]


class Backend(Protocol):
    """A model on an endpoint. It belongs to the event loop that first uses it."""

    model: str
    url: str

    async def send(self, attempt: Attempt) -> None: ...

    async def close(self) -> None: ...


async def try_once(
    backend: Backend, request: Request, reply: Reply, timeout: float, on_text: Callable[[str], None]
) -> None:
    """`timeout` is the longest silence. A keep-alive comment breaks one too."""
    clock = asyncio.get_running_loop().time
    started, latest = time.perf_counter(), clock() + timeout * TIME_OUTS_A_CALL
    deadline = asyncio.timeout(timeout)

    def heard() -> None:
        if not deadline.expired():
            deadline.reschedule(min(clock() + timeout, latest))

    try:
        async with deadline:
            await backend.send(Attempt(request, reply, on_text, heard))
    except TooMuch as fault:
        raise endless(backend.url, str(fault)) from None
    except TimeoutError:
        advice = "The time-out can be raised in Settings."
        if deadline.when() == latest:
            dropped = endless(
                backend.url, f"was still coming after {timeout * TIME_OUTS_A_CALL:g} seconds"
            )
            raise ModelError(f"{dropped} {advice}", dropped.kind) from None
        silent = (
            f"The call to {backend.model} at {backend.url} timed out after {timeout:g} seconds."
        )
        raise ModelError(f"{silent} {advice}", "timeout") from None
    finally:
        reply.seconds = time.perf_counter() - started
    if reply.broke:
        raise ModelError(f"{backend.model} broke off its reply ({reply.ending}).", "bad_reply")


def broke_off(url: str) -> ModelError:
    return ModelError(f"The reply from {url} broke off half-way.", "connection")


def not_a_reply(url: str) -> ModelError:
    advice = "Check its address, and the API that it is set to speak."
    return ModelError(f"{url} sent something that is not a model's reply. {advice}", "bad_reply")
