"""What an attachment holds, once it has been read."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from typing import Literal, NamedTuple

from redraft.core.records import Attachment
from redraft.core.wording import count, format_size
from redraft.tables.sandbox.process import Mounted
from redraft.tables.typed.queries import TypedTable

TABLES_FILE = "tables.duckdb"


@dataclass(frozen=True)
class Contents:
    """Tables or pages. Only a PDF has fixed pages, so other documents are cut into parts."""

    size: int
    tables: list[TypedTable] = field(default_factory=list)
    pages: list[str] = field(default_factory=list)
    unit: Literal["page", "part"] = "page"
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Attached:
    """`folder` has its tables."""

    attachment: Attachment
    contents: Contents = field(compare=False)
    folder: Path = field(compare=False)

    @property
    def name(self) -> str:
        return self.attachment.name

    @property
    def characters(self) -> int:
        return sum(map(len, self.contents.pages))

    @property
    def notes(self) -> list[str]:
        """All that was assumed or left out."""
        tables = self.contents.tables
        return self.contents.notes + [
            f"Sheet {each.sheet}: " * bool(each.sheet) + note
            for each in tables
            for note in each.notes
        ]

    @property
    def summary(self) -> str:
        """Such as "1.2 MB · 3,000 rows"."""
        held = self.contents
        facts = [count(len(held.tables), "table")] * (len(held.tables) > 1)
        if held.tables:
            facts.append(count(sum(each.rows for each in held.tables), "row"))
        else:
            facts += [count(len(held.pages), "page")] * (held.unit == "page")
            facts.append(count(sum(len(page.split()) for page in held.pages), "word"))
        return " · ".join([format_size(held.size), *facts])


class Page(NamedTuple):
    """`number` counts from 1."""

    document: Attached
    number: int

    @property
    def text(self) -> str:
        return self.document.contents.pages[self.number - 1]

    @property
    def label(self) -> str:
        unit = "p." if self.document.contents.unit == "page" else "part"
        return f"{self.document.name}, {unit} {self.number}"

    def headed(self, text: str | None = None) -> str:
        """As a model is shown it, under the words by which it is to be cited."""
        return f"[{self.label}]\n{(self.text if text is None else text) or '(no text)'}"


class NamedTable(NamedTuple):
    name: str
    source: Attached
    table: TypedTable

    @property
    def mounted(self) -> Mounted:
        return Mounted(self.name, self.source.folder / TABLES_FILE, self.table.stored)


@dataclass(frozen=True)
class Shelf:
    """What storage lends a run: a way to open an attachment, and an empty folder to work in."""

    open: Callable[[Attachment], Attached]
    scratch: Callable[[], AbstractContextManager[Path]]


def pages_of(documents: Iterable[Attached]) -> Iterator[Page]:
    for each in documents:
        yield from (Page(each, at) for at in range(1, len(each.contents.pages) + 1))


def named_tables(attached: Iterable[Attached]) -> list[NamedTable]:
    """Each is named after its file, and its sheet if there are several."""
    tables: dict[str, NamedTable] = {}
    for each in attached:
        for table in each.contents.tables:
            words = re.findall(r"[^\W_]+", f"{PurePath(each.name).stem} {table.sheet}".lower())
            name, uses = "_".join(words) or "data", 1
            while (free := name + f"_{uses}" * (uses > 1)) in tables:
                uses += 1
            tables[free] = NamedTable(free, each, table)
    return list(tables.values())
