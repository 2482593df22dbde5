"""A real Dask scheduler and workers, each a process on loopback."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from distributed import Client

from support.browser import free_port
from support.live import wait_until


class Cluster:
    """Workers get none of the driver's settings or keys, but those in `env`."""

    def __init__(self):
        self.address = f"tcp://127.0.0.1:{free_port()}"
        self.workers = []
        self._folder = tempfile.TemporaryDirectory()
        self.home = Path(self._folder.name) / "home"

    def __enter__(self):
        self.scheduler = self._start(
            "scheduler",
            "--host",
            self.address,
            "--no-dashboard",
            "--dashboard-address",
            "127.0.0.1:0",
        )
        self.client = Client(self.address, timeout=120, set_as_default=False)
        return self

    def __exit__(self, *_):
        self.client.close(timeout=5)
        for process in [*self.workers, self.scheduler]:
            process.kill()
            process.wait()
        self._folder.cleanup()

    def add_workers(self, number=1, threads=1, **env):
        flags = ["--host", "127.0.0.1", "--nthreads", str(threads), "--no-nanny", "--no-dashboard"]
        flags += ["--dashboard-address", "127.0.0.1:0", "--local-directory", self._folder.name]
        self.workers += [self._start("worker", self.address, *flags, **env) for _ in range(number)]
        self._wait()

    def kill(self, worker):
        worker.kill()
        worker.wait()
        self.workers.remove(worker)
        self._wait()

    def _wait(self):
        wait_until(lambda: len(self.client.nthreads()) == len(self.workers))

    def _start(self, *command, **env):
        kept = {k: v for k, v in os.environ.items() if not k.startswith(("OPENAI_", "REDRAFT_"))}
        return subprocess.Popen(
            [Path(sys.executable).with_name("dask"), *command],
            cwd=self._folder.name,
            env=kept | {"REDRAFT_HOME": str(self.home)} | env,
            stdout=subprocess.DEVNULL,
            stderr=None if os.environ.get("DASK_LOGS") else subprocess.DEVNULL,
        )
