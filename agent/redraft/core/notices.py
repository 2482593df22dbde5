"""Telling people what was done about damage: on the command line at once, and in the app."""

import logging
from contextlib import suppress
from pathlib import Path

from redraft.core.records import fingerprint

_FOLDER = "notices"


def give_notice(folder: Path, text: str) -> None:
    """The app shows it until it is dismissed. It must hold no text of a run."""
    logging.getLogger("redraft").warning(text)
    with suppress(OSError):
        (folder / _FOLDER).mkdir(exist_ok=True)
        (folder / _FOLDER / f"{fingerprint(text)}.txt").write_text(text, encoding="utf-8")


def notices(folder: Path) -> dict[str, str]:
    """Each notice by its id."""
    found = {}
    for file in sorted((folder / _FOLDER).glob("*.txt")):
        with suppress(OSError):
            found[file.stem] = file.read_text(encoding="utf-8", errors="replace")
    return {name: text for name, text in found.items() if text}


def dismiss_notice(folder: Path, name: str) -> None:
    (folder / _FOLDER / f"{name}.txt").unlink(missing_ok=True)
