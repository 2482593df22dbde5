"""A sheet that is uploaded in order to run an eval. Nothing of it is stored until that starts."""

from collections.abc import Iterable
from dataclasses import replace

from redraft import store
from redraft.core.project import Project
from redraft.core.records import LONGEST_NAME, Case
from redraft.library.queries.suites import SuiteInfo, find_suite, save_version
from redraft.library.suites import resolve_suite, starters


def summarise(cases: Iterable[Case], name: str) -> SuiteInfo:
    summary = SuiteInfo(name=" ".join(name.split())[:LONGEST_NAME] or "cases")
    for case in cases:
        summary.add(case)
    return summary


def keep_sheet(project: Project, cases: Iterable[Case], name: str) -> SuiteInfo:
    """Store the cases, and save them as a suite unless that would replace another one."""
    stored = replace(resolve_suite(project, cases), name=name)
    with store.transaction(project):
        existing = find_suite(project, name)
        if existing is None and name not in starters():
            return save_version(project, name, stored, "")
    return existing if existing and existing.suite_id == stored.suite_id else stored
