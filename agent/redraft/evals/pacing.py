"""An eval's limits, its progress, and deciding when one more run may start."""

import asyncio
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from redraft.records import Call, RedraftError
from redraft.runs.wording import format_cost, format_seconds
from redraft.words import count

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
        if self.max_spend is not None and not 0 < self.max_spend < float("inf"):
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
    """Admits a run when there is a free place and, under a cap, money to finish it.

    Runs are never cut short by the cap: a half-made run would be paid for and score worse. So
    each run in flight is allowed what the dearest run of its kind has cost, and until that is
    known it goes alone.
    """

    def __init__(
        self, concurrency: int, cap: float | None, progress: Progress, dearest: dict[str, float]
    ) -> None:
        self.refusal: str | None = None
        self._concurrency = concurrency
        self._cap = cap
        self._progress = progress
        self._flying: Counter[str] = Counter()
        self._dearest = dearest
        self._landed = asyncio.Event()

    async def admit(self, kind: str) -> bool:
        """Wait for room. False when there will be none, and `refusal` then says why."""
        while not self.refusal:
            if self._flying.total() < self._concurrency and self._affordable(kind):
                self._flying[kind] += 1
                return True
            if not self._flying.total():
                self.refusal = (
                    f"It has spent {format_cost(self._progress.spend)}, and another run could "
                    f"take it past its spend cap of ${self._cap:g}."
                )
                break
            self._landed.clear()
            await self._landed.wait()
        return False

    def release(self, kind: str, calls: Sequence[Call], *, own_agent: bool = False) -> None:
        """What the user's own agent spends can't be known, and is outside the cap."""
        paid = [c for c in calls if c.role != "tool" and not c.cached and c.error is None]
        spend = sum(call.cost or 0 for call in paid)
        self._progress.spend += spend
        for call in (call for call in paid if call.cost is None):
            self._progress.unpriced = True
            if self._cap is not None and not (own_agent and call.role == "author"):
                self.refusal = (
                    f"The spend cap can't be kept, as the cost of a call to {call.model} is "
                    "unknown: it has no price, or its endpoint doesn't count tokens."
                )
        if paid:
            # A cached call is counted too, since the next run may have to pay for its like.
            full_price = sum(call.cost or 0 for call in calls)
            self._dearest[kind] = max(self._dearest.get(kind, 0), full_price)
        self._flying[kind] -= 1
        self._landed.set()

    def _affordable(self, kind: str) -> bool:
        if self._cap is None:
            return True
        if any(flying and name not in self._dearest for name, flying in self._flying.items()):
            return False
        promised = sum(self._dearest.get(name, 0) * flying for name, flying in self._flying.items())
        left = self._cap - self._progress.spend - promised
        return left + 1e-12 >= self._dearest[kind] if kind in self._dearest else left > 1e-12
