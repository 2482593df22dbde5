"""Starts the embedded model's server on first use, and keeps it for the life of this process.

Each process has a server of its own, so none depends on another staying alive.
"""

import asyncio
import atexit
import json
import os
import secrets
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from redraft.core.settings import Endpoint
from redraft.models.embedded.catalogue import EmbeddedModel, embedded_model, thread_count
from redraft.models.embedded.hub import OnStatus
from redraft.models.endpoints import EMBEDDED
from redraft.models.errors import ModelError

_MOST_LOADED = 2
# OpenMP threads spin while they wait, which on busy cores slows the model twentyfold.
_WAIT_ASLEEP = {"OMP_WAIT_POLICY": "PASSIVE"}


class EmbeddedServer:
    def __init__(self, model: EmbeddedModel, threads: int) -> None:
        self.model = model
        self.key = secrets.token_urlsafe(24)
        self.users = 0
        self.status: tuple[str, float | None] | None = None
        self.endpoint: Endpoint | None = None
        self.failure: str | None = None
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 (closed when the process ends)
        # -P: a user's own json.py in the current folder must not be imported.
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "redraft.models.embedded.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env=_WAIT_ASLEEP | dict(os.environ),
            text=True,
        )
        assert self.process.stdin
        # Not an argument, which other users of the machine could see.
        order = {"model": model.name, "key": self.key, "threads": threads}
        print(json.dumps(order), file=self.process.stdin, flush=True)
        threading.Thread(target=self._follow, name="embedded-model", daemon=True).start()

    @property
    def running(self) -> bool:
        return self.failure is None and self.process.poll() is None

    async def ready(self, on_status: OnStatus) -> Endpoint:
        """Waits for the server. If the wait is cancelled, a download carries on."""
        told = None
        while self.endpoint is None:
            if self.failure:
                raise ModelError(self.failure, "embedded")
            if (status := self.status) and status != told:
                told = status
                on_status(*status)
            await asyncio.sleep(0.1)
        if told:
            on_status(f"{self.model.name} is ready", None)
        return self.endpoint

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()

    def _follow(self) -> None:
        assert self.process.stdin and self.process.stdout
        for line in self.process.stdout:
            with suppress(ValueError):
                report = json.loads(line)
                if "url" in report:
                    self.endpoint = Endpoint(name=EMBEDDED, url=f"{report['url']}/v1", api="chat")
                elif "status" in report:
                    self.status = report["status"], report["fraction"]
                else:
                    self.failure = report["error"]
        self._log.seek(0)
        last_lines = self._log.read().decode(errors="replace").strip().splitlines()[-1:]
        self.failure = self.failure or (
            f"The embedded model {self.model.name} could not be started "
            f"({''.join(last_lines) or f'exit status {self.process.wait()}'}). The machine may be "
            f"short of memory, or {self.model.path} may be damaged: if so, delete it."
        )
        for stream in (self._log, self.process.stdin, self.process.stdout):
            stream.close()


_servers: dict[tuple[str, str, int], EmbeddedServer] = {}
_lock = threading.Lock()


@contextmanager
def embedded_server(name: str) -> Iterator[EmbeddedServer]:
    """The model's server, started or restarted if need be, and kept loaded while in use."""
    model, threads = embedded_model(name), thread_count()
    slot = (str(model.path), model.identity, threads)
    with _lock:
        server = _servers.pop(slot, None)
        if server is None or not server.running:
            server = EmbeddedServer(model, threads)
        server.users += 1
        _servers[slot] = server
        for unused in [each for each in list(_servers)[:-_MOST_LOADED] if not _servers[each].users]:
            _servers.pop(unused).stop()
    try:
        yield server
    finally:
        with _lock:
            server.users -= 1


@atexit.register
def stop_servers() -> None:
    with _lock:
        while _servers:
            _servers.popitem()[1].stop()
