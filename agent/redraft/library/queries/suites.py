"""Suites, their versions and their cases, which are stored and read a page at a time."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime
from tempfile import SpooledTemporaryFile
from typing import IO, Any, TypedDict

from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.core.records import Case
from redraft.core.settings import key_guard
from redraft.library.queries.versions import add_version
from redraft.store import files
from redraft.store.connection import read, transaction

PAGE = 500
_BATCH_BYTES = 1_000_000
_VERSIONS = """
    SELECT suite_id, summary, name, version, description, created_at
    FROM store.suites JOIN store.case_lists USING (suite_id) WHERE NOT deleted
"""


class UnknownSuite(RedraftError):
    pass


@dataclass
class Summary:
    """What an eval needs to know of its cases without reading them. Most numbers count cases."""

    size: int = 0
    variables: list[str] = field(default_factory=list)
    without_question: int = 0
    without_expected: int = 0
    with_checks: int = 0
    with_behaviour: int = 0
    with_context: int = 0
    characters: int = 0
    longest_case: int = 0
    attachments: list[str] = field(default_factory=list)

    @property
    def mean_characters(self) -> float:
        """The usual length of what a case gives the author, for estimates of cost."""
        return self.characters / max(self.size, 1)

    def add(self, case: Case) -> None:
        names = self.variables if self.size else case.vars
        self.variables = [name for name in names if name in case.vars]
        self.size += 1
        self.without_question += not case.input.strip()
        self.without_expected += not case.expected
        self.with_checks += bool(case.checks)
        self.with_behaviour += bool(case.expected_behaviour)
        self.with_context += bool(case.context)
        self.attachments += [e.id for e in case.attachments if e.id not in self.attachments]
        texts = [case.input, case.context, case.instructions, *case.vars.values()]
        self.characters += sum(len(text or "") for text in texts)
        self.characters += sum(len(turn.content) for turn in case.turns)


@dataclass
class SuiteInfo(Summary):
    """A suite without its cases. `version` is None for cases that weren't saved under a name."""

    suite_id: str = ""
    name: str = ""
    version: int | None = None
    description: str = ""
    created_at: datetime | None = None
    notes: list[str] = field(default_factory=list)


class CaseList(TypedDict):
    suite_id: str
    summary: dict[str, Any]


class ListedCase(TypedDict):
    suite_id: str
    position: int
    case_id: str
    case_hash: str
    definition: dict[str, Any]


class _Version(CaseList):
    name: str
    version: int
    description: str
    created_at: datetime


class CaseChanges(TypedDict):
    added: int
    changed: int
    removed: int


def store_cases(project: Project, cases: Iterable[Case]) -> SuiteInfo:
    """Store a list of cases unless it is there already. Nothing is stored if reading it fails."""
    with encoded_cases(_storable(project, cases)) as (info, summary, batches):
        with read(project) as db:
            known = db.value("SELECT 1 FROM store.case_lists WHERE suite_id = ?", [info.suite_id])
        # A transaction for each batch bounds memory and lets others in. It resumes after a crash.
        for rows in () if known else batches:
            with transaction(project) as db:
                stored = db.value(
                    "SELECT count(*) FROM store.suite_cases WHERE suite_id = ? AND position >= ?",
                    [info.suite_id, rows[0]["position"]],
                )
                db.insert("suite_cases", rows[stored:])
                if rows[-1]["position"] == info.size - 1:
                    db.insert("case_lists", [summary])
    return info


@contextmanager
def encoded_cases(
    cases: Iterable[Case],
) -> Iterator[tuple[SuiteInfo, CaseList, Iterator[list[ListedCase]]]]:
    """A list's facts, its row of `case_lists`, and its rows of `suite_cases` in batches."""
    summary, digest = Summary(), hashlib.sha256()
    with SpooledTemporaryFile(_BATCH_BYTES) as lines:
        for case in cases:
            definition = case.model_dump(exclude_defaults=True)
            line = json.dumps([case.content_hash, definition]).encode() + b"\n"
            lines.write(line)
            digest.update(line)
            summary.add(case)
            summary.longest_case = max(summary.longest_case, len(line))
        info = SuiteInfo(**asdict(summary), suite_id=digest.hexdigest()[:24])
        lines.seek(0)
        row = CaseList(suite_id=info.suite_id, summary=asdict(summary))
        yield info, row, _batches(info.suite_id, lines)


