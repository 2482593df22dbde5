"""Spend caps. A call's greatest cost is set aside before it goes, and its real cost after."""

import asyncio
import json
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from concurrent.futures import Future
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, replace

from redraft.core.errors import RedraftError
from redraft.core.records import new_id
from redraft.core.settings import Settings
from redraft.models.choice import ModelChoice
from redraft.models.endpoints import AGENT
from redraft.models.prices import call_cost, estimate_cost
from redraft.models.quirks import Prompt
from redraft.models.replies import Usage

REPLY_LIMIT = 8192
"""Sent under a cap to a model with no token limit, as a reply could otherwise cost anything."""
_SHORTEST_REPLY_LIMIT = 256
_TEMPLATE_TOKENS = 200

Ledger = Callable[[str, float, bool], Future[None]]
"""Stores a charge: its id, its dollars, and whether that is the real cost yet."""


class OverBudget(RedraftError):
    """The next call could pass the cap of `budget`."""

    def __init__(self, budget: "Budget") -> None:
        super().__init__(f"The next call could pass the spend cap of ${budget.cap:g}.")
        self.budget = budget


@dataclass
class Reservation:
    """`choice` has the token limit that keeps the call within what was set aside.

    Its holder sets `cost`, where None means that the call may have cost anything up to that.
    """

    choice: ModelChoice
    cost: float | None = 0.0
    squeezed_by: "Budget | None" = None
    """The budget that could only afford a shorter reply than usual."""


class Budget:
    """Dollars that calls draw on together. Once it has refused one, it refuses all.

    `spent` counts a call whose cost is unknown at its greatest. A `ledger` makes that hold
    across a crash.
    """

    def __init__(self, cap: float, spent: float = 0.0, ledger: Ledger | None = None) -> None:
        self.cap = cap
        self.spent = spent
        self.refused = False
        self._ledger = ledger
        self._held: dict[str, float] = {}
        self._dearest: dict[str, float] = {}
        self._largest_hold = 0.0
        self._freed = asyncio.Event()

    @property
    def places(self) -> int:
        """How many calls could go at once if each were like the largest so far. At least one."""
        if not self._largest_hold:
            return 1
        return max(int((self.cap - self.spent) / self._largest_hold), 1)

    def charge(self, model: str, dollars: float) -> None:
        self.spent += dollars
        self.expect(model, dollars)

    def expect(self, model: str, dollars: float) -> None:
        """Allow each later call to this model at least so much, whatever its price suggests."""
        self._dearest[model] = max(self._dearest.get(model, 0.0), dollars)

    def refuse(self) -> OverBudget:
        self.refused = True
        self._freed.set()
        return OverBudget(self)

    @asynccontextmanager
    async def hold(self, call: Reservation, least: float, most: float) -> AsyncIterator[float]:
        """Set aside `most`, waiting for other calls to end. Alone, `least` or more will do."""
        model, charge = call.choice.name, new_id()
        while True:
            dearest = self._dearest.get(model, 0.0)
            wanted, left = max(most, dearest), self.cap - self.spent - sum(self._held.values())
            if self.refused or (not self._held and left < max(least, dearest)):
                raise self.refuse()
            if wanted <= left or not self._held:
                break
            self._freed.clear()
            await self._freed.wait()
        self._largest_hold = max(self._largest_hold, wanted)
        self._held[charge] = held = min(wanted, left)
        try:
            if self._ledger:
                await asyncio.shield(asyncio.wrap_future(self._ledger(charge, held, False)))
            yield held
        finally:
            del self._held[charge]
            self._freed.set()
            if call.cost is None:
                self.spent += held
            else:
                self.charge(model, call.cost)
                if self._ledger:
                    self._ledger(charge, call.cost, True)


@asynccontextmanager
async def reserve(
    budgets: Sequence[Budget], choice: ModelChoice, prompt: Prompt, settings: Settings
) -> AsyncIterator[Reservation]:
    """Room in every budget for one attempt at a call. Raises OverBudget if there will be none."""
    call = Reservation(choice)
    if not budgets:
        yield call
        return
    tokens, limit = _most_input_tokens(prompt), choice.max_tokens or REPLY_LIMIT
    most = call_cost(choice, settings, Usage(tokens, limit))
    if most == 0 or (most is None and choice.endpoint_name == AGENT):
        yield call
        return
    reading = call_cost(choice, settings, Usage(tokens, 0)) or 0.0
    a_token = ((most or 0.0) - reading) / limit
    least = reading + a_token * min(limit, _SHORTEST_REPLY_LIMIT)
    most = most or 0.0
    async with AsyncExitStack() as holds:
        for budget in budgets:
            if (held := await holds.enter_async_context(budget.hold(call, least, most))) < most:
                most, limit, call.squeezed_by = held, int((held - reading) / a_token), budget
        if a_token:
            call.choice = replace(choice, max_tokens=limit)
        yield call


def check_priced(models: Iterable[ModelChoice], cap: str = "The spend cap") -> None:
    for choice in models:
        if estimate_cost(choice, 1, 1) is None:
            raise RedraftError(
                f"{cap} can't be kept, because the price of {choice.name} is unknown. "
                "Give its price in Settings, or do without the cap."
            )


def _most_input_tokens(prompt: Prompt) -> int:
    """No token is shorter than a byte. A schema or a tool may be spelt out in the prompt too."""
    parts = [prompt.messages, *[prompt.tools, prompt.schema] * 2]
    return len(json.dumps(parts, ensure_ascii=False).encode(errors="replace")) + _TEMPLATE_TOKENS
