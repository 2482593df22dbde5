"""Running an eval. A first run, a resume, a retry and scoring again all do what history lacks."""

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import AsyncExitStack, suppress
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from redraft import store
from redraft.core.failures import describe_failure
from redraft.core.project import Project
from redraft.core.records import UNFINISHED, Run
from redraft.evals.pending import Mode, Pending, ToMake, Work, is_complete
from redraft.evals.queries import definition as stored
from redraft.evals.queries.charges import eval_budget
from redraft.evals.queries.results import scorer_facts, spending
from redraft.evals.results import job_key
from redraft.evals.setup import (
    Tools,
    check_scorers,
    models_used,
    restore_plans,
)
from redraft.jobs import background as jobs
from redraft.jobs.pacing import DEFAULT_CONCURRENCY, Limits, Pacer, Progress
from redraft.library.queries.suites import suite_info
from redraft.models import Gateway, ModelError, estimate_cost
from redraft.models.budget import OverBudget, check_priced
from redraft.runs.execute import Plan, execute
from redraft.runs.queries.teams import team_of_evals
from redraft.runs.scoring import pin_judges, score_run
from redraft.scorers.scoring import Scorer
from redraft.store.cache import ReplyCache
from redraft.store.runs import superseded_rows
from redraft.strategies.own_agent.shapes import Agent


@dataclass(frozen=True)
class Sitting:
    """One spell of work on an eval. `limits` changes those that it had; `add` gives it scorers."""

    eval_id: str
    mode: Mode = "missing"
    limits: Mapping[str, Any] = field(default_factory=dict)
    add: Sequence[Scorer] = ()
    functions: Mapping[str, Agent] = field(default_factory=dict)
    tools: Tools = ()


class _Fatal(Exception):
    """A fault that every other run would meet too."""


def start_eval(project: Project, sitting: Sitting) -> jobs.Job:
    """Work in the background. The job's `progress` is a Progress."""

    async def work(job: jobs.Job) -> None:
        job.progress = Progress()
        await _Runner(project, sitting, job.progress).run()

    return jobs.start(project, job_key(sitting.eval_id), work)


async def run_eval(project: Project, sitting: Sitting, progress: Progress | None = None) -> None:
    """Work in the foreground. Raises AlreadyRunning if any process is at work on this eval."""
    async with jobs.claimed(project, job_key(sitting.eval_id)):
        await _Runner(project, sitting, progress or Progress()).run()


