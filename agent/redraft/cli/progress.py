"""The one way that a command shows long work, on standard error."""

import asyncio
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Self

import typer

from redraft.cli.common import printable, say
from redraft.core.wording import shorten
from redraft.jobs.background import Job, run_sync
from redraft.jobs.progress import Progress

_LOOK_EVERY_SECONDS = 0.5
_LOG_EVERY_SECONDS = 10


def run_job(job: Job) -> list[str]:
    """In the foreground. Returns why it ended early, if it did, and its commonest failures."""
    with suppress(KeyboardInterrupt, asyncio.CancelledError), ProgressLine(lambda: job.progress):
        run_sync(job.run_here())
    ending = [] if job.state.status == "finished" else [job.state.detail or "It was cancelled."]
    return [*ending, *job.progress.failures]


class ProgressLine:
    """Follows what `read` gives, for as long as its `with` block lasts.

    Each step, and each note on work that isn't measured, gets a line of its own. Measures are
    redrawn in place on a terminal, and written now and then to a log.
    """

    def __init__(self, read: Callable[[], Progress]) -> None:
        self._read = read
        self._on_terminal = sys.stderr.isatty()
        self._step = self._note = self._measure = ""
        self._logged_at = time.monotonic()
        self._turn = threading.Lock()
        self._over = threading.Event()
        self._looking = threading.Thread(target=self._keep_looking, name="progress", daemon=True)

    def __enter__(self) -> Self:
        self._looking.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._over.set()
        self._looking.join()
        with suppress(OSError):
            self._redraw("")

    def show(self) -> None:
        """Call this at a change that must not be missed."""
        # A terminal can be gone a moment before the signal that says so.
        with self._turn, suppress(OSError):
            self._show(replace(self._read()))

    def _keep_looking(self) -> None:
        while not self._over.wait(_LOOK_EVERY_SECONDS):
            self.show()

    def _show(self, progress: Progress) -> None:
        if progress.step not in ("", self._step):
            self._say(f"{progress.step}...")
        if not progress.is_measured and progress.note not in ("", self._note):
            self._say(progress.note)
        self._step, self._note = progress.step, progress.note
        measure = replace(progress, step="").sentence if progress.is_measured else ""
        if self._on_terminal:
            self._redraw(measure)
        elif measure not in ("", self._measure) and self._is_time_to_log():
            self._measure, self._logged_at = measure, time.monotonic()
            say(measure)

    def _is_time_to_log(self) -> bool:
        return time.monotonic() - self._logged_at >= _LOG_EVERY_SECONDS

    def _say(self, line: str) -> None:
        self._redraw("")
        say(line)

    def _redraw(self, line: str) -> None:
        if self._on_terminal:
            typer.echo(f"\r\x1b[K{printable(shorten(line, 78))}", err=True, nl=False)
