"""The log's filters as flags, for a command that takes `wanted: Selection`."""

import inspect
from collections.abc import Callable
from datetime import datetime
from functools import wraps
from typing import Annotated, Any, Literal

import typer

from redraft.cli.common import with_parameters
from redraft.core.records import Category, Source, StopReason, Thumb
from redraft.runs.selection import Selection

EVERY_RUN = Selection()
_DAY = {"formats": ["%Y-%m-%d"], "metavar": "YYYY-MM-DD"}
_Outcome = Literal["escalated", "unresolved", "resolved", "low_csat", "high_csat"]
_FLAGS: dict[str, tuple[Any, str, str]] = {
    "search": (str, "--search", "Words that a run has."),
    "since": (datetime, "--since", "The first day, in UTC."),
    "until": (datetime, "--until", "The last day."),
    "variant": (list[str], "--variant", "May be repeated."),
    "model": (str, "--model", "The author's model."),
    "source": (Source, "--source", "Where the run was made."),
    "import_id": (str, "--import", "An import's id."),
    "eval": (str, "--eval", "An eval's id."),
    "experiment": (str, "--experiment", "An experiment's name."),
    "users": (list[str], "--user", "May be repeated."),
    "conversation": (str, "--conversation", "A conversation's id."),
    "stop_reason": (StopReason, "--stop-reason", "Why the run stopped."),
    "category": (Category, "--category", "A kind of issue that the critic raised."),
    "tool": (str, "--tool", "A tool that was used."),
    "thumbs": (Thumb, "--thumbs", "From anyone."),
    "outcome": (_Outcome, "--outcome", "What came of it."),
    "revised": (bool, "--revised/--not-revised", "Whether it has a revision."),
    "broke_rule": (bool, "--broke-rule/--kept-rules", "A requirement or a principle."),
    "passed": (bool, "--passed/--failed", "By the scorers so far."),
}


def selection_options(command: Callable[..., None]) -> Callable[..., None]:
    @wraps(command)
    def with_flags(**given: Any) -> None:
        chosen = {name: given.pop(f"only_{name}") for name in _FLAGS}
        days = {name: day.date() for name in ("since", "until") if (day := chosen[name])}
        fields = {name: value for name, value in (chosen | days).items() if value not in (None, [])}
        command(**given, wanted=Selection(**fields))

    def parameter(name: str, kind: Any, flag: str, help: str) -> inspect.Parameter:
        more: dict[str, Any] = _DAY if kind is datetime else {}
        option = typer.Option(flag, help=help, show_default=False, **more)
        annotation: Any = Annotated[kind | None, option]
        return inspect.Parameter(
            f"only_{name}", inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
        )

    own = [p for p in inspect.signature(command).parameters.values() if p.name != "wanted"]
    return with_parameters(
        with_flags, [*own, *(parameter(name, *each) for name, each in _FLAGS.items())]
    )
