"""A script in a process of its own, which is killed when it takes too much time or memory.

The script is given a folder. It makes `ready` there when its real work begins, and explains a
failure in error.txt, which is empty if memory ran out. A full disk is told by the exit status.
"""

import errno
import os
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Literal

_PYTHON_NEEDS = ("PATH", "PYTHONPATH", "PYTHONHOME", "LD_LIBRARY_PATH", "HOME", "SYSTEMROOT")
_SLOW_START_SECONDS = 60


class ChildFailed(Exception):
    """`detail` is the script's own message or, after a crash, its exit status."""

    def __init__(self, why: Literal["time", "memory", "crash", "error"], detail: str = "") -> None:
        self.why, self.detail = why, detail


def run_child(
    script: Path, folder: Path, seconds: float, memory_mb: int, stop: threading.Event | None = None
) -> None:
    import psutil

    environment = {name: os.environ[name] for name in _PYTHON_NEEDS if name in os.environ}
    child = psutil.Popen(
        [sys.executable, "-P", str(script), str(folder)],
        env=environment | {"OPENBLAS_NUM_THREADS": "1"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    deadline, ready = time.monotonic() + seconds + _SLOW_START_SECONDS, False
    try:
        while child.poll() is None:
            if not ready and (ready := (folder / "ready").exists()):
                deadline = time.monotonic() + seconds
            if time.monotonic() > deadline or (stop and stop.is_set()):
                raise ChildFailed("time")
            with suppress(psutil.Error):
                if child.memory_info().rss > memory_mb * 2**20:
                    raise ChildFailed("memory")
            time.sleep(0.01)
    finally:
        with suppress(psutil.Error):
            child.kill()
        child.wait()
    if child.returncode == errno.ENOSPC:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    if child.returncode:
        explanation = folder / "error.txt"
        if not explanation.exists():
            raise ChildFailed("crash", str(child.returncode))
        message = explanation.read_text(encoding="utf-8")
        raise ChildFailed("error" if message else "memory", message)
