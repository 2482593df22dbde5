"""Putting an eval together, and finding what is wrong with it before any call is made."""

import inspect
import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from redraft.core.errors import RedraftError
from redraft.core.git import commit_of
from redraft.core.project import Project
from redraft.core.public import listed
from redraft.core.records import Variant
from redraft.core.user_code import names_code
from redraft.core.wording import count
from redraft.evals.pending import Mode, Pending
from redraft.evals.queries.definition import (
    Eval,
    Pins,
    imported_without_answers,
    load_pins,
    load_scorers,
    save_eval,
)
from redraft.evals.queries.drafts import Drafted
from redraft.jobs.pacing import Limits
from redraft.library.queries.suites import SuiteInfo, iter_cases
from redraft.library.queries.variants import refuse_keys_in
from redraft.models import ModelChoice
from redraft.models.budget import check_priced
from redraft.models.choice import falls_back
from redraft.models.destinations import sent_to
from redraft.runs.prepare import prepare, variant_models
from redraft.runs.queries.teams import team_of_evals
from redraft.runs.scoring import pin_judges, resolve_scorers
from redraft.scorers.checks import CaseChecks
from redraft.scorers.checks.function import FunctionCheck
from redraft.scorers.judges.rubric import EXPECTED_BEHAVIOUR
from redraft.scorers.reading.choices import lone_letter
from redraft.scorers.scoring import Scorer
from redraft.strategies import find_strategy
from redraft.strategies.own_agent.shapes import Agent
from redraft.strategies.plan import Plan, team_of
from redraft.strategies.template import check_filled_size, check_names, uses_input
from redraft.tools import changing_tools, web_tools

MOST_REPEATS = 1000

Tools = Sequence[Any] | Mapping[str, Sequence[Any]]
"""LangChain tools for every variant, or by the names that variants have in the eval."""


@dataclass(frozen=True)
class Setup:
    """An eval that is ready to start: checked and pinned, but not yet stored."""

    project: Project
    suite: SuiteInfo
    plans: list[Plan]
    scorers: list[Scorer]
    repeats: int
    limits: Limits
    warnings: list[str]
    drafts: Sequence[Drafted] = ()
    """Where the first drafts come from, if not from the variants' authors."""

    @property
    def functions(self) -> dict[str, Agent]:
        return {
            plan.variant.name: plan.function for plan in self.plans if plan.function is not None
        }

    @property
    def function_checks(self) -> list[Scorer]:
        """Like `functions`, these are code, and so are not stored with the eval."""
        return [scorer for scorer in self.scorers if "function" in scorer.definition]

    @property
    def pins(self) -> dict[str, Pins]:
        return {
            plan.variant.name: {
                "variant": plan.variant.model_dump(mode="json"),
                "plan": plan.pins(),
                "function": plan.function is not None,
                "tools": _tool_names(plan.extra_tools),
                "fell_back": falls_back_unasked([plan.variant], self.scorers, bool(plan.function)),
            }
            for plan in self.plans
        }

    def save(
        self, name: str = "", given: Iterable[object] = (), baselines: Sequence[str] = ()
    ) -> str:
        """Store it, and return the new eval's id. Files among `given` say what its commit is."""
        # os.path answers False, where pathlib raises, for a name that is too long to be a path.
        named = (each for each in given if isinstance(each, str | Path))
        files = [Path(each) for each in named if os.path.isfile(each)]  # noqa: PTH113
        return save_eval(
            self.project,
            name.strip() or self.suite.name,
            iter_cases(self.project, self.suite.suite_id),
            self.pins,
            self.scorers,
            suite_id=self.suite.suite_id,
            suite=self.suite.name,
            suite_version=self.suite.version,
            repeats=self.repeats,
            options=asdict(self.limits),
            drafts=self.drafts,
            commit=commit_of([*files, *_sources(self.functions.values())]),
            baselines=baselines,
        )


