"""Pushing a folder to the app and pulling it back, without overwriting what the other side did."""

import difflib
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from redraft import store
from redraft.core import git
from redraft.core.errors import RedraftError
from redraft.core.files import WriteError, replacing
from redraft.core.project import Project
from redraft.core.records import fingerprint
from redraft.library.folder.config import BLANK_CONFIG, CONFIG, Folder
from redraft.library.folder.kinds import KINDS, Item, Kind
from redraft.library.queries.synced import last_synced, note_synced

Direction = Literal["push", "pull"]
Changed = Literal["neither", "file", "app", "both"]
Action = Literal["same", "new", "changed", "left", "refused"]


@dataclass(frozen=True)
class Step:
    """`changed` is the side that has moved since the two last agreed."""

    kind: Kind
    name: str
    file: Path
    in_file: Item | None
    in_app: Item | None
    changed: Changed
    direction: Direction
    force: bool

    @property
    def key(self) -> str:
        return f"{self.kind.noun} {self.name}"

    @property
    def source(self) -> Item | None:
        return self.in_file if self.direction == "push" else self.in_app

    @property
    def target(self) -> Item | None:
        return self.in_app if self.direction == "push" else self.in_file

    @property
    def action(self) -> Action:
        if self.changed == "neither":
            return "same"
        if self.source is None or self.target is None:
            return "new" if self.source else "left"
        if self.force or self.changed == ("file" if self.direction == "push" else "app"):
            return "changed"
        return "refused" if self.changed == "both" else "left"

    @property
    def diff(self) -> str:
        """What would happen to the side that is written."""
        sides = [f"{self.key} in the app", str(self.file)][:: 1 if self.direction == "push" else -1]
        before, after = (
            each.text.splitlines() if each else [] for each in (self.target, self.source)
        )
        return "\n".join(difflib.unified_diff(before, after, sides[0], sides[1], lineterm=""))


def sync(
    project: Project,
    folder: Folder,
    direction: Direction,
    names: Sequence[str] = (),
    *,
    everything: bool = False,
    force: bool = False,
    dry_run: bool = False,
) -> list[Step]:
    """If any step is refused, none is taken. Nothing is ever deleted."""
    # One transaction, so that no edit in the app can come between the look and the save.
    with store.transaction(project):
        steps = list(_plan(project, folder, direction, names, everything, force))
        if unknown := {*names} - {each.name for each in steps if each.source}:
            place = "This folder" if direction == "push" else "The app"
            raise RedraftError(f"{place} has no variant, judge or suite called '{min(unknown)}'.")
        if dry_run or any(each.action == "refused" for each in steps):
            return steps
        taken = [each for each in steps if each.action in ("new", "changed")]
        if direction == "pull":
            _write(folder, taken)
        for item in (each.source for each in taken if direction == "push"):
            assert item
            item.save(project)
        agreed = (each for each in steps if each.action != "left")
        hashes = {each.key: fingerprint(each.source.text) for each in agreed if each.source}
        note_synced(project, folder.root, hashes)
    return steps


def _plan(
    project: Project,
    folder: Folder,
    direction: Direction,
    names: Sequence[str],
    everything: bool,
    force: bool,
) -> Iterator[Step]:
    agreed = last_synced(project, folder.root)
    for kind in KINDS:
        files = folder.items(kind)
        taken = {file.stem.casefold() for file in folder.files(kind)}
        # Only on request, as a suite that was saved from live runs holds customers' words.
        others = kind.names(project) if everything else [*names] * (direction == "pull")
        for name in dict.fromkeys([*files, *others]):
            if names and name not in names:
                continue
            file, in_file = files.get(name, (None, None))
            in_app = kind.load(project, name)
            if in_file or (in_app and (name in names or not in_app.is_starter)):
                file = file or folder.root / kind.folder / f"{_free_stem(name, taken)}.yaml"
                changed = _changed(kind, file, in_file, in_app, agreed.get(f"{kind.noun} {name}"))
                yield Step(kind, name, file, in_file, in_app, changed, direction, force)


def _changed(
    kind: Kind, file: Path, in_file: Item | None, in_app: Item | None, agreed: str | None
) -> Changed:
    if in_file is None or in_app is None:
        return "file" if in_file else "app"
    if in_file.text == in_app.text:
        return "neither"
    if agreed == fingerprint(in_file.text):
        return "app"
    if agreed == fingerprint(in_app.text) or in_app.is_starter:
        return "file"
    # Someone else pushed it, and this branch has built on theirs.
    for content in git.earlier_contents(file):
        with suppress(RedraftError):
            text = kind.read(content, str(file)).text
            if text == in_app.text:
                return "file"
            if fingerprint(text) == agreed:
                break  # Anything older is in the app because someone has gone back to it.
    return "both"


def _free_stem(name: str, taken: set[str]) -> str:
    stem = plain = re.sub(r"[^\w-]+", "-", name).strip("-")[:60] or "unnamed"
    while stem.casefold() in taken:
        stem = f"{plain}-{fingerprint([name, stem])[:4]}"
    taken.add(stem.casefold())
    return stem


def _write(folder: Folder, steps: list[Step]) -> None:
    texts = {} if (folder.root / CONFIG).exists() else {folder.root / CONFIG: BLANK_CONFIG}
    for step in steps:
        assert step.in_app
        texts[step.file] = text = step.in_app.text
        if step.kind.read(text.encode(), str(step.file)).text != text:
            raise RedraftError(
                f"The {step.key} would not read back the same from YAML. Export it as a sheet. "
                "Nothing was written."
            )
    for path, text in texts.items():
        try:
            path.parent.mkdir(exist_ok=True)
        except OSError as error:
            raise WriteError(path, error) from None
        with replacing(path) as file:
            file.write(text.encode())
