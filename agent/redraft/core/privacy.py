"""What a project keeps of its customers' text, and for how long."""

import json
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field, field_validator

from redraft.core.errors import RedraftError, checked
from redraft.core.settings import read_values, write_values

FILE_NAME = "privacy.json"
"""Beside the history and not in it, as rows are masked before the database is opened."""


class Privacy(BaseModel):
    """`phone_regions` are the countries whose numbers are known without a + and a country code."""

    model_config = ConfigDict(extra="allow", frozen=True)

    keep_days: int | None = Field(default=None, ge=1, le=36_500)
    mask: bool = False
    phone_regions: tuple[str, ...] = Field(default=("US", "GB"), max_length=10)

    @field_validator("phone_regions")
    @classmethod
    def _known_regions(cls, regions: tuple[str, ...]) -> tuple[str, ...]:
        from phonenumbers import SUPPORTED_REGIONS

        codes = tuple(dict.fromkeys(each.strip().upper() for each in regions))
        if unknown := {*codes} - SUPPORTED_REGIONS:
            raise RedraftError(f"'{min(unknown)[:20]}' is not a country's code, such as GB or DE.")
        return codes


_NONE = Privacy()


def load_privacy(folder: Path) -> Privacy:
    """A damaged file raises, so that nothing is stored unmasked by mistake."""
    values = read_values(folder / FILE_NAME, json.loads)
    return checked(Privacy, values, str(folder / FILE_NAME)) if values else _NONE


def change_privacy(folder: Path, **changes: object) -> Privacy:
    changed = checked(Privacy, load_privacy(folder).model_dump() | changes, "That")
    write_values(folder / FILE_NAME, changed.model_dump(mode="json"))
    return changed
