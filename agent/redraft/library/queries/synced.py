"""What each folder and the app last agreed on."""

from collections.abc import Mapping
from pathlib import Path

from redraft.core.project import Project
from redraft.store.connection import read, transaction


def last_synced(project: Project, folder: Path) -> dict[str, str]:
    """The hash of each item's text."""
    with read(project) as db:
        query = "SELECT item, text_hash FROM store.synced WHERE folder = ?"
        return db.mapping(query, [str(folder.resolve())])


def note_synced(project: Project, folder: Path, hashes: Mapping[str, str]) -> None:
    where = {"folder": str(folder.resolve())}
    with transaction(project) as db:
        db.insert("synced", [where | {"item": k, "text_hash": v} for k, v in hashes.items()])
