"""A project: one history, with its own variants, suites and judges."""

import os
import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from redraft.core.errors import RedraftError
from redraft.core.settings import home

DEFAULT = "default"
FOLDER = "projects"
VARIABLE = "REDRAFT_PROJECT"
# The name is a folder's, on any system that a backup may be restored to.
_NAME = re.compile(r"(?!(con|prn|aux|nul|com\d|lpt\d)(\.|$))\w([\w .-]{0,62}\w)?", re.IGNORECASE)


class UnknownProject(RedraftError):
    pass


@dataclass(frozen=True)
class Project:
    """It is passed to all that reads or writes history. Endpoints, keys and models are shared.

    Only a page, a command, the API or a public function looks one up.
    """

    folder: Path
    name: str = DEFAULT

    @classmethod
    def default(cls) -> Self:
        """The one in the data folder itself."""
        return cls(home())

    @classmethod
    def chosen(cls, *, make: bool = False) -> Self:
        """The one that `--project` or its variable names, or else the default."""
        return cls.named(os.environ.get(VARIABLE, "").strip() or DEFAULT, make=make)

    @classmethod
    def named(cls, name: str, *, make: bool = False) -> Self:
        """Letter case doesn't count, as it doesn't on some disks."""
        if _same(name, DEFAULT):
            return cls.default()
        known = cls.every()
        if found := next((each for each in known if _same(each.name, name)), None):
            return found
        if not make:
            names = ", ".join(each.name for each in known)
            raise UnknownProject(f"There is no project called '{name[:100]}'. There is: {names}.")
        name = unicodedata.normalize("NFC", name.strip())
        if not can_name_a_project(name):
            raise RedraftError(
                f"A project can't be called '{name[:100]}'. Use up to 64 letters, digits, spaces "
                "and hyphens, with a letter or digit at each end."
            )
        folder = home() / FOLDER / name
        try:
            for each in (folder.parent, folder):
                each.mkdir(mode=0o700, exist_ok=True)
        except OSError as error:
            raise RedraftError(f"{folder} can't be made ({error.strerror}).") from error
        return cls(folder, name)

    @classmethod
    def every(cls) -> list[Self]:
        """The default, and then the rest by name."""
        return cls.inside(home())

    @classmethod
    def inside(cls, data_folder: Path) -> list[Self]:
        folders = sorted(data_folder.glob(f"{FOLDER}/*/"), key=lambda each: each.name.casefold())
        named = [cls(each, each.name) for each in folders if can_name_a_project(each.name)]
        return [cls(data_folder), *named]


def can_name_a_project(name: str) -> bool:
    return bool(_NAME.fullmatch(unicodedata.normalize("NFC", name))) and not _same(name, DEFAULT)


def _same(one: str, other: str) -> bool:
    return (
        len({unicodedata.normalize("NFC", each.strip()).casefold() for each in (one, other)}) == 1
    )
