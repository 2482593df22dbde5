"""What was worked out from a history, kept for every tab until that history changes."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from redraft.core.project import Project
from redraft.projects.queries.version import history_version

T = TypeVar("T")
_MOST = 48
_kept: dict[Path, tuple[object, dict[str, Any]]] = {}


def worked_out(project: Project, work: Callable[..., T], *arguments: object) -> T:
    """`work(*arguments)`, which must depend on nothing else but history. Don't change the result.

    It is known by its repr, and that of a bound method holds its object's.
    """
    version, results = _kept.get(project.folder, (None, {}))
    if version != (latest := history_version(project)):
        results = {}
        _kept[project.folder] = latest, results
    key = repr((work, arguments))
    try:
        return results[key]
    except KeyError:
        results[key] = result = work(*arguments)
        for oldest in list(results)[:-_MOST]:
            results.pop(oldest, None)
        return result
