"""`redraft.ask`: one question from Python."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from redraft.core.errors import checked
from redraft.core.project import Project
from redraft.core.public import listed, public
from redraft.core.records import Case, Run, Variant
from redraft.library.agents import resolve_agent
from redraft.library.variants import override
from redraft.runs.live import LiveRun
from redraft.runs.prepare import prepare
from redraft.strategies.own_agent.shapes import Agent
from redraft.strategies.plan import Plan


@public
def ask(
    question: str | Case,
    variant: str | Path | Variant | Agent | None = None,
    *,
    tools: Sequence[Any] | None = None,
    function: Agent | None = None,
    **changes: Any,
) -> Run:
    """Answer a question, store the run and return it. Works in a notebook too.

    `changes` override the variant's fields, such as `system` or `max_revisions`. `tools` takes the
    names of Redraft's tools, and LangChain tools. Your own agent answers alone as the `variant`,
    and is the variant's author as its `function`.
    A model's failure doesn't raise: the run's `stop_reason` is then "error".
    """
    case = (
        question
        if isinstance(question, Case)
        else checked(Case, {"input": question}, "The question")
    )
    if case.context and _split(tools)[0]:
        changes.setdefault("web_with_context", True)
    project = Project.chosen(make=True)
    plan = plan_for(project, variant, tools=tools, function=function, **changes)
    return LiveRun(project, plan, Run(source="python", case=case, variant=plan.variant)).finish()


def plan_for(
    project: Project,
    reference: str | Path | Variant | Agent | None,
    /,
    *,
    tools: Sequence[Any] | None = None,
    function: Agent | None = None,
    **changes: Any,
) -> Plan:
    """For the named variant with `changes`. With none named, one called after its strategy."""
    variant, agent = Variant(name=str(changes.get("strategy") or "reflect")), None
    if not isinstance(reference, str | None) or reference:
        variant, agent = resolve_agent(project, reference)
    names, extra_tools = _split(tools)
    return prepare(
        project,
        override(variant, tools=names, **changes),
        function=agent if function is None else function,
        extra_tools=extra_tools,
    )


def _split(tools: Sequence[Any] | None) -> tuple[str | None, list[Any]]:
    """The names of Redraft's tools, and the user's own."""
    if tools is None:
        return None, []
    given = listed(tools)
    names = ",".join(each for each in given if isinstance(each, str))
    return names, [each for each in given if not isinstance(each, str)]
