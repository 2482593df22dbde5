"""A sheet that is uploaded in order to run an eval. Nothing of it is stored until that starts."""

from collections.abc import Iterable

from redraft.core.project import Project
from redraft.core.records import LONGEST_NAME, Case
from redraft.library.queries.suites import SuiteInfo
from redraft.library.suites import available_suites, save_suite, starters


def summarise(cases: Iterable[Case], name: str) -> SuiteInfo:
    summary = SuiteInfo(name=" ".join(name.split())[:LONGEST_NAME] or "cases")
    for case in cases:
        summary.add(case)
    return summary


def keep_sheet(project: Project, cases: Iterable[Case], name: str) -> SuiteInfo:
    """Save the cases as the next version of a suite, unless they are its latest."""
    if name in starters():
        available_suites(project)  # So that the starter is there, as the first version.
    return save_suite(project, name, cases)
