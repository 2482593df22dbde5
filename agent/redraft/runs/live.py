"""A single run, for a person who is waiting: in the foreground, or behind a page."""

from collections.abc import Callable
from contextlib import suppress

from redraft import store
from redraft.core.project import Project
from redraft.core.records import Run
from redraft.jobs.background import Job, find_job, run_sync
from redraft.models import Gateway
from redraft.runs.execute import execute
from redraft.store import files
from redraft.strategies.listener import Listener
from redraft.strategies.plan import Plan
from redraft.strategies.start import Start
from redraft.strategies.template import opening_messages


class LiveRun(Job, Listener):
    """The job of making one run. `run` grows as it goes; `partial` is the answer being written.

    `error` is why the run could not be stored. A run's own failure is in its `stop_detail`.
    """

    key_recurs = False

    def __init__(
        self,
        project: Project,
        plan: Plan,
        run: Run,
        *,
        start: Start | None = None,
        wants_text: bool = False,
    ) -> None:
        opening_messages(plan.variant, run.case)  # A bad template is refused before any spend.
        plan.briefing(run.case)
        # So is a newer version's history. A busy one is no obstacle: the spool takes the run.
        with suppress(store.HistoryBusy), store.read(project):
            pass
        files.keep(project, run.case.attachments)
        super().__init__(project, _job_key(run.run_id), self._answer)
        self.run, self.partial, self.wants_text = run, "", wants_text
        self.plan, self._start = plan, start
        self.on_change: Callable[[], None] = lambda: None

    def finish(self) -> Run:
        """Make the run in the foreground. After Ctrl-C, `run` holds what was done."""
        run_sync(self.run_here())
        return self.run

    def step(self, label: str) -> None:
        self.partial = ""
        self.progress.begin(label)
        self.on_change()

    def text(self, so_far: str) -> None:
        self.partial = so_far
        self.progress.report("")

    def _report(self, note: str, fraction: float | None) -> None:
        self.progress.report(note, fraction)
        self.on_change()

    async def _answer(self) -> None:
        async with Gateway(on_status=self._report) as gateway:
            await execute(self.project, self.plan, self.run, gateway, self, self._start)


def find_run(project: Project, run_id: str) -> LiveRun | None:
    """A run that this process is making, or made lately."""
    job = find_job(project, _job_key(run_id))
    return job if isinstance(job, LiveRun) else None


def _job_key(run_id: str) -> str:
    return f"run-{run_id}"
