"""The model calls of a prompt search, all under its budget."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from statistics import fmean
from typing import Any

from redraft import store
from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.core.records import Call, Case, Run
from redraft.core.wording import count, format_cost
from redraft.evals.setup import Setup, models_used
from redraft.jobs.fan_out import fan_out
from redraft.models import Gateway, ModelChoice, ModelError
from redraft.models.budget import OverBudget
from redraft.runs.execute import execute
from redraft.runs.scoring import score_run
from redraft.scorers.scoring import Scorer
from redraft.store.runs import call_rows
from redraft.strategies.step import RunStopped
from redraft.tuning.jobs import TuningJob
from redraft.tuning.queries.examples import SEARCH_SUFFIX
from redraft.tuning.search.prompt import UnusablePrompt, read_prompt, rewrite_messages

_MARGIN = 1.5
"""A new prompt is often longer, and a comparison scores drafts too."""


class BudgetSpent(Exception):
    pass


@dataclass(frozen=True)
class Trial:
    """One prompt on one case. `value` is from 0 to 1, and None after an error or with no score."""

    run: Run
    value: float | None

    @property
    def problem(self) -> str:
        reasons = (score.reason for score in self.run.scores if score.unscored)
        return next(reasons, self.run.stop_detail or "No scorer applies to it.")


def value_of(run: Run, scorers: Sequence[Scorer]) -> float | None:
    """The mean of the scores that are due. With one missing, the rest would mislead."""
    given = {s.scorer: s.value for s in run.scores if s.round == run.delivered_round}
    values = []
    for scorer in (each for each in scorers if each.applies_to(run.case)):
        if (value := given.get(scorer.name)) is None:
            return None
        lowest, highest = scorer.scale
        values.append((value - lowest) / (highest - lowest))
    return fmean(values) if values else None


class Trials:
    """Runs prompts on cases, each pair once, and asks for new prompts."""

    def __init__(
        self,
        project: Project,
        job: TuningJob,
        setup: Setup,
        rewriter: ModelChoice,
        issues: list[str],
        gateway: Gateway,
    ) -> None:
        self.project = project
        assert job.search
        self.made: dict[str, dict[str, Trial]] = {}
        """By system prompt, and then by case id."""
        self.last_refusal = ""
        self._job, self._search, self._setup = job, job.search, setup
        self._rewriter, self._issues, self._gateway = rewriter, issues, gateway
        self._rewrites = 0
        self._out_of_calls = False
        self._at_once = setup.limits.at_once(models_used(setup.plans, setup.scorers))
        self._run_costs: list[float] = []
        gateway.before_call = self._count_call

    async def run(self, system: str, cases: Sequence[Case]) -> list[Trial]:
        made = self.made.setdefault(system, {})
        waiting = {case.id: case for case in cases if case.id not in made}.values()
        await fan_out(waiting, partial(self._try, system), self._at_once, self._gateway.budget)
        if any(case.id not in made for case in cases):
            raise self._spent()
        return [made[case.id] for case in cases]

    def keep_back(self, runs: int) -> None:
        """Leave enough of the cap for so many more runs, going by those made so far."""
        if not (budget := self._gateway.budget):
            return
        needed = runs * fmean(self._run_costs) * _MARGIN
        if budget.spent + needed >= budget.cap:
            raise RedraftError(
                f"The spend cap of ${budget.cap:g} leaves nothing to search with. Measuring your "
                f"prompt took {format_cost(budget.spent)}, and the comparison on held-out cases "
                f"needs about {format_cost(needed)}. Raise the cap."
            )
        budget.cap -= needed

    async def rewrite(self, system: str, records: Sequence[Mapping[str, Any]]) -> str | None:
        """A new system prompt. An unusable one is sent back once."""
        variant = self._job.variant.model_copy(update={"system": system})
        suite = self._setup.suite
        columns = [
            "input",
            "instructions",
            *suite.variables,
            *["context"] * bool(suite.with_context),
        ]
        messages = rewrite_messages(system, records, self._issues, small=self._rewriter.small)
        for _ in range(2):
            if (call := await self._ask(messages)) is None:
                break
            try:
                proposed = read_prompt(call, variant, columns)
            except UnusablePrompt as fault:
                self.last_refusal = str(fault)
                again = f"That reply can't be used. {fault} Give the prompt again."
                messages = [
                    *messages,
                    {"role": "assistant", "content": call.reply.strip() or "(empty)"},
                    {"role": "user", "content": again},
                ]
            else:
                self._search.tried += proposed not in self.made
                return proposed
        return None

    async def _try(self, system: str, case: Case) -> None:
        if self._out_of_calls:
            return
        [plan] = self._setup.plans
        # Under a name of their own, trials stay out of the variant's charts and recurring issues.
        name = plan.variant.name[:180] + SEARCH_SUFFIX
        changes = {"system": system, "name": name, "version": None}
        plan = replace(plan, variant=plan.variant.model_copy(update=changes))
        run = Run(source="eval", case=case, variant=plan.variant)
        try:
            await execute(self.project, plan, run, self._gateway)
            if run.details.get("fatal"):
                raise RedraftError(run.stop_detail)
            if run.stop_reason == "cancelled":
                return
            if run.delivered_round is not None:
                await score_run(
                    self.project,
                    run,
                    self._setup.scorers,
                    self._gateway,
                    rounds=[run.delivered_round],
                )
        except (RunStopped, OverBudget):
            return
        finally:
            self._count_spend(run.calls)
        self._run_costs.append(sum(call.cost or 0 for call in run.calls))
        trial = Trial(run.model_copy(update={"calls": []}), value_of(run, self._setup.scorers))
        self._search.unscored += trial.value is None
        self.made[system][case.id] = trial

    async def _ask(self, messages: list[dict[str, Any]]) -> Call | None:
        if self._out_of_calls:
            raise self._spent()
        calls: list[Call] = []
        self._rewrites += 1
        # The same evidence may come round again, and should then get a new idea.
        salt = f"{self._search.seed} {self._rewrites}"
        try:
            return await self._gateway.chat(
                self._rewriter, messages, role="utility", on_call=calls.append, salt=salt
            )
        except (RunStopped, OverBudget):
            raise self._spent() from None
        except ModelError as error:
            if error.fatal:
                raise
            self.last_refusal = str(error)
            return None
        finally:
            store.append(self.project, call_rows(None, calls))
            self._count_spend(calls)

    def _count_spend(self, calls: Sequence[Call]) -> None:
        search, progress = self._search, self._job.progress
        progress.add_spend(calls)
        spend = progress.spend or 0.0
        search.spend = None if progress.unpriced else spend
        progress.report(
            f"{count(search.tried, 'new prompt')} tried · {search.calls:,} of "
            f"{search.max_calls:,} calls",
            max(search.calls / search.max_calls, spend / (search.max_spend or float("inf"))),
        )

    def _count_call(self) -> None:
        if self._search.calls >= self._search.max_calls:
            self._out_of_calls = True
            raise RunStopped("cancelled", "The prompt search had used its budget of calls.")
        self._search.calls += 1

    def _spent(self) -> BudgetSpent:
        calls = f"It used its budget of {count(self._search.max_calls, 'model call')}."
        money = f"It used its share of the spend cap of ${self._search.max_spend or 0:g}."
        return BudgetSpent(calls if self._out_of_calls else money)
