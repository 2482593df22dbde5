"""Whole suites as lists. The product reads them a page at a time."""

from redraft.library.queries.suites import iter_cases
from redraft.library.suites import resolve_suite
from redraft.tables.cases.sheet import open_cases
from redraft.tables.choices import SheetChoices


def saved_cases(project, name, version=None):
    named = name if version is None else f"{name}@{version}"
    return list(iter_cases(project, resolve_suite(project, named, need_question=False).suite_id))


def read_cases(file, *, name=None, need_question=True, **choices):
    return list(open_cases(file, SheetChoices(**choices), name=name, need_question=need_question))
