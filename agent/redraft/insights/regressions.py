"""Turning a run that went wrong into a case that tests for it."""

from redraft import store
from redraft.core.project import Project
from redraft.core.records import Case, Run
from redraft.insights.queries.regressions import AVOIDS_FAULT, case_id_for, mark_saved
from redraft.library.queries.suites import SuiteInfo, find_suite, page_cases, position_of
from redraft.library.queries.variants import variant_versions
from redraft.library.suites import replace_cases, save_suite
from redraft.runs.queries.records import load_feedback
from redraft.strategies.template import case_values, fill

DEFAULT_SUITE = "regressions"


def what_went_wrong(project: Project, run: Run) -> str:
    """A first account, from the person's comment, the error and the scorers that it failed."""
    comment = load_feedback(project, run.run_id)["comment"]
    latest = {s.scorer: s for s in run.scores if s.round == run.delivered_round and not s.unscored}
    failures = [f"{s.scorer}: {s.reason}" for s in latest.values() if s.passed is False]
    failed = run.stop_reason == "error" or (run.stop_reason == "budget" and run.answer is None)
    error = run.stop_detail if failed else None
    return "\n".join(filter(None, [comment, error, *failures])) or run.case.went_wrong or ""


def has_own_system_prompt(project: Project, run: Run) -> bool:
    """Whether the system prompt was typed for this run, and so is part of what was asked.

    A variant's own prompt is what an eval compares. In the case it would reach every variant.
    """
    if not run.variant.system.strip() or run.eval_id or run.variant.version is not None:
        return False
    return all(
        each.system != run.variant.system for each in variant_versions(project, run.variant.name)
    )


def case_from_run(
    project: Project,
    run: Run,
    expected_behaviour: str | None = None,
    went_wrong: str | None = None,
    *,
    expected: str | None = None,
    keep_system_prompt: bool | None = None,
) -> Case:
    """The run's question with all that came with it. None leaves a text as the run has it.

    The id depends only on what is asked, so saving the same question again updates its case.
    """
    case = run.case
    keep = has_own_system_prompt(project, run) if keep_system_prompt is None else keep_system_prompt
    system = fill(run.variant.system, case_values(case)) if keep else ""
    asked = case.model_dump(include={"input", "context", "turns", "vars"})
    asked["instructions"] = "\n\n".join(filter(None, [system, case.instructions])) or None

    def text(given: str | None, otherwise: str | None) -> str | None:
        return otherwise if given is None else given.strip() or None

    answer = text(expected, case.expected)
    behaviour = text(expected_behaviour, case.expected_behaviour)
    fault = text(went_wrong, what_went_wrong(project, run) or None)
    if fault and run.answer is not None and not (behaviour or answer or case.checks):
        # Otherwise nothing would test the case, and a repeat of the fault would go unseen.
        behaviour = AVOIDS_FAULT + fault
    return Case(
        **asked,
        id=case_id_for(Case(**asked)),
        checks=case.checks,
        expected=answer,
        expected_behaviour=behaviour,
        went_wrong=fault,
    )


def save_run_as_case(
    project: Project, run: Run, case: Case | None = None, suite: str = DEFAULT_SUITE
) -> SuiteInfo:
    """Add the run's case to a suite, which is made if it is new, and take it out of the inbox."""
    case = case or case_from_run(project, run)
    # One transaction, so that two people saving at once both get their case in.
    with store.transaction(project):
        latest = find_suite(project, suite.strip())
        if latest is None:
            saved = save_suite(
                project, suite, [case], "Runs that went wrong, saved so that they stay fixed."
            )
        else:
            # A run from an eval of this very suite updates the case that it came from.
            own = position_of(project, latest.suite_id, run.case.id) if run.eval_id else None
            if own is not None and page_cases(project, latest.suite_id, own, 1) == [run.case]:
                case = case.model_copy(update={"id": run.case.id})
            at = position_of(project, latest.suite_id, case.id)
            saved = replace_cases(project, latest, [] if at is None else [at], [case])
        mark_saved(project, run, saved.name)
    return saved