def _storable(project: Project, cases: Iterable[Case]) -> Iterator[Case]:
    refuse_keys = key_guard()
    for number, case in enumerate(cases, 1):
        sent = case.model_dump(exclude_defaults=True, exclude={"went_wrong"})
        refuse_keys(f"Case {number:,}", sent)
        files.keep(project, case.attachments)
        yield case


def _batches(suite_id: str, lines: IO[bytes]) -> Iterator[list[ListedCase]]:
    position = 0
    while batch := lines.readlines(_BATCH_BYTES):
        yield [
            ListedCase(
                suite_id=suite_id,
                position=at,
                case_id=definition["id"],
                case_hash=case_hash,
                definition=definition,
            )
            for at, (case_hash, definition) in enumerate(map(json.loads, batch), position)
        ]
        position += len(batch)


def save_version(project: Project, name: str, cases: SuiteInfo, description: str) -> SuiteInfo:
    """Make stored cases the next version of a name, unless they equal its latest."""
    with transaction(project):
        latest = find_suite(project, name)
        if latest and (latest.suite_id, latest.description) == (cases.suite_id, description):
            return latest
        fields = {"description": description, "suite_id": cases.suite_id, "deleted": False}
        version, at = add_version(project, "suites", name, fields)
    return replace(cases, name=name, version=version, description=description, created_at=at)


def delete_suite(project: Project, name: str) -> None:
    """Delete a suite and its cases. Evals that used it keep their cases, and can still resume."""
    with transaction(project) as db:
        db.execute("UPDATE store.suites SET deleted = true WHERE name = ?", [name])
        # Runs that were saved to it are no longer cases, so their questions may reach the inbox.
        db.execute(
            "UPDATE store.inbox_decisions SET decision = 'dismissed', suite = NULL WHERE suite = ?",
            [name],
        )
        drop_unused_cases(
            project, db.column("SELECT suite_id FROM store.suites WHERE name = ?", [name])
        )


def drop_unused_cases(project: Project, suite_ids: Iterable[str]) -> None:
    """Delete those of these lists of cases that nothing has any more, and files only they had."""
    with transaction(project) as db:
        unused = db.column(
            "SELECT unnest(?::VARCHAR[]) "
            "EXCEPT SELECT suite_id FROM store.suites WHERE NOT deleted "
            "EXCEPT SELECT suite_id FROM store.evals",
            [list(suite_ids)],
        )
        if not unused:
            return
        in_lists = "SELECT unnest(summary ->> '$.attachments[*]') FROM store.case_lists WHERE {}"
        unused_files = db.column(
            f"{in_lists.format('list_contains($1, suite_id)')} "
            f"EXCEPT {in_lists.format('NOT list_contains($1, suite_id)')} "
            "EXCEPT SELECT attachment_id FROM store.attachments",
            [unused],
        )
        for table in ("case_lists", "suite_cases"):
            db.execute(f"DELETE FROM store.{table} WHERE list_contains(?, suite_id)", [unused])
        files.remove(project, unused_files)


def find_suite(project: Project, name: str, version: int | None = None) -> SuiteInfo | None:
    """A version of a saved suite; by default the latest."""
    versions = suite_versions(project, name)
    return next((each for each in reversed(versions) if version in (None, each.version)), None)


def suite_versions(project: Project, name: str) -> list[SuiteInfo]:
    """Every version of a suite, oldest first."""
    with read(project) as db:
        return [
            _info(row)
            for row in db.select(_Version, f"{_VERSIONS} AND name = ? ORDER BY version", [name])
        ]


