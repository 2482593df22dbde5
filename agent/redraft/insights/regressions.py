"""Turning a run that went wrong into a case that tests for it."""

from collections.abc import Sequence

from redraft import store
from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.core.records import ASKED, Case, Run
from redraft.insights.queries.regressions import AVOIDS_FAULT, case_id_for, mark_saved
from redraft.library.queries.suites import (
    SuiteInfo,
    find_suite,
    iter_cases,
    page_cases,
    position_of,
)
from redraft.library.queries.variants import variant_versions
from redraft.library.suites import replace_cases, save_suite
from redraft.runs.queries.feedback import load_feedback, speaker
from redraft.runs.queries.records import load_run, load_runs
from redraft.strategies.template import case_values, fill

DEFAULT_SUITE = "regressions"
MOST_AT_ONCE = 1_000
ANSWERS = "Answers the question."
"""All that is expected of a case whose run gave no answer."""


def what_went_wrong(project: Project, run: Run) -> str:
    """A first account: the comments of all who gave no thumb up, and all that failed."""
    thread = load_feedback(project, run.run_id)["thread"]
    content = {speaker(each) for each in thread if each["thumb"] == "up"}
    comments = [each["comment"] for each in thread if speaker(each) not in content]
    latest = {s.scorer: s for s in run.scores if s.round == run.delivered_round and not s.unscored}
    failures = [f"{s.scorer}: {s.reason}" for s in latest.values() if s.passed is False]
    failed = run.stop_reason == "error" or (run.stop_reason == "budget" and run.answer is None)
    error = run.stop_detail if failed else None
    broken = [f"It broke the rule: {rule}" for rule in run.violations]
    account = [*comments, error, *broken, *failures]
    return "\n".join(filter(None, account)) or run.case.went_wrong or ""


def has_own_system_prompt(project: Project, run: Run) -> bool:
    """Whether the system prompt was typed for this run, and so is part of what was asked.

    A variant's own prompt is what an eval compares. In the case it would reach every variant.
    """
    if not run.variant.system.strip() or run.eval_id or run.variant.version is not None:
        return False
    return all(
        each.system != run.variant.system for each in variant_versions(project, run.variant.name)
    )


def case_so_far(project: Project, run: Run, suite: str) -> Case:
    """The run's case as `suite` has it, if it was saved there before. Else the run's own."""
    if latest := find_suite(project, suite.strip()):
        ids = [case_id_for(_asked(run, keep)) for keep in (False, True)]
        for case_id in [run.case.id, *ids] if run.eval_id else ids:
            at = position_of(project, latest.suite_id, case_id)
            for case in [] if at is None else page_cases(project, latest.suite_id, at, 1):
                if case.input == run.case.input:
                    fault = case.went_wrong or what_went_wrong(project, run) or None
                    return case.model_copy(update={"went_wrong": fault})
    return run.case.model_copy(update={"went_wrong": what_went_wrong(project, run) or None})


def _asked(run: Run, keep_system_prompt: bool) -> Case:
    case = run.case
    system = fill(run.variant.system, case_values(case)) if keep_system_prompt else ""
    instructions = "\n\n".join(filter(None, [system, case.instructions])) or None
    asked = case.model_dump(include=ASKED)
    return Case(**asked, instructions=instructions)


def case_from_run(
    project: Project,
    run: Run,
    expected_behaviour: str | None = None,
    went_wrong: str | None = None,
    *,
    expected: str | None = None,
    keep_system_prompt: bool | None = None,
    suite: str = DEFAULT_SUITE,
) -> Case:
    """The run's question with all that came with it.

    None leaves a text as the case in `suite` has it, or else as the run does.
    The id depends only on what is asked, so saving the same question again updates its case.
    """
    case = case_so_far(project, run, suite)
    keep = has_own_system_prompt(project, run) if keep_system_prompt is None else keep_system_prompt
    asked = _asked(run, keep)

    def text(given: str | None, otherwise: str | None) -> str | None:
        return otherwise if given is None else given.strip() or None

    answer = text(expected, case.expected)
    behaviour = text(expected_behaviour, case.expected_behaviour)
    fault = text(went_wrong, case.went_wrong)
    if not (behaviour or answer or case.checks):
        # Otherwise nothing would test the case, and a repeat of the fault would go unseen.
        behaviour = ANSWERS if run.answer is None else fault and AVOIDS_FAULT + fault
    if run.variant.tools and not run.calls:
        run = load_run(project, run.run_id)
    return Case(
        **asked.model_dump(include={*ASKED, "instructions"}),
        id=case_id_for(asked),
        checks=case.checks,
        tool_results=case.tool_results or _changes_made(run),
        expected=answer,
        expected_behaviour=behaviour,
        went_wrong=fault,
    )


def _changes_made(run: Run) -> dict[str, str]:
    """What the tools that an eval won't run gave."""
    made = (call for call in run.calls if call.parameters.get("changes") and not call.error)
    return {call.model: call.reply for call in made}


def save_run_as_case(
    project: Project, run: Run, case: Case | None = None, suite: str = DEFAULT_SUITE
) -> SuiteInfo:
    """Add the run's case to a suite, which is made if it is new, and take it out of the inbox."""
    case = case or case_from_run(project, run, suite=suite)
    if not (case.expected_behaviour or case.expected or case.checks):
        raise RedraftError(
            "This case would test nothing. Say what a good answer does, or what went wrong."
        )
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
            if (
                own is not None
                and page_cases(project, latest.suite_id, own, 1)[0].input == run.case.input
            ):
                case = case.model_copy(update={"id": run.case.id})
            at = position_of(project, latest.suite_id, case.id)
            saved = replace_cases(project, latest, [] if at is None else [at], [case])
        mark_saved(project, [run], saved.name)
    return saved


def save_runs_as_cases(project: Project, run_ids: Sequence[str], suite: str) -> SuiteInfo:
    """As one new version. A question that the suite has already stays as it is there."""
    if len(run_ids) > MOST_AT_ONCE:
        raise RedraftError(f"Up to {MOST_AT_ONCE:,} runs can be saved at once. Narrow the filter.")
    with store.transaction(project):
        runs = [run for run in load_runs(project, run_ids, with_calls=False) if run.stop_reason]
        if not runs:
            raise RedraftError("There is no finished run to save.")
        latest = find_suite(project, suite.strip())
        have = {case.id for case in iter_cases(project, latest.suite_id)} if latest else set()
        found = (case_from_run(project, run, suite="") for run in runs if run.case.id not in have)
        # The first is the most telling, or the latest.
        new = {case.id: case for case in reversed(list(found)) if case.id not in have}
        cases = list(new.values())[::-1]
        if latest is None:
            latest = save_suite(project, suite, cases, "Saved from runs in the log.")
        elif cases:
            latest = replace_cases(project, latest, [], cases)
        mark_saved(project, runs, latest.name)
    return latest