def set_up(
    project: Project,
    suite: SuiteInfo,
    variants: Sequence[tuple[Variant, Agent | None]],
    scorers: Sequence[Scorer] = (),
    *,
    judge_model: str | None = None,
    repeats: int = 1,
    limits: Limits | None = None,
    tools: Tools = (),
) -> Setup:
    """The suite's own checks and expected behaviours join `scorers` unasked."""
    if not variants:
        raise RedraftError("An eval needs at least one variant.")
    if not 1 <= repeats <= MOST_REPEATS:
        raise RedraftError(f"Repeats must be from 1 to {MOST_REPEATS:,}.")
    for variant, _ in variants:
        _check_template(variant, suite)
        refuse_keys_in(variant)
    plans = _named_apart(
        [prepare(project, variant, function=function) for variant, function in variants]
    )
    names = [plan.variant.name for plan in plans]
    if isinstance(tools, Mapping) and (unknown := [name for name in tools if name not in names]):
        raise RedraftError(f"There are tools for '{unknown[0]}', which is not one of the variants.")
    plans = [replace(plan, extra_tools=_tools_of(plan.variant.name, tools)) for plan in plans]
    scorers = list(scorers)
    if suite.with_checks:
        scorers.append(CaseChecks())
    if suite.with_behaviour and all(each.name != EXPECTED_BEHAVIOUR for each in scorers):
        scorers += resolve_scorers(project, judges=[EXPECTED_BEHAVIOUR], judge_model=judge_model)
    scorers = pin_judges(scorers, team_of(plans))
    for plan in plans:
        check_filled_size(plan.variant, iter_cases(project, suite.suite_id))
        _refuse_one_text(project, plan, suite)
        for case in iter_cases(project, suite.suite_id) if suite.attachments else ():
            plan.briefing(case)
    limits = limits or Limits()
    warnings = check_scorers(project, scorers, suite) + _warnings(suite, plans, scorers, limits)
    warnings += _without_tool_results(project, suite, plans)
    check_priced(models_used(plans, scorers) if limits.max_spend else [])
    return Setup(project, suite, plans, scorers, repeats, limits, warnings)


def restore_plans(
    project: Project, eval_id: str, functions: Mapping[str, Agent], tools: Tools = ()
) -> dict[str, Plan]:
    """The variants with the models and lessons that the eval started with."""
    plans = {}
    for name, pins in load_pins(project, eval_id).items():
        if pins["function"] and name not in functions:
            how = f"redraft.resume_eval({eval_id!r}, functions={{{name!r}: ...}})"
            if names_code(name):
                how = f"redraft eval --resume {eval_id} --variant {name}"
            raise RedraftError(
                f"The variant '{name}' is your own code, so it must be given again: {how}."
            )
        function = functions[name] if pins["function"] else None
        extra, pinned = _tools_of(name, tools), pins["tools"]
        if _tool_names(extra) != pinned:
            raise RedraftError(
                f"The variant '{name}' started with these Python tools: "
                f"{', '.join(pinned) or 'none'}. It can only carry on with the same ones: "
                f"redraft.resume_eval({eval_id!r}, tools=...)."
            )
        variant = Variant(**pins["variant"])
        plans[name] = prepare(
            project, variant, function=function, extra_tools=extra, pins=pins["plan"]
        )
    return plans


def refuse_absent_functions(scorers: Iterable[Scorer]) -> None:
    """Runs made without one of the eval's checks could never pass."""
    for scorer in scorers:
        if scorer == FunctionCheck(scorer.name, scorer.version):
            name = scorer.name
            how = f"--check {name}" if names_code(name) else "redraft.resume_eval(checks=...)"
            raise RedraftError(f"The check '{name}' is your own code, so give it again: {how}.")


def check_scorers(project: Project, scorers: Iterable[Scorer], suite: SuiteInfo) -> list[str]:
    """Raise for a scorer that could score no case, and warn of one that will miss some."""
    warnings = []
    for scorer in scorers:
        lacking = 0
        if scorer.scope == "behaviour":
            if not suite.with_behaviour:
                raise RedraftError(f"No case in {suite.name} has an expected behaviour to judge.")
        elif "expectation" in scorer.needs:
            lacking = max(suite.without_expected - suite.with_behaviour, 0)
        elif "expected" in scorer.needs:
            lacking = suite.without_expected
        if lacking == suite.size:
            own = " To test for a set number, write number:=42." if "number:" in scorer.name else ""
            raise RedraftError(
                f"'{scorer.name}' needs an expected answer, and no case in {suite.name} has one. "
                f"Add a column called expected, or choose another scorer.{own}"
            )
        if scorer.definition.get("spec", "").strip().lower() in ("contains", "contains:"):
            _refuse_lone_letters(project, suite)
        if lacking:
            warnings.append(
                f"'{scorer.name}' needs an expected answer, which is missing from {lacking:,} of "
                f"{count(suite.size, 'case')}. Those will be unscored, and won't count as passes."
            )
    return warnings


