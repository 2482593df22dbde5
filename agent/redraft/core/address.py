"""Where the app is, so that a result in a notebook or a terminal can point to its screen."""

from contextlib import suppress
from urllib.parse import urlencode

from redraft.core.project import Project
from redraft.core.settings import home

_USUAL = "http://127.0.0.1:8501"
_FILE = "address.txt"


def note_address(url: str) -> None:
    with suppress(OSError):  # A full disk is reported where it loses something.
        (home() / _FILE).write_text(url, encoding="utf-8")


def screen_url(project: Project, screen: str, **query: str) -> str:
    """In the app that was started last, which may not be running."""
    app = _USUAL
    with suppress(OSError):
        app = (home() / _FILE).read_text(encoding="utf-8") or _USUAL
    return f"{app}/{screen}?{urlencode(query | project_query(project))}"


def project_query(project: Project) -> dict[str, str]:
    """What an address says of its project, which is nothing while there is only one."""
    return {"project": project.name} if len(Project.every()) > 1 else {}
