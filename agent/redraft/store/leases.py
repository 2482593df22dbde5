"""Telling a run that is still going from one whose process died.

A process that makes runs holds a lock file, which the system frees however the process ends.
"""

import os
import threading
from pathlib import Path

from filelock import FileLock, Timeout

from redraft.core.project import Project
from redraft.core.records import fingerprint, new_id
from redraft.store.errors import storage_failure

_held: dict[tuple[int, Path], tuple[str, FileLock]] = {}
_taking = threading.Lock()


def own_lease(project: Project) -> str:
    folder = project.folder
    key = (os.getpid(), folder)
    with _taking:
        # Its file is gone if the project was deleted and made again.
        if key not in _held or not Path(_held[key][1].lock_file).exists():
            name = new_id()
            lock = FileLock(folder / "leases" / f"{name}.lease", thread_local=False)
            try:
                with _guard(folder):
                    lock.acquire()
            except OSError as error:
                raise storage_failure(folder, error) from error
            _held[key] = name, lock
        return _held[key][0]


def lapsed_leases(folder: Path) -> list[str]:
    own = _held.get((os.getpid(), folder), ("",))[0]
    files = [file for file in (folder / "leases").glob("*.lease") if file.stem != own]
    if not files:
        return []
    with _guard(folder):
        return [file.stem for file in files if not is_locked(file)]


def forget_leases(folder: Path, names: list[str]) -> None:
    for name in names:
        (folder / "leases" / f"{name}.lease").unlink(missing_ok=True)


def claim_file(project: Project, key: str) -> Path:
    """What the process that does a job, such as `eval-<id>`, keeps locked."""
    return project.folder / "jobs" / f"{fingerprint(key)}.lock"


def is_claimed(project: Project, key: str) -> bool:
    return claim_file(project, key).exists() and is_locked(claim_file(project, key))


def is_locked(file: Path) -> bool:
    try:
        with FileLock(file, blocking=False, preserve_lock_file=True):
            return False
    except Timeout:
        return True


def _guard(folder: Path) -> FileLock:
    """Keeps a lease that is made but not yet locked from being taken for a lapsed one."""
    return FileLock(folder / "leases" / "guard.lock", poll_interval=0.005)
