"""What a deletion takes with it, what it can't reach, and what it must wait for, in words."""

from collections.abc import Iterator

from redraft.core.project import Project
from redraft.core.wording import count, joined
from redraft.projects.deletion.training_sets import ThinnedSet
from redraft.projects.queries import findings
from redraft.projects.queries.findings import Copies, Some
from redraft.store import spool
from redraft.store.database import Database
from redraft.store.leases import is_claimed


def copies_removed(project: Project, db: Database, sets: list[ThinnedSet]) -> Iterator[str]:
    found = findings.copies(db)
    if runs := found.later_turns:
        yield f"{count(runs.total, 'later turn')} of the same conversation: {_named(runs)}"
    if runs := found.steered:
        yield f"{count(runs.total, 'run')} that people steered from there: {_named(runs)}"
    if files := found.files:
        yield f"{count(files.total, 'attached file')}: {_named(files)}"
    yield from _case_lines(found)
    for each in sets:
        whole = ", and so the whole set" if each.is_emptied else ""
        yield f"{count(each.removed, 'example')} in the training set '{each.name}'{whole}"
    if found.lessons:
        in_use = f", {found.approved_lessons:,} approved for use" * bool(found.approved_lessons)
        yield count(found.lessons, "lesson") + in_use
    if work := [count(total, noun) for noun, total in found.peoples_work.items() if total]:
        yield f"What people gave: {joined(work)}"
    if places := [count(total, noun) for noun, total in found.lesson_holders.items()]:
        yield f"A lesson's wording in the prompts of {joined(places)}"
    if found.calls:
        yield f"The text of {count(found.calls, 'call')} by pairwise judges and prompt searches"
    if users := found.users:
        yield (
            f"The id, experiment arms and outcomes of {count(users.total, 'user')}: {_named(users)}"
        )
    if damaged := spool.damaged_files(project.folder):
        yield f"{count(len(damaged), 'damaged file')} that had been set aside"


def copies_left(db: Database, sets: list[ThinnedSet]) -> Iterator[str]:
    thinned = [each.set_id for each in sets]
    found = findings.remains(db, thinned)
    for training in found.trainings:
        doubt = "" if training.set_id in thinned else ", if its training set had the text"
        for file in training.files:
            yield f"The file {file} at {training.url or 'the provider'}{doubt}. Delete it there"
        if training.model:
            yield f"What the model {training.model} has learnt{doubt}"
    if variants := found.searched_variants:
        yield f"What a prompt search may have learnt, in the variant {_named(variants)}"
    if files := found.shared_files:
        yield f"{count(files.total, 'attached file')} still in use elsewhere: {_named(files)}"
    if runs := found.runs_asking_the_same:
        yield f"The same question in {count(runs.total, 'other run')}: {_named(runs)}"
    if suites := found.suites_asking_the_same:
        yield f"The same question in a case that was not made from it, in {_named(suites)}"
    if users := found.users_with_other_runs:
        yield (
            f"The id of {count(users.total, 'user')} with other runs, which go if you delete "
            f"by user: {_named(users)}"
        )
    yield "Earlier exports and backups, and whatever a model's provider has kept"


def work_in_the_way(project: Project, db: Database, sets: list[ThinnedSet]) -> str | None:
    """Work in progress that has a copy in hand, and would write it back."""
    if eval_id := findings.running_eval_with_a_copy(db):
        return f"The eval {eval_id}"
    if run_id := findings.running_run_with_a_copy(db):
        return f"The run {run_id}"
    jobs = findings.tuning_jobs_with_a_copy(db, [each.set_id for each in sets])
    return next(
        (f"The tuning job {job}" for job in jobs if is_claimed(project, f"tuning-{job}")), None
    )


def _case_lines(found: Copies) -> Iterator[str]:
    for suite in found.suites:
        yield (
            f"{count(suite.cases, 'case')} in {count(suite.versions, 'version')} of the suite "
            f"'{suite.name}'" + ", and so the whole suite" * suite.emptied
        )
    if notes := found.notes:
        yield f"The note on what went wrong, on {count(notes.total, 'case')}: {_named(notes)}"
    if found.runs_of_cases:
        yield f"{count(found.runs_of_cases, 'run')} of those cases"
    if found.shrunk_evals:
        yield f"Its cases in evals that keep their other results: {_named(found.shrunk_evals)}"
    if found.emptied_evals:
        yield f"{count(found.evals, 'eval')} left with no run: {_named(found.emptied_evals)}"


def _named(some: Some) -> str:
    more = some.total - len(some.names)
    return joined([*some.names, f"{more:,} more"] if more else some.names)
