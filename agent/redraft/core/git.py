"""What git knows of a file. Nothing here changes a repository."""

import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from redraft.core.errors import RedraftError

_MOST_VERSIONS = 200


class Commit(NamedTuple):
    """`dirty` says that the files differed from it."""

    sha: str
    dirty: bool


def commit_of(files: Sequence[Path]) -> Commit | None:
    """That of the first of these files which is in a repository."""
    paths = [file.resolve() for file in files]
    for path in paths:
        if found := _git(path.parent, "rev-parse", "--show-toplevel", "HEAD"):
            root, sha = found.decode(errors="surrogateescape").splitlines()
            own = [str(each) for each in paths if each.is_relative_to(Path(root).resolve())]
            changes = _git(Path(root), "status", "--porcelain", "--ignored", "--", *own)
            return Commit(sha, bool(changes))
    return None


def content_at(file: Path, revision: str) -> bytes | None:
    """None if the revision has no such file."""
    path = file.resolve()
    if _git(path.parent, "rev-parse", "--git-dir") is None:
        raise RedraftError(f"{file} is not in a git repository, or git is not installed.")
    wanted = f"{revision}^{{commit}}"
    if not (sha := _git(path.parent, "rev-parse", "--verify", "--end-of-options", wanted)):
        raise RedraftError(
            f"git knows no revision '{revision[:100]}'. In CI, fetch the whole history, and name a "
            "branch as in origin/main."
        )
    return _blob(path, sha.decode().strip())


def earlier_contents(file: Path) -> Iterator[bytes]:
    """What the file has held on this branch, the latest first."""
    path = file.resolve()
    log = _git(path.parent, "log", f"-{_MOST_VERSIONS}", "--format=%H", "--", path.name) or b""
    return filter(None, (_blob(path, sha) for sha in log.decode().split()))


def _blob(path: Path, sha: str) -> bytes | None:
    return _git(path.parent, "cat-file", "blob", f"{sha}:./{path.name}")


def _git(folder: Path, *arguments: str) -> bytes | None:
    command = ["git", "--literal-pathspecs", "--no-optional-locks", *arguments]
    try:
        return subprocess.run(command, cwd=folder, capture_output=True, check=True).stdout
    except (OSError, ValueError, subprocess.CalledProcessError):
        return None
