"""Deleting a project with all that it holds."""

import shutil

from redraft.core.errors import RedraftError
from redraft.core.project import DEFAULT, Project
from redraft.core.wording import count
from redraft.projects.queries.whole import count_contents, work_under_way
from redraft.store.connection import alone, read
from redraft.store.errors import storage_failure
from redraft.store.leases import is_locked
from redraft.store.snapshot import scratch_folder


def project_contents(project: Project) -> list[str]:
    """What would go, a phrase for each kind."""
    with read(project) as db:
        return [count(total, noun) for noun, total in count_contents(db).items() if total]


def delete_project(project: Project) -> None:
    if project.name == DEFAULT:
        raise RedraftError("The default project can't be deleted. Delete its runs instead.")
    with read(project) as db:
        busy = work_under_way(db)
    if any(map(is_locked, project.folder.glob("jobs/*.lock"))):
        busy = "An eval or another job"
    if busy:
        raise RedraftError(f"{busy} is running in {project.name}. Stop it first.")
    with scratch_folder(Project.default()) as waste, alone(project):
        try:
            # In one step, so that a deletion that is cut short leaves no half of a project.
            shutil.move(project.folder, waste)
        except OSError as error:
            raise storage_failure(project.folder, error) from error
