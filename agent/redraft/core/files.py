"""Writing a file so that it is there whole, or as it was before."""

import errno
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from redraft.core.errors import RedraftError

_STANDARD_STREAMS = (1, 2)


class WriteError(RedraftError):
    def __init__(self, path: Path, cause: OSError) -> None:
        full = cause.errno in (errno.ENOSPC, errno.EDQUOT)
        reason = "the disk is full" if full else cause.strerror or cause
        super().__init__(f"Can't write {path}: {reason}.")


@contextmanager
def replacing(path: Path, *, private: bool = False) -> Iterator[BinaryIO]:
    """A file to write, which takes the place of `path` only if the block ends well.

    A link is followed, and a file that is there keeps its permissions. A pipe or a device, such as
    /dev/stdout, can't be replaced and is written to as it is. `private` is for the owner's eyes.
    """
    try:
        with _stream(path) or _draft(path, private) as file:
            yield file
    except OSError as error:
        raise WriteError(path, error) from error


def require_writable(path: Path) -> None:
    """Fail before long work as `replacing` would after it. The file is left as it is."""
    try:
        if path.is_dir():
            raise IsADirectoryError(errno.EISDIR, "it is a folder")
        if _standard_stream(path) is None and (path.is_file() or not path.exists()):
            draft = _draft_name(_target(path))
            draft.touch(exist_ok=False)
            draft.unlink()
    except OSError as error:
        raise WriteError(path, error) from error


def _standard_stream(path: Path) -> int | None:
    for number in _STANDARD_STREAMS:
        with suppress(OSError):
            if os.path.samestat(path.stat(), os.fstat(number)):
                return number
    return None


def _stream(path: Path) -> BinaryIO | None:
    if (number := _standard_stream(path)) is not None:
        # Opened anew, a file that the shell redirects to would lose what was printed before.
        return os.fdopen(os.dup(number), "wb")
    return path.open("wb") if path.exists() and not path.is_file() else None


def _target(path: Path) -> Path:
    target = Path(os.path.realpath(path))
    if target.exists() and not os.access(target, os.W_OK):
        raise PermissionError(errno.EACCES, "it is read-only")
    return target


def _draft_name(target: Path) -> Path:
    return target.with_name(f".redraft-{secrets.token_hex(8)}.part")


@contextmanager
def _draft(path: Path, private: bool) -> Iterator[BinaryIO]:
    target = _target(path)
    draft = _draft_name(target)
    try:
        draft.touch(0o600 if private else 0o666, exist_ok=False)
        if target.exists() and not private:
            shutil.copymode(target, draft)
        with draft.open("r+b") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        with suppress(OSError):
            draft.unlink()