def pin_for_rescoring(
    project: Project, scorers: Iterable[Scorer], eval_id: str
) -> tuple[list[Scorer], list[str]]:
    """The scorers as they would be used on an eval's stored answers, and warnings about them."""
    scorers = list(scorers)
    if scorers and (blank := imported_without_answers(project, eval_id)):
        raise RedraftError(
            f"The results of {listed(blank)} were imported with no answers, so there is nothing "
            "to score. Import them again with a column of answers."
        )
    team = team_of_evals(project, eval_id)
    pinned = pin_judges(scorers, team)
    return pinned, same_model_warnings(pinned, team.authors)


def falls_back_unasked(
    variants: Iterable[Variant], scorers: Iterable[Scorer], function: bool = False
) -> bool:
    """Whether the embedded model would write, critique or judge only for want of a key."""
    if any(each.by_default for each in scorers) and falls_back("judge"):
        return True
    for variant in variants:
        own_agent = function or variant.agent_url
        if not own_agent and falls_back("author", variant.model):
            return True
        has_critic = find_strategy(variant.strategy).has_critic
        if own_agent and has_critic and falls_back("critic", variant.critic_model):
            return True
    return False


def models_used(plans: Iterable[Plan], scorers: Iterable[Scorer]) -> list[ModelChoice]:
    """Every model that Redraft calls itself. The user's own agent is not one."""
    choices = _judge_models(scorers)
    for plan in plans:
        author = None if plan.variant.agent_url else plan.author
        choices += filter(None, (author, plan.critic, plan.utility))
    return choices


def destinations(plans: Sequence[Plan], scorers: Iterable[Scorer], **others: ModelChoice) -> str:
    """A sentence on the endpoints and web tools that will get the text."""
    uses = [use for plan in plans for use in plan.models.items()]
    uses += [("judge", choice) for choice in _judge_models(scorers)]
    return sent_to(
        [*uses, *others.items()], web_tools([name for plan in plans for name in plan.variant.tools])
    )


def on_cluster(limits: Limits) -> str:
    return f"It runs on the Dask cluster at {limits.cluster}." if limits.cluster else ""


def stored_destinations(
    project: Project, record: Eval, mode: Mode, added: Sequence[Scorer] = ()
) -> str:
    """`destinations` for carrying on with an eval, to which pinned scorers may be `added`."""
    uses: list[tuple[str, ModelChoice]] = []
    tools = []
    for pins in (
        load_pins(project, record.eval_id).values()
        if Pending(project, record, mode).to_make
        else ()
    ):
        variant = Variant(**pins["variant"])
        uses += variant_models(variant, function=pins["function"], pins=pins["plan"]).items()
        tools += web_tools(variant.tools)
    scorers = {each.name: each for each in [*load_scorers(project, record.eval_id), *added]}
    uses += [("judge", choice) for choice in _judge_models(scorers.values())]
    return sent_to(uses, tools)


def same_model_warnings(scorers: Iterable[Scorer], authors: Iterable[str]) -> list[str]:
    shared = {choice.name for choice in _judge_models(scorers)}.intersection(authors)
    return [
        f"The judge is the same model as the author ({name}). Models tend to favour their own "
        "answers, so a different judge model gives fairer scores."
        for name in sorted(shared)
    ]


def _sources(agents: Iterable[Agent]) -> list[Path]:
    """The files that the user's own functions are written in."""
    files = (inspect.getsourcefile(each) for each in agents if inspect.isfunction(each))
    return [Path(file) for file in files if file and Path(file).is_file()]


def _judge_models(scorers: Iterable[Scorer]) -> list[ModelChoice]:
    return [choice for scorer in scorers if (choice := scorer.choice)]


def _tools_of(name: str, tools: Tools) -> tuple[Any, ...]:
    given = tuple(listed(tools.get(name) if isinstance(tools, Mapping) else tools))
    if any(isinstance(tool, str) for tool in given):
        raise RedraftError(
            "`tools` takes LangChain tools. Name Redraft's own in a variant's tools."
        )
    return given


def _tool_names(tools: Sequence[Any]) -> list[str]:
    if not tools:
        return []
    from redraft.tools.from_langchain import adapt

    return sorted(adapt(tool).name for tool in tools)