def list_suites(project: Project) -> list[SuiteInfo]:
    """The latest version of each saved suite, the most recently changed first."""
    latest = "QUALIFY version = max(version) OVER (PARTITION BY name) ORDER BY created_at DESC"
    with read(project) as db:
        return [_info(row) for row in db.select(_Version, f"{_VERSIONS} {latest}")]


def suite_info(project: Project, suite_id: str) -> SuiteInfo:
    """The summary of a list of cases. It has no name, since several suites can share one list."""
    with read(project) as db:
        row = db.first(CaseList, "SELECT * FROM store.case_lists WHERE suite_id = ?", [suite_id])
    if row is None:
        raise UnknownSuite(f"The cases with the id {suite_id} are not in history.")
    return _info(row)


def page_cases(project: Project, suite_id: str, start: int = 0, limit: int = PAGE) -> list[Case]:
    """The cases from position `start`, counted from 0."""
    with read(project) as db:
        definitions = db.column(
            "SELECT definition FROM store.suite_cases "
            "WHERE suite_id = ? AND position >= ? AND position < ? ORDER BY position",
            [suite_id, start, start + limit],
        )
    return [Case.model_validate(each) for each in definitions]


def iter_cases(project: Project, suite_id: str) -> Iterator[Case]:
    """Every case in order. History is held only while a page is fetched."""
    start = 0
    while page := page_cases(project, suite_id, start):
        yield from page
        start += len(page)


def search_cases(project: Project, suite_id: str, text: str) -> list[int]:
    """The positions of the cases that hold this text in any field, whatever its letter case."""
    with read(project) as db:
        return db.column(
            "SELECT position FROM store.suite_cases WHERE suite_id = ? AND contains(lower("
            "array_to_string(json_extract_string(definition, '$.*'), chr(10))), lower(?)) "
            "ORDER BY position",
            [suite_id, text],
        )


def cases_at(project: Project, suite_id: str, positions: Sequence[int]) -> list[Case]:
    with read(project) as db:
        definitions = db.column(
            "SELECT definition FROM store.suite_cases WHERE suite_id = ? AND position "
            "BETWEEN ? AND ? AND list_contains(?::INTEGER[], position) ORDER BY position",
            [suite_id, min(positions, default=0), max(positions, default=0), list(positions)],
        )
    return [Case.model_validate(each) for each in definitions]


def cases_new_in(project: Project, after_id: str, before_id: str, limit: int) -> list[Case]:
    """The first few that the earlier list doesn't have as they now are."""
    side = "(FROM store.suite_cases WHERE suite_id = ?)"
    with read(project) as db:
        definitions = db.column(
            f"SELECT definition FROM {side} ANTI JOIN {side} USING (definition) "
            "ORDER BY position LIMIT ?",
            [after_id, before_id, limit],
        )
    return [Case.model_validate(each) for each in definitions]


def position_of(project: Project, suite_id: str, case_id: str) -> int | None:
    with read(project) as db:
        return db.value(
            "SELECT position FROM store.suite_cases WHERE suite_id = ? AND case_id = ?",
            [suite_id, case_id],
        )


def changes(project: Project, before_id: str, after_id: str) -> CaseChanges:
    """How many cases differ between two lists, going by id."""
    side = "(SELECT case_id, case_hash FROM store.suite_cases WHERE suite_id = ?)"
    with read(project) as db:
        return db.only(
            CaseChanges,
            "SELECT count(*) FILTER (b.case_id IS NULL) AS added, "
            "count(*) FILTER (a.case_hash <> b.case_hash) AS changed, "
            "count(*) FILTER (a.case_id IS NULL) AS removed "
            f"FROM {side} b FULL JOIN {side} a ON a.case_id = b.case_id",
            [before_id, after_id],
        )


def _info(row: CaseList) -> SuiteInfo:
    fields: dict[str, Any] = dict(row)
    return SuiteInfo(**fields.pop("summary"), **fields)
