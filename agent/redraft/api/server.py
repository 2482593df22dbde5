"""What all of an app's projects share: its limits, its gateway and the background worker."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress

from redraft import store
from redraft.api.limits import Limits, Load
from redraft.api.service import Service
from redraft.core.failures import describe_failure
from redraft.core.project import Project, UnknownProject
from redraft.core.settings import home
from redraft.models import Gateway

JUDGE_REST_SECONDS = 3.0
_JUDGE_SWEEP_SECONDS = 60.0
_TIDY_SECONDS = 6 * 3600.0


class Server:
    """One for each app. All of it is used from the app's event loop."""

    def __init__(self, project: Project, limits: Limits | None = None) -> None:
        """`project` is for the requests that name none."""
        self.project = project
        self.load = Load(limits or Limits.from_environment())
        self._data_folder = home()
        self._services: dict[Project, Service] = {}

    @asynccontextmanager
    async def lifespan(self, _app: object) -> AsyncIterator[None]:
        async with Gateway() as self._gateway:
            chores = (
                self._keep_up(
                    Service.judge_live_runs, "Live runs of the project %s can't be judged."
                ),
                self._keep_up(Service.settle_traces, "Traces of the project %s can't be stored."),
                self._keep_up(Service.send_alerts, "Alerts of the project %s can't be sent."),
                self._keep_up(
                    Service.delete_expired, "Old runs of the project %s can't be deleted."
                ),
                self._tidy(),
            )
            background = [asyncio.create_task(each) for each in chores]
            try:
                yield
            finally:
                tasks = [*background, *self.load.runs]
                for task in tasks:
                    task.cancel()
                await asyncio.gather(*tasks, return_exceptions=True)

    def service(self, name: str | None = None) -> Service:
        project = self.project
        if name is not None or not project.folder.is_dir():
            project = Project.named(project.name if name is None else name)
        if project not in self._services:
            self._services[project] = Service(project, self._gateway, self.load)
        return self._services[project]

    async def _keep_up(
        self, chore: Callable[[Service, bool], Awaitable[bool | None]], fault: str
    ) -> None:
        """Follow new runs closely, and sweep now and then for those left by a restart or a cap."""
        failures: dict[Project, str] = {}
        next_sweep = 0.0
        while True:
            if sweep := time.monotonic() >= next_sweep:
                next_sweep = time.monotonic() + _JUDGE_SWEEP_SECONDS
            more = False
            for project in Project.inside(self._data_folder) if sweep else list(self._services):
                try:
                    more |= bool(await chore(self.service(project.name), sweep))
                except UnknownProject:
                    self._services.pop(project, None)
                except Exception as error:  # It must outlive a full disk or a busy history.
                    if (failure := describe_failure(error)) != failures.get(project):
                        logging.getLogger("redraft").warning(f"{fault} %s", project.name, failure)
                    failures[project] = failure
            if not more:
                await asyncio.sleep(JUDGE_REST_SECONDS)

    async def _tidy(self) -> None:
        while True:
            await asyncio.sleep(_TIDY_SECONDS)
            for service in list(self._services.values()):
                with suppress(store.HistoryError):
                    await service.receipts.reload()
