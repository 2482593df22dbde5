"""Attachments on disk: a folder for each, named by its id.

One that has only been looked at waits in the scratch folder. It is kept once a run or case has it.
"""

import os
import shutil
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.core.records import Attachment
from redraft.store import spool
from redraft.store.errors import storage_failure
from redraft.store.snapshot import SCRATCH, scratch_folder
from redraft.tools.attached.contents import Attached, Contents, Shelf

FOLDER = "files"
_CONTENTS = "contents.json"


class MissingAttachment(RedraftError):
    def __init__(self, attachment: Attachment, how: str = "is not in this project") -> None:
        super().__init__(f"The attached file {attachment.name} {how}. Attach it again.")


def shelf_of(project: Project) -> Shelf:
    return Shelf(partial(open_attachment, project), partial(scratch_folder, project))


def open_attachment(project: Project, attachment: Attachment) -> Attached:
    for folder in _places(project, attachment.id):
        try:
            file = folder / _CONTENTS
            return Attached(attachment, _contents(file, file.stat().st_mtime_ns), folder)
        except FileNotFoundError:
            continue
        except (OSError, ValidationError):
            raise MissingAttachment(attachment, "is damaged on disk") from None
    raise MissingAttachment(attachment)


def stage(project: Project, attachment: Attachment, read: Callable[[Path], Contents]) -> Attached:
    """Unless it is here already, `read` is given an empty folder for any files of its own."""
    with suppress(MissingAttachment):
        return open_attachment(project, attachment)
    kept, waiting = _places(project, attachment.id)
    try:
        with scratch_folder(project) as work:
            (made := work / "made").mkdir(mode=0o700)
            (made / _CONTENTS).write_bytes(TypeAdapter(Contents).dump_json(read(made)))
            for file in made.iterdir():
                with file.open("rb+") as written:
                    os.fsync(written.fileno())
            with suppress(MissingAttachment):  # Someone else was reading it too.
                return open_attachment(project, attachment)
            place = kept if kept.exists() else waiting
            shutil.rmtree(place, ignore_errors=True)
            _move(made, place)
    except OSError as error:
        raise storage_failure(project.folder, error) from error
    return open_attachment(project, attachment)


def keep(project: Project, attachments: Iterable[Attachment]) -> None:
    """Call this before storing a run or a case that has them."""
    for each in attachments:
        kept, waiting = _places(project, each.id)
        if kept.exists():
            continue
        try:
            kept.parent.mkdir(mode=0o700, exist_ok=True)
            _move(waiting, kept)
        except FileNotFoundError:
            raise MissingAttachment(each) from None
        except OSError as error:
            raise storage_failure(project.folder, error) from error


def kept_ids(project: Project) -> set[str]:
    return {each.name for each in (project.folder / FOLDER).glob("*")}


def remove(project: Project, ids: Iterable[str]) -> None:
    for each in kept_ids(project).intersection(ids):
        shutil.rmtree(project.folder / FOLDER / each)


def _places(project: Project, attachment_id: str) -> tuple[Path, Path]:
    return project.folder / FOLDER / attachment_id, project.folder / SCRATCH / attachment_id


def _move(folder: Path, place: Path) -> None:
    try:
        folder.rename(place)
    except OSError:
        if not place.exists():
            raise
    spool.sync_folder(place.parent)


@lru_cache(maxsize=32)
def _contents(file: Path, _changed: int) -> Contents:
    return TypeAdapter(Contents).validate_json(file.read_bytes())