def _check_template(variant: Variant, suite: SuiteInfo) -> None:
    columns = [*suite.variables, *(["context"] if suite.with_context else [])]
    if suite.without_question and uses_input(variant, suite.variables):
        raise RedraftError(
            f"The variant '{variant.name}' needs a question, which is missing from "
            f"{suite.without_question:,} of {count(suite.size, 'case')}."
        )
    check_names(variant, ["input", *columns, "instructions"])


def _without_tool_results(project: Project, suite: SuiteInfo, plans: list[Plan]) -> list[str]:
    tools = {name for p in plans for name in changing_tools(p.variant.tools, p.extra_tools)}
    cases = iter_cases(project, suite.suite_id) if tools else ()
    lacking = Counter(name for case in cases for name in tools - case.tool_results.keys())
    return [
        f"{name} changes things, so it never runs in an eval. It will fail in the "
        f"{count(total, 'case')} with no tool result for it."
        for name, total in sorted(lacking.items())
    ]


def _refuse_one_text(project: Project, plan: Plan, suite: SuiteInfo) -> None:
    seen = map(plan.seen, iter_cases(project, suite.suite_id))
    if suite.size > 1 and (first := next(seen, None)) and all(each == first for each in seen):
        columns = ", ".join(f"{{{{{name}}}}}" for name in ("input", *suite.variables[:10]))
        raise RedraftError(
            f"With the variant '{plan.variant.name}', all {suite.size:,} cases would send the same "
            f"text. Put what differs in its prompt ({columns}), or run one case with repeats."
        )


def _refuse_lone_letters(project: Project, suite: SuiteInfo) -> None:
    answers = (each for case in iter_cases(project, suite.suite_id) for each in case.accepted)
    if lone_letter(next(answers, "")) and all(map(lone_letter, answers)):
        raise RedraftError(
            f"The expected answers in {suite.name} are single letters, which 'contains' would "
            "find in almost any text. Use the check 'choice', which reads what was chosen."
        )


def _named_apart(plans: list[Plan]) -> list[Plan]:
    """Results are kept by name, so two versions of a saved variant run as NAME@VERSION."""
    uses = Counter(plan.variant.name for plan in plans)
    renamed = []
    for plan in plans:
        variant = plan.variant
        if uses[variant.name] > 1 and variant.version is not None:
            variant = variant.model_copy(update={"name": f"{variant.name}@{variant.version}"})
        renamed.append(replace(plan, variant=variant))
    [(name, times)] = Counter(plan.variant.name for plan in renamed).most_common(1)
    if times > 1:
        raise RedraftError(
            f"Two variants have the same name, '{name}', so their results could not be told "
            "apart. Rename one, or use repeats to run one variant several times."
        )
    return renamed


def _warnings(
    suite: SuiteInfo, plans: list[Plan], scorers: list[Scorer], limits: Limits
) -> list[str]:
    warnings = same_model_warnings(scorers, (plan.author_name for plan in plans))
    if any(choice.small for choice in _judge_models(scorers)):
        warnings.append("The embedded model is too small to judge well. Set a judge in Settings.")
    for judge in scorers:
        if "sources" in judge.needs and suite.with_context < suite.size and not suite.attachments:
            warnings.append(
                f"'{judge.name}' finds no context in {suite.size - suite.with_context:,} of "
                f"{count(suite.size, 'case')}. It will hold those to the prompt and tool results, "
                "and leave them unscored where there is no source at all."
            )
    for variant in (plan.variant for plan in plans):
        if variant.web_with_context or not web_tools(variant.tools):
            continue
        if suite.attachments:
            warnings.append(f"The web tools of '{variant.name}' are off on cases with files.")
        if suite.with_context:
            warnings.append(
                f"The web tools of '{variant.name}' are off on cases with a context "
                f"({suite.with_context:,} of {suite.size:,}). Its web_with_context turns them on."
            )
    if not scorers:
        warnings.append("There are no scorers, so this only collects answers. You can score later.")
    elif all(scorer.scope != "all" for scorer in scorers):
        bare = suite.size - suite.with_checks - suite.with_behaviour
        if bare > 0:
            warnings.append(
                f"No scorer applies to {bare:,} of {count(suite.size, 'case')}. Those will be "
                "unscored, and won't count as passes."
            )
    if limits.max_spend and any(plan.is_own_agent for plan in plans):
        warnings.append("The spend cap covers only the priced LangChain calls of your own agent.")
    return warnings
