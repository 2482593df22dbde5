"""Telling a retry from a second outcome, when a request has no run and no idempotency key."""

from collections import OrderedDict
from datetime import datetime, timedelta

from redraft.core.records import fingerprint, new_id, now

WINDOW = timedelta(minutes=10)
MOST_REMEMBERED = 100_000
REPEATED = (
    "This user's same values were sent under ten minutes ago, so this was taken for a retry and "
    "counts once. To count both, give each its own Idempotency-Key."
)


class Repeats:
    """Held in memory only: after a restart a retry adds a value, which beats losing one."""

    def __init__(self) -> None:
        self._recent: OrderedDict[str, tuple[datetime, str]] = OrderedDict()

    def identify(self, outcome: object) -> tuple[str, bool]:
        """An id to store the outcome under, and whether that is a recent twin's."""
        while self._recent and next(iter(self._recent.values()))[0] < now() - WINDOW:
            self._recent.popitem(last=False)
        content = fingerprint(outcome)
        repeated = content in self._recent
        if not repeated and len(self._recent) >= MOST_REMEMBERED:
            self._recent.popitem(last=False)
        return self._recent.setdefault(content, (now(), new_id()))[1], repeated
