"""Doing many things at once, but no more than the concurrency and the spend cap allow."""

import asyncio
from collections.abc import AsyncIterable, AsyncIterator, Awaitable, Callable, Iterable
from contextlib import suppress
from typing import TypeVar

from redraft.core.errors import RedraftError
from redraft.core.wording import format_cost
from redraft.models import ModelError
from redraft.models.budget import Budget, OverBudget

T = TypeVar("T")


class Stopped(RedraftError):
    """Work ended early for a cause that can be mended, such as a bad key. It can be resumed."""


class AtCap(Stopped):
    def __init__(self, budget: Budget, known_spend: float) -> None:
        doubt = budget.spent - known_spend
        more = f", and up to {format_cost(doubt)} on calls whose cost is unknown"
        super().__init__(
            f"It has spent {format_cost(known_spend)}{more if doubt > 1e-9 else ''}. The next call "
            f"could take it past its spend cap of ${budget.cap:g}."
        )


class Places:
    """Room for `most` things at once, given in the order asked for.

    There is less as `budget` nears its cap, so that the cap leaves few things half made. Once it
    has refused a call, taking a place raises OverBudget.
    """

    def __init__(self, most: int, budget: Budget | None = None) -> None:
        self._most, self._budget = most, budget
        self._taken = 0
        self._first_in_line = asyncio.Lock()
        self._freed = asyncio.Event()

    async def take(self) -> None:
        budget = self._budget
        async with self._first_in_line:
            while self._taken >= (min(self._most, budget.places) if budget else self._most):
                self._freed.clear()
                await self._freed.wait()
        if budget and budget.refused:
            raise OverBudget(budget)
        self._taken += 1

    def free(self) -> None:
        self._taken -= 1
        self._freed.set()


async def fan_out(
    items: Iterable[T] | AsyncIterable[T],
    do: Callable[[T], Awaitable[object]],
    at_once: int,
    budget: Budget | None = None,
) -> None:
    """Do each item, starting them in order.

    Once `budget` has refused a call no more start, and those under way go as far as they can.
    Any other failure ends them all and is raised, a model's as Stopped.
    """
    places = Places(at_once, budget)

    async def one(item: T) -> None:
        with suppress(OverBudget):
            await do(item)
        # A failure keeps its place, or one more would start before the rest are cancelled.
        places.free()

    try:
        async with asyncio.TaskGroup() as tasks:
            with suppress(OverBudget):
                async for item in items if isinstance(items, AsyncIterable) else _each(items):
                    await places.take()
                    tasks.create_task(one(item))
    except ExceptionGroup as group:
        first = group.exceptions[0]
        raise Stopped(str(first)) if isinstance(first, ModelError) else first from None


async def _each(items: Iterable[T]) -> AsyncIterator[T]:
    for item in items:
        yield item
