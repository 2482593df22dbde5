"""Downloads of any size. A file is made whole on disk, then sent once from an unguessable link.

So a failure is known before the first byte goes, and a slow reader holds nothing but the file.
"""

import secrets
import threading
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from starlette.concurrency import run_in_threadpool
from starlette.responses import FileResponse, PlainTextResponse
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from redraft.core.files import WriteError
from redraft.core.project import Project
from redraft.store.snapshot import scratch_folder

PREFIX = "/downloads"
MOST_WAITING = 20
WAITS_SECONDS = 600.0

# Compression would drop the length, by which a browser tells a broken download from a whole one.
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Encoding": "identity",
    "X-Content-Type-Options": "nosniff",
}


@dataclass(frozen=True)
class _Ready:
    path: Path
    name: str
    cleanup: ExitStack


_waiting: dict[str, _Ready] = {}
_lock = threading.Lock()


def prepare(project: Project, name: str, write: Callable[[Path], object]) -> str:
    """Have `write` make a file at a new path, and return the link that sends it as `name`."""
    token = secrets.token_urlsafe(32)
    with ExitStack() as cleanup:
        path = cleanup.enter_context(scratch_folder(project)) / "download"
        try:
            write(path)
        except OSError as error:
            raise WriteError(path, error) from error
        expiry = threading.Timer(WAITS_SECONDS, _discard, [token])
        expiry.daemon = True
        cleanup.callback(expiry.cancel)
        with _lock:
            _waiting[token] = _Ready(path, name, cleanup.pop_all())
            oldest = list(_waiting)[:-MOST_WAITING]
        expiry.start()
    for each in oldest:
        _discard(each)
    return f"{PREFIX}/{token}"


def is_waiting(link: str) -> bool:
    return link.removeprefix(f"{PREFIX}/") in _waiting


def download_route() -> Route:
    return Route(PREFIX + "/{token}", _Sender(), methods=["GET"])


class _Sender:
    """Plain ASGI, so that the file is removed however the sending ends."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        token, only_looking = scope["path_params"]["token"], scope["method"] == "HEAD"
        ready = _waiting.get(token) if only_looking else _take(token)
        # Deleting runs clears away the files that may hold their text.
        if ready is None or not ready.path.exists():
            gone = "This link has been used or has expired. Press the download button again."
            await PlainTextResponse(gone, 404)(scope, receive, send)
            return
        try:
            response = FileResponse(ready.path, filename=ready.name, headers=_HEADERS)
            await response(scope, receive, send)
        finally:
            if not only_looking:
                await run_in_threadpool(ready.cleanup.close)


def _take(token: str) -> _Ready | None:
    with _lock:
        return _waiting.pop(token, None)


def _discard(token: str) -> None:
    if ready := _take(token):
        ready.cleanup.close()
