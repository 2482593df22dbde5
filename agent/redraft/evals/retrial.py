"""Trying other critics on the first drafts of stored runs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

from redraft import store
from redraft.core.project import Project
from redraft.core.records import LONGEST_NAME, Variant
from redraft.evals.queries.definition import load_eval, load_pins, load_scorers
from redraft.evals.queries.drafts import Drafted, drafted_cases, find_drafts
from redraft.evals.setup import Setup, set_up
from redraft.jobs.pacing import Limits
from redraft.library.queries.suites import SuiteInfo, suite_info
from redraft.library.queries.variants import propose_variant
from redraft.library.suites import resolve_suite
from redraft.library.variants import critic_fields, override, with_critic_of
from redraft.runs.queries.records import load_run
from redraft.runs.selection import Selection
from redraft.scorers.checks import CaseChecks
from redraft.scorers.scoring import Scorer
from redraft.strategies import find_strategy


@dataclass(frozen=True)
class Retrial:
    """`own` is the variant that wrote the drafts, which is a plain one if they were made elsewhere.

    `scorers` are those of its eval that can be run again. `suite` has no cases until it is saved,
    so that a plan is quick to draw.
    """

    project: Project
    drafts: list[Drafted]
    own: Variant
    by_own_model: bool
    suite: SuiteInfo
    repeats: int
    scorers: list[Scorer]

    @classmethod
    def of(cls, project: Project, wanted: Selection) -> Self | None:
        """None if the runs have no draft."""
        suite, repeats, scorers = SuiteInfo(name="runs"), 1, []
        with store.read(project):
            if wanted.eval:
                record = load_eval(project, wanted.eval)
                if record.suite_id and load_pins(project, wanted.eval):
                    suite, repeats = suite_info(project, record.suite_id), record.repeats
                suite = replace(suite, name=record.suite or record.name)
                scorers = load_scorers(project, wanted.eval)
            if not (drafts := find_drafts(project, wanted, repeats)):
                return None
            run = load_run(project, drafts[0].run_id)
        if not wanted.eval:
            suite = replace(
                suite, variables=list(run.case.vars), with_context=int(bool(run.case.context))
            )
        return cls(
            project,
            drafts,
            run.variant,
            not (run.by_function or run.made_elsewhere),
            replace(suite, size=len(drafts) // repeats, version=None, suite_id=""),
            repeats,
            [
                s
                for s in scorers
                if "function" not in s.definition and not isinstance(s, CaseChecks)
            ],
        )

    @property
    def has_scorers(self) -> bool:
        return bool(self.scorers or self.suite.with_checks)

    def line_up(self, critics: Mapping[str, Variant], critic_model: str | None) -> list[Variant]:
        """The baseline, which has its own critic or else the built-in one, and then the others.

        With no `critics`, a `critic_model` alone makes the other.
        """
        base = self.own
        if not (find_strategy(base.strategy).revises and base.max_revisions):
            name, limit = _joined(base.name, "critic"), max(base.max_revisions, 1)
            base = override(base, name=name, strategy="reflect", max_revisions=limit)
        if critic_model and not critics:
            critics = {critic_model.partition("@")[0]: base}
        others = [
            override(
                with_critic_of(base, each),
                name=_joined(self.own.name, name),
                critic_model=critic_model,
            )
            for name, each in critics.items()
        ]
        return [base, *(each for each in others if critic_fields(each) != critic_fields(base))]

    def plan(self, variants: Sequence[Variant], scorers: Sequence[Scorer], limits: Limits) -> Setup:
        setup = set_up(
            self.project,
            self.suite,
            [(each, None) for each in variants],
            scorers,
            repeats=self.repeats,
            limits=limits,
        )
        return replace(setup, drafts=self.drafts)

    def save(self, variants: Sequence[Variant], scorers: Sequence[Scorer], limits: Limits) -> str:
        """The new eval's id. New variants are kept as candidates, so that one can be adopted."""
        cases = drafted_cases(self.project, self.drafts)
        suite = resolve_suite(self.project, cases, need_question=False)
        whole = replace(self, suite=replace(suite, name=self.suite.name))
        whole.plan(variants, scorers, limits)  # Nothing is kept of a line-up that is refused.
        saved = [each if each.version else propose_variant(self.project, each) for each in variants]
        name = f"Critics on the drafts of {self.own.name}"[:LONGEST_NAME]
        return whole.plan(saved, scorers, limits).save(name)


def _joined(name: str, critic: str) -> str:
    return f"{name.partition('@')[0][:120]} + {critic[:70]}"
