"""What the API keeps of a project between requests, so that it seldom opens the history."""

import asyncio
import time
from collections import OrderedDict

from redraft import store
from redraft.api.limits import Load
from redraft.api.queries import has_assignment, latest_assignments
from redraft.api.receipts import Receipts
from redraft.api.repeats import Repeats
from redraft.core.masking import MARK
from redraft.core.privacy import load_privacy
from redraft.core.project import Project
from redraft.core.records import Call, Run
from redraft.core.settings import secret
from redraft.experiments import queries, webhook
from redraft.experiments.judging import all_rules, judge_waiting_runs
from redraft.experiments.routing import Directory, Route
from redraft.importers.traffic.staging import forget_old_spans, settle_traces
from redraft.models import Gateway
from redraft.projects.deletion.retention import delete_expired
from redraft.store.changes import change_mark

RUNS_REMEMBERED = 100_000
USERS_REMEMBERED = 100_000
_ANSWERS_HELD, _HOUR = 1000, 3600

Owner = tuple[str | None, str | None]
"""A run's experiment and user."""

Assigned = OrderedDict[tuple[str, str], None]
"""Experiments and their users, the longest unseen first."""


class Service:
    """All of it is used from the app's event loop."""

    def __init__(self, project: Project, gateway: Gateway, load: Load) -> None:
        self.project, self.gateway, self.load = project, gateway, load
        self.receipts = Receipts(project)
        self.repeats = Repeats()
        self._directory: Directory | None = None
        self._loading = asyncio.Lock()
        self._assigned: Assigned = OrderedDict()
        self._owners: OrderedDict[str, Owner] = OrderedDict()
        self._unmasked: OrderedDict[str, Run] = OrderedDict()
        self._falls_due = self._expiry_due = 0.0
        self.has_new_spans = self._has_new_runs = self._has_rules = False

    async def directory(self) -> Directory:
        """What `model` can name. Any process's change is seen by the very next request."""
        if self._directory is None or self._directory.mark != change_mark(self.project):
            async with self._loading:
                if self._directory is None or self._directory.mark != change_mark(self.project):
                    # The change may be a restore or a deletion, so nothing is kept from before.
                    await self.receipts.reload()
                    self._unmasked.clear()
                    self._directory, self._assigned, self._owners = await asyncio.to_thread(
                        _load, self.project
                    )
                    self._has_rules = bool(await asyncio.to_thread(all_rules, self.project))
        return self._directory

    async def is_assigned(self, experiment: str, user: str) -> bool:
        if (experiment, user) in self._assigned:
            return True
        forgets = len(self._assigned) >= USERS_REMEMBERED
        return forgets and await asyncio.to_thread(has_assignment, self.project, experiment, user)

    async def enrol(self, route: Route, user: str | None) -> None:
        """Store a user's first assignment. It comes before the run, which may fail."""
        if not (route.experiment and user):
            return
        member = route.experiment.name, user
        if member not in self._assigned:
            # For a user whom memory has forgotten, the history keeps the first.
            await store.save(self.project, queries.assignment_rows(*member, route.arm.name))
        self._assigned[member] = None
        self._assigned.move_to_end(member)
        if len(self._assigned) > USERS_REMEMBERED:
            self._assigned.popitem(last=False)

    def remember(self, run: Run) -> None:
        self._owners[run.run_id] = run.experiment, run.user_id
        if len(self._owners) > RUNS_REMEMBERED:
            self._owners.popitem(last=False)
        self._has_new_runs |= self._has_rules

    def hold_for_a_retry(self, run: Run) -> None:
        """What is stored may be masked, and a customer must not be sent that."""
        if load_privacy(self.project.folder).mask:
            self._unmasked[run.run_id] = run.model_copy(
                update={"calls": list(map(_bare, run.calls))}
            )
            if len(self._unmasked) > _ANSWERS_HELD:
                self._unmasked.popitem(last=False)

    def as_delivered(self, stored: Run) -> Run | None:
        """None if its answer was masked, and is no longer at hand."""
        if not MARK.search(stored.answer or ""):
            return stored
        return self._unmasked.get(stored.run_id)

    async def owner(self, run_id: str) -> Owner | None:
        return self._owners.get(run_id) or await asyncio.to_thread(
            queries.run_owner, self.project, run_id
        )

    async def judge_live_runs(self, sweep: bool) -> bool:
        """If there are new runs, or in a sweep. True if more are waiting."""
        busy, self._has_new_runs = self._has_new_runs, False
        more = (sweep or busy) and await judge_waiting_runs(self.project)
        self._has_new_runs |= more
        return more

    async def settle_traces(self, sweep: bool) -> None:
        busy, self.has_new_spans = self.has_new_spans, False
        if sweep or busy:
            waiting = await asyncio.to_thread(settle_traces, self.project)
            self.has_new_spans |= waiting
            self._has_new_runs |= self._has_rules
        if sweep:
            await asyncio.to_thread(forget_old_spans, self.project)

    async def send_alerts(self, sweep: bool) -> None:
        if not (sweep and secret(webhook.URL)):
            return
        from redraft.experiments.alerts import send_alerts

        falls = time.monotonic() >= self._falls_due
        await asyncio.to_thread(send_alerts, self.project, falls=falls)
        if falls:
            self._falls_due = time.monotonic() + _HOUR

    async def delete_expired(self, sweep: bool) -> None:
        if sweep and time.monotonic() >= self._expiry_due:
            await asyncio.to_thread(delete_expired, self.project)
            self._expiry_due = time.monotonic() + _HOUR


def _bare(call: Call) -> Call:
    return call.model_copy(update={"messages": [], "reply": ""})


def _load(project: Project) -> tuple[Directory, Assigned, OrderedDict[str, Owner]]:
    with store.read(project):
        directory = Directory.load(project)
        running = [name for name, each in directory.experiments.items() if each.status == "running"]
        assigned: Assigned = OrderedDict.fromkeys(
            reversed(latest_assignments(project, running, USERS_REMEMBERED))
        )
        runs = reversed(queries.latest_run_owners(project, RUNS_REMEMBERED))
    return directory, assigned, OrderedDict((run[0], run[1:]) for run in runs)
