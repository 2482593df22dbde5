"""Which runs: the one filter of the log, insights, export, training sets and deletion."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import Literal

FaultState = Literal["delivered", "introduced", "mended"]
RuleStatus = Literal["passed", "fixed", "still violated", "unchecked"]


@dataclass(frozen=True)
class Selection:
    """A run is selected when it meets every field that is set, so `Selection()` is all runs.

    `since` and `until` are days in UTC, inclusive; `before` is a moment. Where a field takes
    several values a run needs one of them, so an empty list selects nothing. `superseded` lets
    export and deletion reach the runs that an eval has since made again, which no figure counts.
    `fault` says which runs of any fault among `themes` are meant, and `rule_status` which of
    those that were held to `rule`.
    """

    search: str = ""
    since: date | None = None
    until: date | None = None
    before: datetime | None = None
    variant: str | Sequence[str] | None = None
    model: str | None = None
    source: str | None = None
    stop_reason: str | None = None
    eval: str | None = None
    experiment: str | None = None
    revised: bool | None = None
    steered: bool | None = None
    category: str | None = None
    tool: str | None = None
    thumbs: str | None = None
    passed: bool | None = None
    run_ids: Sequence[str] | None = None
    users: Sequence[str] | None = None
    conversation: str | None = None
    import_id: str | None = None
    outcome: str | None = None
    in_evals: bool | None = None
    themes: Sequence[str] | None = None
    fault: FaultState = "delivered"
    broke_rule: bool | None = None
    rule: str | None = None
    rule_status: RuleStatus | None = None
    superseded: bool = False

    @property
    def variants(self) -> list[str]:
        """The variants that it names, if any."""
        return [self.variant] if isinstance(self.variant, str) else list(self.variant or ())
