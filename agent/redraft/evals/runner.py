"""Running an eval. A first run, a resume, a retry and scoring again all do what history lacks."""

from collections.abc import Mapping, Sequence
from contextlib import AsyncExitStack
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from importlib import import_module
from typing import Any

from redraft import store
from redraft.core.errors import RedraftError
from redraft.core.extras import has_extra, install_command
from redraft.core.project import Project
from redraft.evals.pending import Mode, Pending, is_complete
from redraft.evals.queries import definition as stored
from redraft.evals.queries.charges import eval_budget
from redraft.evals.queries.results import scorer_facts, spending
from redraft.evals.recording import Recording
from redraft.evals.results import job_key
from redraft.evals.setup import (
    Tools,
    check_scorers,
    models_used,
    pin_for_rescoring,
    refuse_absent_functions,
    restore_plans,
)
from redraft.evals.unit import do_unit
from redraft.jobs.background import Job, run_sync
from redraft.jobs.fan_out import AtCap, Places, Stopped, fan_out
from redraft.jobs.pacing import MOST_CONCURRENCY, Limits, open_gateway
from redraft.jobs.progress import Progress
from redraft.jobs.state import JobState
from redraft.library.queries.suites import suite_info
from redraft.models import estimate_cost
from redraft.runs.scoring import pin_judges
from redraft.scorers.scoring import Scorer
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


def eval_job(project: Project, sitting: Sitting, progress: Progress | None = None) -> Job:
    """Not yet started. Starting it raises AlreadyRunning if any process is at work on this eval."""
    state = JobState(progress=progress or Progress())
    runner = _Runner(project, sitting, state.progress)
    return Job(project, job_key(sitting.eval_id), runner.work, state, runner.save)


async def run_eval(project: Project, sitting: Sitting, progress: Progress | None = None) -> None:
    await eval_job(project, sitting, progress).run_here()


def check_cluster(address: str) -> None:
    """Raise unless an eval could run there."""

    async def connect() -> None:
        async with _driver().connected(address):
            pass

    run_sync(connect())


def _driver() -> Any:
    if not has_extra("cluster"):
        raise RedraftError(f"A cluster needs more packages: {install_command('cluster')}")
    return import_module("redraft.evals.cluster.driver")


class _Runner:
    def __init__(self, project: Project, sitting: Sitting, progress: Progress) -> None:
        self.project, self._sitting, self._progress = project, sitting, progress
        self._begun = False

    async def work(self) -> None:
        options = stored.load_options(self.project, self._sitting.eval_id)
        self._limits = replace(Limits(**options), **self._sitting.limits)
        async with AsyncExitStack() as stack:
            address = self._limits.cluster
            cluster = (
                await stack.enter_async_context(_driver().connected(address)) if address else None
            )
            self._begin()
            if cluster and not self._limits.concurrency:
                self._at_once = min(await _driver().threads_of(cluster) * 2, MOST_CONCURRENCY)
            budget, progress = self._budget, self._progress
            recording, places = Recording(self.project, progress), Places(self._at_once, budget)
            gateway = await stack.enter_async_context(
                open_gateway(self.project, self._limits, progress, budget, self._cache_scope)
            )
            do = partial(do_unit, gateway=gateway, listener=recording, places=places)
            if cluster:
                shared = _driver().Shared(self.project, gateway, recording, places, self._packed)
                scope = self._cache_scope if self._limits.cache else None
                do = await stack.enter_async_context(_driver().on_workers(cluster, shared, scope))
            await fan_out(
                self._pending.units(self._plans, self._scorers), do, self._at_once, budget
            )
        if budget and budget.refused:
            raise AtCap(budget, progress.spend or 0.0)
        if not is_complete(self.project, self._record):
            raise Stopped("")

    def save(self, state: JobState) -> None:
        """A sitting that was refused leaves the eval as it was."""
        if not self._begun or state.status == "running":
            return
        if any("function" in each.definition for each in self._scorers):
            stored.settle_functions(self.project, self._record.eval_id)
        status = state.status if state.status in ("finished", "cancelled") else "stopped"
        store.append(self.project, self._state(status, state.detail))

    def _begin(self) -> None:
        """Checks all that can be checked before it changes the eval."""
        project, sitting = self.project, self._sitting
        eval_id = sitting.eval_id
        if sitting.add:
            # Outside the read, as it may ask the endpoint for its models.
            sitting = replace(sitting, add=pin_for_rescoring(project, sitting.add, eval_id)[0])
        with store.read(project):
            self._record = record = stored.load_eval(project, eval_id)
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
        self._scorers = pin_judges(scorers.values())
        if pending.to_make or (pending.to_score and sitting.mode != "scores"):
            refuse_absent_functions(self._scorers)
        models = models_used(self._plans.values(), self._scorers)
        if self._limits.cluster:
            self._packed = _driver().pack(self._plans, self._scorers, models)
        cap = self._limits.cap_on(models)
        if any(plan.function is not None for plan in self._plans.values()):
            cap = self._limits.max_spend  # An agent's own calls may cost money though ours don't.
        changed = [*renewed, *sitting.add]
        added = stored.scorer_rows(eval_id, changed, record.scorers)
        store.append(project, store.merge(added, self._state("unfinished")))
        self._begun = True
        self._pending = (
            Pending(project, record, sitting.mode, new_scorers=True) if changed else pending
        )

        progress = self._progress
        progress.expect(self._pending.to_make + self._pending.to_score)
        progress.spend = known_spend = spent["known_spend"]
        unpriced = any(estimate_cost(model, 1, 1) is None for model in models)
        progress.unpriced = unpriced or bool(spent["unpriced"])
        self._at_once = self._limits.at_once(models)
        self._budget = eval_budget(project, eval_id, cap, known_spend) if cap else None

    def _state(self, status: stored.Status, detail: str = "") -> store.Rows:
        return stored.state_rows(self._record.eval_id, status, detail, options=asdict(self._limits))
