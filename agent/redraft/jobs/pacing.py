"""The limits on a piece of long work, and the gateway that keeps them."""

from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager, nullcontext
from dataclasses import dataclass
from math import inf

from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.core.settings import load_settings
from redraft.jobs.progress import Progress
from redraft.models import Gateway, ModelChoice, estimate_cost
from redraft.models.budget import Budget, check_priced
from redraft.store.cache import ReplyCache

DEFAULT_CONCURRENCY = 8
MOST_CONCURRENCY = 1000


@dataclass(frozen=True)
class Limits:
    """`concurrency` counts runs in flight. `max_spend` is for the whole work, resumes included.

    `scheduler` is an eval's Dask cluster: "none" for this machine, or None for as in Settings.
    """

    concurrency: int | None = None
    requests_per_minute: float | None = None
    max_spend: float | None = None
    cache: bool = True
    scheduler: str | None = None

    @property
    def cluster(self) -> str | None:
        address = (self.scheduler or load_settings().scheduler or "none").strip()
        return None if address.lower() == "none" else address

    def __post_init__(self) -> None:
        if self.concurrency is not None and not 1 <= self.concurrency <= MOST_CONCURRENCY:
            raise RedraftError(f"Concurrency must be from 1 to {MOST_CONCURRENCY:,}.")
        if self.requests_per_minute is not None and not self.requests_per_minute > 0:
            raise RedraftError("Requests per minute must be more than zero.")
        if self.max_spend is not None and not 0 < self.max_spend < inf:
            raise RedraftError("The spend cap must be more than zero.")

    def at_once(self, models: Collection[ModelChoice]) -> int:
        # The embedded model answers one call at a time, and runs that queue would time out.
        embedded = any(model.small for model in models)
        return self.concurrency or (1 if embedded else DEFAULT_CONCURRENCY)

    def cap_on(self, models: Collection[ModelChoice]) -> float | None:
        """None where they are all free. A cap that can't be kept is refused."""
        if not self.max_spend:
            return None
        check_priced(models)
        return self.max_spend if any(estimate_cost(each, 1, 1) for each in models) else None


@asynccontextmanager
async def open_gateway(
    project: Project,
    limits: Limits,
    progress: Progress,
    budget: Budget | None,
    cache_scope: str = "",
) -> AsyncIterator[Gateway]:
    """`budget` keeps the spend cap. It is the caller's, who knows what has been spent before."""
    with ReplyCache(project) if limits.cache else nullcontext() as cache:
        async with Gateway(
            cache=cache,
            requests_per_minute=limits.requests_per_minute,
            on_status=progress.report,
            cache_scope=cache_scope,
            budget=budget,
        ) as gateway:
            yield gateway