class _Runner:
    def __init__(self, project: Project, sitting: Sitting, progress: Progress) -> None:
        """Checks all that can be checked before it changes the eval."""
        self.project = project
        eval_id = sitting.eval_id
        if sitting.add:
            # Outside the read, as it may ask the endpoint for its models.
            sitting = replace(sitting, add=pin_judges(sitting.add, team_of_evals(project, eval_id)))
        with store.read(project):
            self._record = record = stored.load_eval(project, eval_id)
            self._limits = replace(
                Limits(**stored.load_options(project, eval_id)), **sitting.limits
            )
            own = stored.load_scorers(project, eval_id)
            scorers = {each.name: each for each in [*own, *sitting.add]}
            # A check whose rule has changed scores every answer again, or the two would mix.
            versions = {
                row["scorer"]: row["scorer_version"] for row in scorer_facts(project, eval_id)
            }
            renewed = [each for each in own if each.version != versions[each.name]]
            self._cache_scope = stored.cache_scope(project, eval_id)
            spent = spending(project, eval_id)
            if sitting.add and record.suite_id:
                suite = replace(
                    suite_info(project, record.suite_id), name=record.suite or record.name
                )
                check_scorers(project, sitting.add, suite)
            pending = Pending(project, record, sitting.mode)
            self._plans = (
                restore_plans(project, eval_id, sitting.functions, sitting.tools)
                if pending.to_make
                else {}
            )
        self._scorers = list(scorers.values())
        models = models_used(self._plans.values(), self._scorers)
        check_priced(models if self._limits.max_spend else [])
        changed = [*renewed, *sitting.add]
        added = stored.scorer_rows(eval_id, changed, record.scorers)
        store.append(project, store.merge(added, self._state("unfinished")))
        self._pending = (
            Pending(project, record, sitting.mode, new_scorers=True) if changed else pending
        )

        progress.total = self._pending.to_make + self._pending.to_score
        progress.spend = spent["known_spend"]
        self._progress = progress
        unpriced = any(estimate_cost(model, 1, 1) is None for model in models)
        progress.unpriced = unpriced or bool(spent["unpriced"])
        # The embedded model answers one call at a time, and runs that queue would time out.
        embedded = any(model.small for model in models)
        self._concurrency = self._limits.concurrency or (1 if embedded else DEFAULT_CONCURRENCY)
        self._budget = None
        if (cap := self._limits.max_spend) and any(estimate_cost(each, 1, 1) for each in models):
            self._budget = eval_budget(project, eval_id, cap, progress.spend)
        self._pacer = Pacer(self._concurrency, self._budget, progress)

    async def run(self) -> None:
        try:
            stopped_by = await self._work_through()
        except BaseException as error:
            cancelled = isinstance(error, asyncio.CancelledError)
            with suppress(store.HistoryError):
                if cancelled:
                    store.append(self.project, self._state("cancelled"))
                else:
                    store.append(self.project, self._state("stopped", describe_failure(error)))
            raise
        if stopped_by is None and is_complete(self.project, self._record):
            store.append(self.project, self._state("finished"))
        else:
            store.append(self.project, self._state("stopped", stopped_by or ""))

    async def _work_through(self) -> str | None:
        """Returns what stopped it early, if anything did."""
        async with AsyncExitStack() as stack:
            gateway = Gateway(
                cache=stack.enter_context(ReplyCache(self.project)) if self._limits.cache else None,
                requests_per_minute=self._limits.requests_per_minute,
                on_status=self._note,
                cache_scope=self._cache_scope,
                budget=self._budget,
            )
            await stack.enter_async_context(gateway)
            try:
                return await self._dispatch(gateway)
            except ExceptionGroup as group:
                if isinstance(first := group.exceptions[0], _Fatal | ModelError):
                    return str(first)
                raise first from None

    async def _dispatch(self, gateway: Gateway) -> str | None:
        async with asyncio.TaskGroup() as runs:
            async for work in self._pending:
                if not await self._pacer.admit():
                    break
                runs.create_task(self._do(work, gateway))
        return self._pacer.refusal

    async def _do(self, work: Work, gateway: Gateway) -> None:
        run = self._new_run(work) if isinstance(work, ToMake) else work.run
        earlier_calls = len(run.calls)
        try:
            if isinstance(work, ToMake):
                await self._make(self._plans[work.variant], run, work.replaces, gateway)
            if run.stop_reason == "cancelled":
                return
            if run.stop_reason in UNFINISHED or run.answer is None:
                self._progress.errors += 1
            elif self._scorers:
                known = [] if isinstance(work, ToMake) else work.known
                await score_run(self.project, run, self._scorers, gateway, known=known)
            self._progress.done += 1
            self._progress.note = ""
        except OverBudget:
            pass  # The scores that it lacks are made on a resume.
        finally:
            self._pacer.release(run.calls[earlier_calls:])

    def _new_run(self, work: ToMake) -> Run:
        return Run(
            source="eval",
            eval_id=self._record.eval_id,
            case=work.case,
            variant=self._plans[work.variant].variant,
            repeat=work.repeat,
        )

    async def _make(self, plan: Plan, run: Run, replaces: str | None, gateway: Gateway) -> None:
        if replaces:
            # First, so that no crash can leave two runs in one place.
            await store.save(self.project, superseded_rows([replaces]))
        await execute(self.project, plan, run, gateway)
        if run.details.get("fatal"):
            raise _Fatal(run.stop_detail)

    def _note(self, text: str, fraction: float | None) -> None:
        self._progress.note = text if fraction is None else f"{text} ({fraction:.0%})"

    def _state(self, status: stored.Status, detail: str = "") -> store.Rows:
        return stored.state_rows(self._record.eval_id, status, detail, options=asdict(self._limits))
