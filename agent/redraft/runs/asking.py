"""`redraft.ask`: one question from Python."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from redraft.core.project import Project
from redraft.core.records import Case, Run, Variant
from redraft.library.variants import override, resolve_variant
from redraft.runs.live import LiveRun, run_now
from redraft.runs.prepare import prepare


def ask(
    question: str | Case,
    variant: str | Path | Variant | None = None,
    *,
    tools: Sequence[Any] | None = None,
    function: Callable[..., Any] | None = None,
    **changes: Any,
) -> Run:
    """Answer a question, store the run and return it. Works in a notebook too.

    `changes` override the variant's fields, such as `system` or `max_revisions`. `tools` takes the
    names of Redraft's tools, and LangChain tools. `function` is your own agent, as the author.
    A model's failure doesn't raise: the run's `stop_reason` is then "error".
    """
    listed = [tools] if isinstance(tools, str) else tools
    names = None if listed is None else ",".join(each for each in listed if isinstance(each, str))
    case = question if isinstance(question, Case) else Case(input=question)
    if names and case.context:
        changes.setdefault("web_with_context", True)
    project = Project.default()
    chosen = choose_variant(project, variant, tools=names, **changes)
    extra_tools = [each for each in listed or () if not isinstance(each, str)]
    plan = prepare(project, chosen, function=function, extra_tools=extra_tools)
    live = LiveRun(project, Run(source="python", case=case, variant=chosen))
    live.wants_text = False
    return run_now(plan, live)


def choose_variant(
    project: Project, reference: str | Path | Variant | None, **changes: Any
) -> Variant:
    """The named variant with `changes`. With none named, one called after its strategy."""
    default = Variant(name=changes.get("strategy") or "reflect")
    return override(resolve_variant(project, reference) if reference else default, **changes)
