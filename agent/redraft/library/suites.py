"""Suites by name, from a file or from code, checked and stored so that an eval can pin them."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

from redraft import store
from redraft.core import public
from redraft.core.errors import RedraftError, check_length
from redraft.core.project import Project
from redraft.core.records import LONGEST_DESCRIPTION, LONGEST_NAME, Case
from redraft.core.settings import asset_root
from redraft.library.queries.suites import (
    SuiteInfo,
    UnknownSuite,
    find_suite,
    iter_cases,
    list_suites,
    position_of,
    save_version,
    store_cases,
    suite_versions,
)
from redraft.scorers.checks import parse_check
from redraft.tables.cases.duplicates import Duplicates
from redraft.tables.cases.export import case_record
from redraft.tables.cases.shapes.reshape import reshape
from redraft.tables.cases.sheet import (
    OPTIONAL_TEXTS,
    CaseSheet,
    check_case_size,
    has_text,
    open_cases,
)
from redraft.tables.choices import AUTOMATIC, SheetChoices
from redraft.tables.errors import MAX_CASES, listed, quoted
from redraft.tables.formats.yaml_text import read_yaml
from redraft.tables.frames import frame_records, table_of


class SuiteChanged(RedraftError):
    """Someone else saved a version since the one that was being edited."""


@dataclass(frozen=True)
class Starter:
    """A suite that comes with Redraft, and the variants that are worth comparing on it."""

    name: str
    description: str
    variants: list[str]

    @property
    def path(self) -> Path:
        return asset_root() / "data" / "suites" / f"{self.name}.jsonl"


def starters() -> dict[str, Starter]:
    index = asset_root() / "data" / "suites" / "starters.yaml"
    entries = read_yaml(index.read_bytes(), str(index))
    return {name: Starter(name, **entry) for name, entry in entries.items()}


def available_suites(project: Project) -> list[SuiteInfo]:
    """The user's suites, the most recently changed first, and then the starters."""
    known = starters()
    for starter in known.values():
        _install(project, starter)
    suites = list_suites(project)
    return sorted(
        suites, key=lambda each: list(known).index(each.name) if each.name in known else -1
    )


def resolve_suite(
    project: Project,
    cases: str | Path | Iterable[Case | Mapping[str, Any] | str],
    reading: SheetChoices = AUTOMATIC,
    *,
    need_question: bool = True,
) -> SuiteInfo:
    """Stored cases for a saved suite's name (`NAME` or `NAME@VERSION`), a file, or cases in code.

    A file is copied into history, so its `suite_id` stays good when the file changes or goes.
    """
    if not isinstance(cases, str | Path):
        info = replace(
            _store(project, "cases", _in_code(cases, reading, need_question)), name="cases"
        )
    elif isinstance(cases, Path) or _is_file(cases):
        reader = open_cases(cases, reading, need_question=need_question, validate_check=parse_check)
        info = replace(store_cases(project, reader), name=reader.table.name, notes=reader.notes)
    else:
        info = _named(project, cases)
        if reading.flags:
            raise RedraftError(
                f"{quoted(cases)} is a saved suite, so there is no column, sheet or encoding to "
                f"choose. {reading.flags[0]} is for files."
            )
    if need_question and info.without_question:
        raise RedraftError(
            f"{info.without_question:,} of the {info.size:,} cases in {quoted(info.name)} have no "
            "question, but a prompt template uses {{input}}. Add questions, or use the suite's "
            f"variables in the template: {listed(info.variables) or 'it has none in every case'}."
            + "".join(f" {note}" for note in info.notes if "--input-column" in note)
        )
    return info


def save_suite(
    project: Project, name: str, cases: Iterable[Case], description: str | None = None
) -> SuiteInfo:
    """Save cases as the next version of a name. The same cases again make no new version."""
    name = _checked_name(name)
    _check_description(description)
    stored = _store(project, name, cases)
    with store.transaction(project):
        if description is None:
            description = latest.description if (latest := find_suite(project, name)) else ""
        return replace(save_version(project, name, stored, description), notes=stored.notes)


def replace_cases(
    project: Project,
    suite: SuiteInfo,
    positions: Iterable[int],
    cases: Iterable[Case],
    description: str | None = None,
) -> SuiteInfo:
    """Save the next version, with `cases` in place of those at `positions`, or else at the end."""
    _check_description(None if description == suite.description else description)
    stored = _store(
        project,
        suite.name,
        _spliced(iter_cases(project, suite.suite_id), set(positions), iter(cases)),
    )
    with store.transaction(project):
        latest = find_suite(project, suite.name)
        if latest is None or latest.version != suite.version:
            raise SuiteChanged(
                f"Someone changed {quoted(suite.name)} while you were editing it, so your edit "
                "was not saved over theirs. Look at their changes, and save again."
            )
        text = suite.description if description is None else description
        return replace(save_version(project, suite.name, stored, text), notes=stored.notes)


def apply_edit(
    project: Project, latest: SuiteInfo, before: Sequence[Case], after: Sequence[Case]
) -> SuiteInfo:
    """Make on `latest` the changes that turned `before` into `after` on an earlier version."""
    written = [case for case in after if case not in before]
    touched = {case.id for case in before if case not in after} | {case.id for case in written}
    positions = (position_of(project, latest.suite_id, each) for each in touched)
    return replace_cases(project, latest, [at for at in positions if at is not None], written)


