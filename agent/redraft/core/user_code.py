"""Users' own Python: finding it by name, and running it where it can hold nothing up.

Only Python and the command line may name code. No file, form or request reaches `load`.
"""

import asyncio
import pkgutil
import re
import sys
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeVar

from redraft.core.errors import RedraftError

T = TypeVar("T")

_REFERENCE = re.compile(r"(?P<module>.+\.py|[^\W\d][\w.]*):(?P<attribute>[^\W\d][\w.]*)")
_STARTING = threading.Lock()


def names_code(text: str) -> bool:
    return _REFERENCE.fullmatch(text) is not None


def finds_code(text: str) -> bool:
    """Whether its module exists too, for where `name:word` may be something else misspelt."""
    module = text.rpartition(":")[0]
    if not names_code(text) or module.endswith(".py"):
        return names_code(text)
    _look_in(Path.cwd())
    return find_spec(module.partition(".")[0]) is not None


def load(reference: str) -> Any:
    """What `module:attribute` or `path/file.py:attribute` names, seen from the current folder."""
    module, _, attribute = reference.rpartition(":")
    _look_in(Path.cwd())
    if module.endswith(".py"):
        file = Path(module).resolve()
        if not file.is_file():
            raise RedraftError(f"Can't load {reference}: there is no such file.")
        _look_in(file.parent)
        module = file.stem
        if (found := find_spec(module)) and Path(found.origin or "").resolve() != file:
            raise RedraftError(f"Can't load {reference}: another module is called {module}.")
    try:
        return pkgutil.resolve_name(f"{module}:{attribute}")
    except (Exception, SystemExit) as error:
        raise RedraftError(f"Can't load {reference}. {type(error).__name__}: {error}") from error


def _look_in(folder: Path) -> None:
    if str(folder) not in sys.path:
        sys.path.insert(0, str(folder))


async def run_apart(work: Coroutine[Any, Any, T]) -> T:
    """Await it on a loop of its own, whose threads no one waits for, not even at exit.

    A thread can't be killed, so code that is given up on runs to its end unheard.
    """
    with _STARTING:
        loop = _users_loop()
    return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, loop))


@cache
def _users_loop() -> asyncio.AbstractEventLoop:
    """One for the process, since a user's async client can't move between loops."""
    loop = asyncio.new_event_loop()
    loop.set_default_executor(_Unattended())
    threading.Thread(target=_keep_running, args=[loop], daemon=True).start()
    return loop


def _keep_running(loop: asyncio.AbstractEventLoop) -> None:
    while True:
        try:
            loop.run_forever()
        except (SystemExit, KeyboardInterrupt):
            continue  # The task that raised it passes it to its caller.


class _Unattended(ThreadPoolExecutor):
    """A thread for each call, so that those which hang take no other's place."""

    def submit(self, fn: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        future: Future[T] = Future()

        def run() -> None:
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(fn(*args, **kwargs))
                except BaseException as error:
                    future.set_exception(error)

        threading.Thread(target=run, daemon=True).start()
        return future
