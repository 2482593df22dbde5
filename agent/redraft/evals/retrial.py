"""Trying other critics on the first drafts that an eval stored."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

from redraft import store
from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.core.records import LONGEST_NAME, Variant
from redraft.evals.queries.definition import load_eval, load_pins, load_scorers
from redraft.evals.queries.drafts import DraftSource, count_drafted, drafted_cases
from redraft.evals.setup import Setup, set_up
from redraft.jobs.pacing import Limits
from redraft.library.queries.suites import SuiteInfo, suite_info
from redraft.library.queries.variants import propose_variant
from redraft.library.suites import resolve_suite
from redraft.library.variants import critic_fields, override, with_critic_of
from redraft.scorers.checks import CaseChecks
from redraft.scorers.scoring import Scorer
from redraft.strategies import find_strategy


@dataclass(frozen=True)
class Retrial:
    """`own` is the variant that wrote the drafts, or a plain one if they were made elsewhere.

    `scorers` are those of the eval that can be run again. `suite` has no cases until it is saved,
    so that a plan is quick to draw.
    """

    project: Project
    source: DraftSource
    own: Variant
    by_own_model: bool
    suite: SuiteInfo
    repeats: int
    scorers: list[Scorer]

    @classmethod
    def of(cls, project: Project, eval_id: str, variant: str) -> Self:
        source = DraftSource(eval_id, variant)
        with store.read(project):
            record, pins = load_eval(project, eval_id), load_pins(project, eval_id).get(variant)
            repeats = 1 if record.imported else record.repeats
            suite = (
                suite_info(project, record.suite_id) if pins and record.suite_id else SuiteInfo()
            )
            size = count_drafted(project, source, repeats)
            scorers = load_scorers(project, eval_id)
        return cls(
            project,
            source,
            Variant(**pins["variant"]) if pins else Variant(name=variant),
            pins is not None and not pins["function"],
            replace(suite, size=size, name=record.suite or record.name, version=None, suite_id=""),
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
        if not self.suite.size:
            raise RedraftError("This variant has no stored draft for a critic to review.")
        setup = set_up(
            self.project,
            self.suite,
            [(each, None) for each in variants],
            scorers,
            repeats=self.repeats,
            limits=limits,
        )
        return replace(setup, drafts=self.source)

    def save(self, variants: Sequence[Variant], scorers: Sequence[Scorer], limits: Limits) -> str:
        """The new eval's id. New variants are kept as candidates, so that one can be adopted."""
        cases = drafted_cases(self.project, self.source, self.repeats)
        suite = resolve_suite(self.project, cases, need_question=False)
        whole = replace(self, suite=replace(suite, name=self.suite.name))
        whole.plan(variants, scorers, limits)  # Nothing is kept of a line-up that is refused.
        saved = [each if each.version else propose_variant(self.project, each) for each in variants]
        name = f"Critics on the drafts of {self.source.variant}"[:LONGEST_NAME]
        return whole.plan(saved, scorers, limits).save(name)


def _joined(name: str, critic: str) -> str:
    return f"{name.partition('@')[0][:120]} + {critic[:70]}"
