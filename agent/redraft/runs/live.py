"""A single run, for a person who is waiting: in the foreground, or behind a page."""

from contextlib import suppress

from redraft import store
from redraft.core.project import Project
from redraft.core.records import Run
from redraft.jobs import background as jobs
from redraft.models import Gateway
from redraft.runs.execute import Listener, Plan, execute
from redraft.strategies.template import opening_messages


class LiveRun(Listener):
    """A run in progress. `run` grows as it goes; `partial` is the answer being written.

    `status` tells of a download or a retry, with `fraction` done where that is known.
    """

    wants_text = True

    def __init__(self, project: Project, run: Run) -> None:
        self.project = project
        self.run = run
        self.label = "Starting"
        self.partial = ""
        self.status: str | None = None
        self.fraction: float | None = None
        self.job: jobs.Job | None = None

    @property
    def done(self) -> bool:
        return self.job is not None and self.job.done

    @property
    def error(self) -> str | None:
        """Why the run could not be stored. A run's own failure is in its `stop_detail`."""
        return self.job.error if self.job else None

    def stop(self) -> None:
        jobs.cancel(self.project, _job_key(self.run.run_id))

    def step(self, label: str) -> None:
        self.label, self.partial, self.status = label, "", None

    def text(self, so_far: str) -> None:
        self.partial, self.status = so_far, None

    def report(self, status: str, fraction: float | None = None) -> None:
        self.status, self.fraction = status, fraction


def start_run(project: Project, plan: Plan, run: Run) -> LiveRun:
    """Begin a run in the background. It goes on whatever happens to the page."""
    _check_before_spending(project, plan, run)
    live = LiveRun(project, run)
    live.job = jobs.start(project, _job_key(run.run_id), lambda _: _answer(plan, live))
    live.job.progress = live
    return live


def find_run(project: Project, run_id: str) -> LiveRun | None:
    """A run that this process is making, or made lately."""
    job = jobs.find(project, _job_key(run_id))
    return job.progress if job else None


def run_now(plan: Plan, live: LiveRun) -> Run:
    """Make a run and wait for it. After Ctrl-C, `live.run` holds what was done."""
    _check_before_spending(live.project, plan, live.run)
    return jobs.run_sync(_answer(plan, live))


async def _answer(plan: Plan, live: LiveRun) -> Run:
    async with Gateway(on_status=live.report) as gateway:
        return await execute(live.project, plan, live.run, gateway, live)


def _check_before_spending(project: Project, plan: Plan, run: Run) -> None:
    opening_messages(plan.variant, run.case)
    # This refuses a newer version's history. A busy one is no obstacle: the spool takes the run.
    with suppress(store.HistoryBusy), store.read(project):
        pass


def _job_key(run_id: str) -> str:
    return f"run-{run_id}"
