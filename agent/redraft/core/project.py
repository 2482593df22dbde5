"""A project: one history, with its own variants, suites and judges."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from redraft.core.settings import home


@dataclass(frozen=True)
class Project:
    """It is passed to all that reads or writes history. Endpoints, keys and models are shared."""

    folder: Path

    @classmethod
    def default(cls) -> Self:
        """The one in the data folder. Only a page, a command or a public function asks for it."""
        return cls(home())
