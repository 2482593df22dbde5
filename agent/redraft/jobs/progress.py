"""How far a piece of long work has got. Every screen and command shows this one shape."""

import time
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from redraft.core.records import Call
from redraft.core.wording import count, format_cost, format_seconds, shorten

_CAUSES_KEPT = 50
_CAUSES_SHOWN = 3
_LONGEST_CAUSE = 500


@dataclass
class Progress:
    """`done` of `total` of `noun`, in the present `step`. `errors` are among those done.

    `spend` is the whole work's, earlier sittings included, and None where nothing counts it.
    `note` tells of a download or a retry. `fraction` is for work that isn't measured by count.
    """

    step: str = ""
    noun: str = "run"
    total: int = 0
    done: int = 0
    errors: int = 0
    causes: dict[str, int] = field(default_factory=dict)
    spend: float | None = None
    unpriced: bool = False
    note: str = ""
    fraction: float | None = None
    started: float = field(default_factory=time.time, compare=False)

    def begin(self, step: str) -> None:
        """Go on to another step, with nothing counted yet."""
        self.step = step
        self.expect(0)

    def expect(self, total: int, noun: str = "run") -> None:
        self.total, self.noun, self.done, self.errors = total, noun, 0, 0
        self.causes = {}
        self.note, self.fraction, self.started = "", None, time.time()

    def advance(self, failure: str | None = None) -> None:
        self.done += 1
        self.note, self.fraction = "", None
        if failure is None:
            return
        self.errors += 1
        cause = shorten(failure, _LONGEST_CAUSE)
        if cause in self.causes or len(self.causes) < _CAUSES_KEPT:
            # A new dict, as other threads read this one.
            self.causes = self.causes | {cause: self.causes.get(cause, 0) + 1}

    def report(self, note: str, fraction: float | None = None) -> None:
        self.note, self.fraction = note, fraction

    def add_spend(self, calls: Iterable[Call]) -> None:
        for call in calls:
            if call.role != "tool" and not call.cached:
                self.spend = (self.spend or 0.0) + (call.cost or 0.0)
                self.unpriced |= call.cost is None

    @property
    def is_measured(self) -> bool:
        return bool(self.total) or self.fraction is not None

    @property
    def share(self) -> float:
        """From 0 to 1, for a bar."""
        share = self.done / max(self.total, 1) if self.fraction is None else self.fraction
        return min(max(share, 0.0), 1.0)

    @property
    def tally(self) -> str:
        """Such as "3 of 8 runs · 1 error · spend $0.02"."""
        parts = [
            f"{self.done:,} of {count(self.total, self.noun)}" if self.total else "",
            count(self.errors, "error") if self.errors else "",
            "" if self.spend is None else f"spend {format_spend(self.spend, self.unpriced)}",
        ]
        return " · ".join(filter(None, parts))

    @property
    def sentence(self) -> str:
        """For work that is going on."""
        parts = [self.step, self.tally, self._time_left(), self.note]
        return " · ".join(filter(None, parts)) or "Starting"

    @property
    def failures(self) -> list[str]:
        """A line for each of the commonest, such as "3 pairs: The judge's call failed: ..."."""
        commonest = Counter(self.causes).most_common(_CAUSES_SHOWN)
        return [f"{count(times, self.noun)}: {cause}" for cause, times in commonest]

    def _time_left(self) -> str:
        if not 0 < self.done < self.total:
            return ""
        left = (time.time() - self.started) / self.done * (self.total - self.done)
        return f"about {format_seconds(left)} left" if left >= 10 else "a few seconds left"


def format_spend(known: float, unpriced: bool) -> str:
    if unpriced:
        return f"at least {format_cost(known)}" if known >= 0.0001 else "unknown"
    return format_cost(known)
