"""Running an eval. A first run, a resume, a retry and scoring again all do what history lacks."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from redraft import store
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
from redraft.jobs.background import Job
from redraft.jobs.fan_out import AtCap, Places, Stopped, fan_out
from redraft.jobs.pacing import Limits, open_gateway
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


class _Runner:
    def __init__(self, project: Project, sitting: Sitting, progress: Progress) -> None:
        self.project, self._sitting, self._progress = project, sitting, progress
        self._begun = False

    async def work(self) -> None:
        self._begin()
        budget, progress = self._budget, self._progress
        recording, places = Recording(self.project, progress), Places(self._at_once, budget)
        async with open_gateway(
            self.project, self._limits, progress, budget, self._cache_scope
        ) as gateway:
            await fan_out(
                self._pending.units(self._plans, self._scorers),
                lambda unit: do_unit(unit, gateway, recording, places),
                self._at_once,
                budget,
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
        self._scorers = pin_judges(scorers.values())
        if pending.to_make or (pending.to_score and sitting.mode != "scores"):
            refuse_absent_functions(self._scorers)
        models = models_used(self._plans.values(), self._scorers)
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
