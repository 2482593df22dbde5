"""`redraft.ask`, `attach` and `revise`: one run from Python."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from redraft.core.errors import checked
from redraft.core.people import local_user
from redraft.core.project import Project
from redraft.core.public import listed, public
from redraft.core.records import Attachment, Case, Issue, Run, Variant
from redraft.library.agents import resolve_agent
from redraft.library.variants import override
from redraft.runs import steering
from redraft.runs.attachments import attaching
from redraft.runs.live import LiveRun
from redraft.runs.prepare import prepare
from redraft.runs.queries.records import load_run
from redraft.runs.steering import Steer
from redraft.strategies.own_agent.shapes import Agent
from redraft.strategies.plan import Plan
from redraft.tables.choices import SheetChoices
from redraft.tables.read import HiddenRows


@public
def ask(
    question: str | Case,
    variant: str | Path | Variant | Agent | None = None,
    *,
    files: Sequence[str | Path | Attachment] | str | Path = (),
    tools: Sequence[Any] | None = None,
    function: Agent | None = None,
    **changes: Any,
) -> Run:
    """Answer a question, store the run and return it. Works in a notebook too.

    `files` are tables and documents to answer from. `changes` override the variant's fields, such
    as `system` or `max_revisions`. `tools` takes the names of Redraft's tools, and LangChain tools.
    Your own agent answers alone as the `variant`, and is the variant's author as its `function`.
    A model's failure doesn't raise: the run's `stop_reason` is then "error".
    """
    case = (
        question
        if isinstance(question, Case)
        else checked(Case, {"input": question}, "The question")
    )
    project = Project.chosen(make=True)
    if given := listed(files):
        fields = case.model_dump(exclude={"id"} if case.id == case.content_hash else set())
        attachments = attaching.attach_all(project, [*case.attachments, *given])
        case = Case.model_validate(fields | {"attachments": attachments})
    if case.has_material and _split(tools)[0]:
        changes.setdefault("web_with_context", True)
    plan = plan_for(project, variant, tools=tools, function=function, **changes)
    return LiveRun(project, plan, Run(source="python", case=case, variant=plan.variant)).finish()


@public
def attach(
    file: str | Path,
    *,
    sheet: str | None = None,
    header_row: int | None = None,
    encoding: str | None = None,
    hidden_rows: HiddenRows | None = None,
) -> Attachment:
    """Read a table or a document, for a `Case`'s `attachments` or for `ask`'s `files`."""
    reading = SheetChoices(sheet, header_row, encoding, hidden_rows)
    return attaching.attach_all(Project.chosen(make=True), [file], reading)[0]


@public
def revise(
    run: Run | str,
    *,
    round: int | None = None,
    dismiss: Sequence[int] = (),
    reword: Mapping[int, str] | None = None,
    add: Sequence[Issue] = (),
    note: str = "",
    deliver: bool | str = False,
    function: Agent | None = None,
    tools: Sequence[Any] = (),
) -> Run:
    """Overrule the critic of a stored run, and return the new, linked run that this makes.

    It starts from `round`: by default the delivered one. `dismiss` and `reword` name issues of that
    round's critique, counted from 1, and the rest are kept. `add` and `note` are your own issues.
    With `deliver` no model is asked: True delivers the round as it is, and a text is your edit.
    Code isn't stored, so pass again any `function` or LangChain `tools` that the run had.
    """
    project = Project.chosen()
    old = load_run(project, run.run_id if isinstance(run, Run) else run)
    own = [checked(Issue, each, "An added issue") for each in listed(add)]
    steer = Steer(local_user(), round, (), listed(dismiss), reword or {}, own, note)
    if deliver is not False:
        return steering.deliver(project, old, steer, "python", None if deliver is True else deliver)
    made = steering.revising(project, old, steer, "python", function, _split(tools)[1])
    return made.finish() if isinstance(made, LiveRun) else made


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
