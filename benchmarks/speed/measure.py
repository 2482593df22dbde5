"""Timing a whole process against the stand-in model."""

import http.client
import json
import os
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import psutil

HERE = Path(__file__).parent
_MAXRSS_BYTES = 1 if sys.platform == "darwin" else 1024


class Usage(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float
    calls_at_once: float = 0


def median(usages: Sequence[Usage]) -> Usage:
    return Usage(*map(statistics.median, zip(*usages, strict=True)))


class Model(NamedTuple):
    port: int

    @property
    def environment(self) -> dict[str, str]:
        origin = f"http://127.0.0.1:{self.port}"
        # promptfoo reports that its telemetry is off. As the proxy, the server refuses all such.
        proxies = {"http_proxy": origin, "https_proxy": origin, "no_proxy": "127.0.0.1"}
        keys = {"OPENAI_BASE_URL": f"{origin}/v1", "OPENAI_API_KEY": "sk-benchmark-0123456789"}
        return keys | proxies | {name.upper(): value for name, value in proxies.items()}

    def take_calls(self) -> tuple[dict[str, int], int]:
        """The calls to each model since this was last asked, and the most that were in flight."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=30)
        connection.request("GET", "/calls")
        calls, peak = json.load(connection.getresponse())
        return calls, peak


@contextmanager
def stand_in_model() -> Iterator[Model]:
    with subprocess.Popen([sys.executable, HERE / "server.py"], stdout=subprocess.PIPE) as server:
        assert server.stdout
        try:
            yield Model(int(server.stdout.readline()))
        finally:
            server.terminate()


def measure(command: Sequence[str], folder: Path, settings: dict[str, str]) -> tuple[Usage, str]:
    """A command's use, children included, and its output. It has `folder` for its home."""
    environment = {"PATH": os.environ["PATH"], "HOME": str(folder), "LANG": "C.UTF-8"} | settings
    out, err = folder / "stdout.txt", folder / "stderr.txt"
    ended, sizes = threading.Event(), [0]
    with out.open("w") as stdout, err.open("w") as stderr:
        started = time.perf_counter()
        process = subprocess.Popen(
            command,
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=stderr,
        )
        threading.Thread(target=_sample, args=[process.pid, sizes, ended], daemon=True).start()
        _, status, used = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
    ended.set()
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"{command[0]} failed:\n{out.read_text()[-2000:]}\n{err.read_text()[-2000:]}")
    # The system knows the exact peak of the largest process; only samples can add several up.
    peak = max(used.ru_maxrss * _MAXRSS_BYTES, *sizes)
    return Usage(seconds, used.ru_utime + used.ru_stime, peak / 1e6), out.read_text()


def _sample(pid: int, sizes: list[int], ended: threading.Event) -> None:
    while not ended.wait(0.5):
        with suppress(psutil.Error):
            root = psutil.Process(pid)
            family = [root, *root.children(recursive=True)]
            sizes.append(sum(each.memory_info().rss for each in family))
