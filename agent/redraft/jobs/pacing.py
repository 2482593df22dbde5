"""An eval's limits, its progress, and deciding when one more run may start."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from math import inf

from redraft.core.records import Call, RedraftError
from redraft.core.wording import format_cost, format_seconds
from redraft.core.words import count
from redraft.models.budget import Budget

DEFAULT_CONCURRENCY = 8
MOST_CONCURRENCY = 1000


@dataclass(frozen=True)
class Limits:
    """`concurrency` counts runs in flight. `max_spend` is for the whole eval, judges included."""

    concurrency: int | None = None
    requests_per_minute: float | None = None
    max_spend: float | None = None
    cache: bool = True

    def __post_init__(self) -> None:
        if self.concurrency is not None and not 1 <= self.concurrency <= MOST_CONCURRENCY:
            raise RedraftError(f"Concurrency must be from 1 to {MOST_CONCURRENCY:,}.")
        if self.requests_per_minute is not None and not self.requests_per_minute > 0:
            raise RedraftError("Requests per minute must be more than zero.")
        if self.max_spend is not None and not 0 < self.max_spend < inf:
            raise RedraftError("The spend cap must be more than zero.")


@dataclass
class Progress:
    """`done` and `total` count runs in this sitting. `spend` is the whole eval's, where known."""

    total: int = 0
    done: int = 0
    errors: int = 0
    spend: float = 0.0
    unpriced: bool = False
    note: str = ""
    started: float | None = field(default_factory=time.monotonic)

    @property
    def seconds_left(self) -> float | None:
        if not self.done or self.started is None:
            return None
        return (time.monotonic() - self.started) / self.done * (self.total - self.done)

    @property
    def sentence(self) -> str:
        left = self.seconds_left
        parts = [
            f"{self.done:,} of {count(self.total, 'run')}",
            count(self.errors, "error") if self.errors else "",
            f"spend {format_spend(self.spend, self.unpriced)}",
            f"about {format_seconds(left)} left" if left and left >= 10 else "",
            "a few seconds left" if left and left < 10 else "",
            self.note,
        ]
        return " · ".join(filter(None, parts))


def format_spend(known: float, unpriced: bool) -> str:
    if unpriced:
        return f"at least {format_cost(known)}" if known >= 0.0001 else "unknown"
    return format_cost(known)


class Pacer:
    """Admits a run when there is a free place.

    Under a cap there are fewer places as it nears, so that it leaves few runs half made.
    """

    def __init__(self, concurrency: int, budget: Budget | None, progress: Progress) -> None:
        self._concurrency = concurrency
        self._budget = budget
        self._progress = progress
        self._flying = 0
        self._landed = asyncio.Event()

    @property
    def refusal(self) -> str | None:
        """Why no more runs may start, once that is so."""
        if not (self._budget and self._budget.refused):
            return None
        spent, doubt = self._progress.spend, self._budget.spent - self._progress.spend
        more = f", and up to {format_cost(doubt)} on calls whose cost is unknown"
        return (
            f"It has spent {format_cost(spent)}{more if doubt > 1e-9 else ''}. The next call could "
            f"take it past its spend cap of ${self._budget.cap:g}."
        )

    async def admit(self) -> bool:
        """Wait for room. False when there will be none."""
        while self._flying >= min(self._concurrency, self._budget.places if self._budget else inf):
            self._landed.clear()
            await self._landed.wait()
        if self.refusal:
            return False
        self._flying += 1
        return True

    def release(self, calls: Sequence[Call]) -> None:
        paid = [c for c in calls if c.role != "tool" and not c.cached and c.error is None]
        self._progress.spend += sum(call.cost or 0 for call in paid)
        self._progress.unpriced |= any(call.cost is None for call in paid)
        self._flying -= 1
        self._landed.set()