def add_cases(
    project: Project, name: str, cases: Iterable[Case], description: str | None = None
) -> SuiteInfo:
    """Add cases to the end of a suite, which is made if it is new."""
    latest = find_suite(project, name.strip())
    if latest is None:
        return save_suite(project, name, cases, description)
    return replace_cases(project, latest, [], cases, description)


def _in_code(given: Any, reading: SheetChoices, need_question: bool) -> Iterable[Case]:
    """A DataFrame, dicts and questions are read as a file of them would be."""
    if flags := replace(reading, columns={}).flags:
        raise RedraftError(f"These cases are not in a file, so {flags[0]} doesn't apply to them.")
    if isinstance(given, CaseSheet):
        return given
    # Iterating over a DataFrame or a lone case would give field names, as if questions.
    if hasattr(given, "columns") and hasattr(given, "notna"):
        given = frame_records(given)
    rows: list[Any] = [given] if isinstance(given, Mapping) else public.listed(given)
    if all(isinstance(row, Case | str) for row in rows) and not reading.columns:
        return [Case(input=row) if isinstance(row, str) else row for row in rows]
    table = table_of("The data", (case_record(r) if isinstance(r, Case) else r for r in rows))
    table = reshape(replace(table, chosen=reading.columns))
    return CaseSheet(table, need_question=need_question, validate_check=parse_check)


def _spliced(old: Iterator[Case], positions: set[int], new: Iterator[Case]) -> Iterator[Case]:
    last = max(positions, default=None)
    for position, case in enumerate(old):
        if position in positions:
            yield from new if position == last else islice(new, 1)
        else:
            yield case
    yield from new


def _is_file(text: str) -> bool:
    # os.path answers False, where pathlib raises, for a name that is too long to be a path.
    path = os.path.expanduser(text)  # noqa: PTH111
    return os.path.exists(path) and not os.path.isdir(path)  # noqa: PTH110, PTH112


def _install(project: Project, starter: Starter) -> None:
    """A starter is saved when first needed, and is then the user's to edit like any other."""
    if not suite_versions(project, starter.name):
        stored = store_cases(project, open_cases(starter.path))
        with store.transaction(project):
            if not suite_versions(project, starter.name):
                save_version(project, starter.name, stored, starter.description)


def _named(project: Project, text: str) -> SuiteInfo:
    if found := find_suite(project, text):
        return found
    name, at, number = text.rpartition("@")
    version = int(number) if at and re.fullmatch("[0-9]{1,9}", number) else None
    name = text if version is None else name
    known = starters()
    if name in known:
        _install(project, known[name])
    if found := find_suite(project, name, version):
        return found
    if latest := find_suite(project, name):
        raise UnknownSuite(
            f"{quoted(name)} has no version {version}. Its latest is {latest.version}."
        )
    names = dict.fromkeys([*(each.name for each in list_suites(project)), *known])
    raise UnknownSuite(
        f"There is no file or saved suite called {quoted(text, 200)}. "
        f"The suites are {listed(names)}."
    )


def _checked_name(name: str) -> str:
    name = name.strip()
    if not has_text(name) or len(name) > LONGEST_NAME or not name.isprintable():
        raise RedraftError(
            f"Give the suite a name, on one line of up to {LONGEST_NAME} characters."
        )
    return name


def _check_description(description: str | None) -> None:
    check_length("The description", len(description or ""), LONGEST_DESCRIPTION)


def _store(project: Project, name: str, cases: Iterable[Case]) -> SuiteInfo:
    if isinstance(cases, CaseSheet):
        return replace(store_cases(project, _checked(name, cases, None)), notes=cases.notes)
    duplicates = Duplicates(quoted(name), "case")
    return replace(
        store_cases(project, _checked(name, cases, duplicates)), notes=duplicates.notes()
    )


def _checked(name: str, cases: Iterable[Case], duplicates: Duplicates | None) -> Iterator[Case]:
    """Cases from anywhere are held to the rules of a sheet, so that any suite can be exported."""
    number = 0
    for number, given in enumerate(cases, 1):
        if number > MAX_CASES:
            raise RedraftError(f"{quoted(name)} has more than the limit of {MAX_CASES:,} cases.")
        case = _tidy(given)
        try:
            if not any(map(has_text, (case.input, *case.vars.values()))):
                raise RedraftError("It has no question. Fill it in, or remove the case.")
            check_case_size(case)
            for check in case.checks:
                parse_check(check)
        except RedraftError as error:
            raise RedraftError(f"{quoted(name)}, case {number:,}: {error}") from None
        if duplicates is None or duplicates.admit(case, number):
            yield case
    if not number:
        raise RedraftError(f"{quoted(name)} has no cases. A suite needs at least one.")


def _tidy(case: Case) -> Case:
    """A sheet can't tell an empty text from none, so neither does a suite."""
    texts = {name: getattr(case, name) for name in ("id", "input", *OPTIONAL_TEXTS)}
    blank = {name for name, text in texts.items() if text and not text.strip()}
    blank |= {name for name in OPTIONAL_TEXTS if texts[name] == ""}
    if case.input and not has_text(case.input):
        blank.add("input")
    if not blank:
        return case
    return Case(
        **case.model_dump(exclude=blank | ({"id"} if case.id == case.content_hash else set()))
    )
