"""Where the app is, so that a result in a notebook or a terminal can point to its screen."""

from contextlib import suppress
from urllib.parse import urlencode

from redraft.core.project import Project

_USUAL = "http://127.0.0.1:8501"
_FILE = "address.txt"


def note_address(project: Project, url: str) -> None:
    with suppress(OSError):  # A full disk is reported where it loses something.
        (project.folder / _FILE).write_text(url, encoding="utf-8")


def screen_url(project: Project, screen: str, **query: str) -> str:
    """In the app that was started last, which may not be running."""
    app = _USUAL
    with suppress(OSError):
        app = (project.folder / _FILE).read_text(encoding="utf-8") or _USUAL
    return f"{app}/{screen}?{urlencode(query)}"
