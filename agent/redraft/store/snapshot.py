"""A private copy of the database, which can be read at leisure while others go on writing."""

import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from redraft.core.project import Project
from redraft.store.connection import exclusive
from redraft.store.errors import storage_failure
from redraft.store.file import FILE_NAME

SCRATCH = "scratch"
_ABANDONED_AFTER_SECONDS = 24 * 3600
_COPY = "import shutil, sys\nfor file in sys.argv[2:]: shutil.copy(file, sys.argv[1])"


@contextmanager
def scratch_folder(project: Project) -> Iterator[Path]:
    """A temporary folder beside the history, so that it is as private as the history is."""
    parent = project.folder / SCRATCH
    try:
        parent.mkdir(exist_ok=True)
        for old in parent.iterdir():
            with suppress(FileNotFoundError):
                if time.time() - old.stat().st_mtime > _ABANDONED_AFTER_SECONDS:
                    shutil.rmtree(old, ignore_errors=True)
        folder = tempfile.TemporaryDirectory(dir=parent, ignore_cleanup_errors=True)
    except OSError as error:
        raise storage_failure(project.folder, error) from error
    with folder as name:
        yield Path(name)


@contextmanager
def snapshot(project: Project) -> Iterator[Path]:
    """The path of a copy that holds all that was appended so far."""
    with scratch_folder(project) as folder:
        with exclusive(project):
            files = [
                file
                for end in ("", ".wal")
                if (file := project.folder / f"{FILE_NAME}{end}").exists()
            ]
            # In another process: closing the file in this one would drop DuckDB's lock on it.
            command = [sys.executable, "-I", "-S", "-c", _COPY, str(folder), *map(str, files)]
            copied = subprocess.run(command, capture_output=True, text=True, check=False)
        if copied.returncode:
            raise storage_failure(
                project.folder, OSError(copied.stderr.strip().rpartition("\n")[2])
            )
        yield folder / FILE_NAME
