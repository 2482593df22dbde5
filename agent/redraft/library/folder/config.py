"""The folder: its config file, and the files beside that."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from pydantic import ConfigDict, Field, field_validator

from redraft.core.errors import Given, RedraftError, checked
from redraft.library.folder.kinds import JUDGES, SUITES, VARIANTS, Item, Kind
from redraft.tables.yaml_files import file_content, names_yaml, read_fields

CONFIG = "redraft.yaml"
BLANK_CONFIG = """\
# What `redraft eval` does here. With nothing set, it runs every variant on the one suite.
# cases: support
# checks: ["max_words:150"]
# min_pass_rate: 0.9
"""


class Config(Given):
    """Each key is a flag of `redraft eval`. A list that is left out means all the folder has."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False)

    cases: str | None = None
    variants: list[str] | None = None
    judges: list[str] | None = None
    checks: list[str] = Field(default_factory=list)
    judge_model: str | None = None
    repeats: int | None = None
    concurrency: int | None = None
    requests_per_minute: float | None = None
    max_spend: float | None = None
    min_pass_rate: float | None = Field(default=None, ge=0, le=1)
    baseline_ref: str | None = None

    @field_validator("variants", "judges", "checks", mode="before")
    @classmethod
    def _one_is_a_list(cls, given: object) -> object:
        """YAML reads the line `- max_words: 150` as a mapping."""
        return [
            ":".join(map(str, *each.items())) if isinstance(each, dict) and len(each) == 1 else each
            for each in (given if isinstance(given, list) else [given])
        ]


@dataclass(frozen=True)
class Folder:
    root: Path
    config: Config

    @classmethod
    def find(cls) -> Self | None:
        """The working folder, or the nearest above it in the same repository, that has a config."""
        here = Path.cwd()
        above = [here, *here.parents]
        top = next((at for at, each in enumerate(above) if (each / ".git").exists()), 0)
        for steps in range(top + 1):
            if (file := Path(*[".."] * steps, CONFIG)).is_file():
                fields = read_fields(file_content(file, "config"), str(file), "cases: support", {})
                given = {name: value for name, value in fields.items() if value is not None}
                return cls(file.parent, checked(Config, given, str(file)))
        return None

    def files(self, kind: Kind) -> list[Path]:
        found = (self.root / kind.folder).glob("[!.]*")
        return sorted(file for file in found if names_yaml(file.name))

    def items(self, kind: Kind) -> dict[str, tuple[Path, Item]]:
        found: dict[str, tuple[Path, Item]] = {}
        for file in self.files(kind):
            item = kind.read(file_content(file, kind.noun), str(file))
            if item.name in found:
                raise RedraftError(f"{found[item.name][0]} and {file} are both '{item.name}'.")
            found[item.name] = file, item
        return found

    def cases(self) -> str:
        if self.config.cases:
            return self.references(SUITES, [self.config.cases])[0]
        if len(found := self.files(SUITES)) != 1:
            raise RedraftError(
                f"There are {len(found)} YAML files in {self.root / SUITES.folder}. Name the cases "
                f"to run in {CONFIG}, as in `cases: support`, or `cases: cases.csv`."
            )
        return str(found[0])

    def variants(self, named: list[str] | None) -> list[str]:
        return self.references(VARIANTS, named or self.config.variants)

    def judges(self, named: list[str] | None) -> list[str]:
        return self.references(JUDGES, named or self.config.judges)

    def references(self, kind: Kind, named: list[str] | None) -> list[str]:
        """A name means the folder's own file before it means anything saved in the app."""
        own = {name: str(file) for name, (file, _) in self.items(kind).items()}
        if named is None:
            return list(own.values())
        beside = {each: str(self.root / each) for each in named if (self.root / each).is_file()}
        return [own.get(each) or beside.get(each, each) for each in named]
