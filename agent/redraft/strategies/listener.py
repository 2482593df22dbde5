"""Hearing a run as it goes."""

from redraft.core.details import RunDetails
from redraft.core.records import Call, Round, Run


class Listener:
    """Storage and screens subclass this."""

    wants_text = False
    """Streaming costs CPU, so it is only done for a person."""

    def started(self, run: Run) -> None: ...

    def step(self, label: str) -> None: ...

    def text(self, so_far: str) -> None: ...

    def call_made(self, call: Call) -> None: ...

    async def round_added(self, added: Round) -> None: ...

    async def round_reviewed(self, reviewed: Round) -> None: ...

    def node_left(self, seconds: float, details: RunDetails) -> None:
        """Also when it failed, and so returned nothing."""

    async def ended(self, run: Run) -> None: ...

    def broke_off(self, run: Run) -> None:
        """In place of `ended`. It is not awaited, so a second cancellation can't cut it short."""
