"""Examples in training sets that hold a doomed run's exchange. A set doesn't name its runs."""

import hashlib
import json
import shutil
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from redraft.core.files import replacing
from redraft.core.project import Project
from redraft.projects.queries.findings import exchanges, set_definitions
from redraft.store.database import Database

_PARTS = ("train", "validation")


@dataclass(frozen=True)
class ThinnedSet:
    """`lines` has the numbers of the lines that go, by part."""

    folder: Path
    definition: dict[str, Any]
    lines: dict[str, set[int]]

    @property
    def set_id(self) -> str:
        return self.folder.name

    @property
    def name(self) -> str:
        return self.definition["name"]

    @property
    def removed(self) -> int:
        return sum(map(len, self.lines.values()))

    @property
    def is_emptied(self) -> bool:
        return len(self.lines["train"]) >= self.definition["train"]

    def counts(self) -> dict[str, int] | None:
        """The fields of its definition that change, if it stays. Tokens were an estimate anyway."""
        if self.is_emptied:
            return None
        left = {part: self.definition[part] - len(self.lines[part]) for part in _PARTS}
        tokens = self.definition["tokens"] * left["train"] / max(self.definition["train"], 1)
        return left | {"tokens": round(tokens)}

    def rewrite(self) -> None:
        if self.is_emptied:
            shutil.rmtree(self.folder)
            return
        for part in (part for part in _PARTS if self.lines[part]):
            with replacing(self.folder / f"{part}.jsonl", private=True) as file:
                lines = _lines(self.folder, part)
                file.writelines(line for at, line in lines if at not in self.lines[part])


def thinned_sets(project: Project, db: Database) -> list[ThinnedSet]:
    """Folders are searched rather than rows, as a crash can leave a set's files without one."""
    folders = sorted((project.folder / "tuning" / "sets").glob("*/"))
    if not folders:
        return []
    prompts: dict[str, set[str]] = defaultdict(set)
    for answer, prompt in exchanges(db):
        prompts[answer].add(prompt)
    known = set_definitions(db)
    found = []
    for folder in folders:
        lines = {
            part: {at for at, line in _lines(folder, part) if _is_copy(line, prompts)}
            for part in _PARTS
        }
        if any(lines.values()):
            definition = known.get(folder.name, {"name": folder.name, "train": 0})
            found.append(ThinnedSet(folder, definition, lines))
    return found


def _lines(folder: Path, part: str) -> Iterator[tuple[int, bytes]]:
    if (path := folder / f"{part}.jsonl").exists():
        with path.open("rb") as file:
            yield from enumerate(file)


def _is_copy(line: bytes, prompts: dict[str, set[str]]) -> bool:
    """An answer such as "Yes" is a copy only beside its own question."""
    try:
        texts = list(_texts(json.loads(line)))
    except ValueError:
        return False
    digests = (
        hashlib.md5(text.encode(errors="replace"), usedforsecurity=False).hexdigest()
        for text in texts
    )
    asked = [prompt for digest in digests for prompt in prompts.get(digest, ())]
    return any(prompt in text for prompt in asked for text in texts)


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        for name, each in value.items():
            yield from () if name == "role" else _texts(each)
    elif isinstance(value, list):
        for each in value:
            yield from _texts(each)
