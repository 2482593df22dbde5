"""How much the API takes on at once, in all projects together."""

import asyncio
import os
from collections.abc import Coroutine
from dataclasses import dataclass
from typing import Any, Self

from redraft.api.errors import ApiError
from redraft.core.errors import RedraftError
from redraft.core.records import Run


@dataclass(frozen=True)
class Limits:
    """Past any of these a request is refused at once; nothing queues."""

    body_bytes: int = 1_000_000
    runs: int = 64
    requests: int = 256

    @classmethod
    def from_environment(cls) -> Self:
        given = {}
        for field in cls.__dataclass_fields__:
            name = f"REDRAFT_API_MAX_{field.upper()}"
            if text := os.environ.get(name, "").strip():
                if not text.isdecimal() or int(text) < 1:
                    raise RedraftError(f"{name} must be a whole number above zero, not '{text}'.")
                given[field] = int(text)
        return cls(**given)


def overloaded(what: str) -> ApiError:
    return ApiError(429, "overloaded", f"Redraft is busy with {what}. Try again in a moment.")


class Load:
    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self.requests = 0
        self.runs: set[asyncio.Task[Run]] = set()

    def start_run(self, work: Coroutine[Any, Any, Run]) -> asyncio.Task[Run]:
        if len(self.runs) >= self.limits.runs:
            work.close()
            raise overloaded(f"{self.limits.runs} runs")
        task = asyncio.create_task(work)
        self.runs.add(task)
        task.add_done_callback(self.runs.discard)
        # Its client may have gone, and the failure is in the history already.
        task.add_done_callback(lambda done: done.cancelled() or done.exception())
        return task
