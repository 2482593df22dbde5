"""What a person asks on the Ask screen: the first question, and the turns that follow."""

from collections.abc import Iterable

from redraft.core.project import Project
from redraft.core.records import Attachment, Case, Run, Turn, Variant
from redraft.runs.attachments.attaching import together
from redraft.runs.live import LiveRun
from redraft.runs.prepare import prepare
from redraft.runs.queries.records import load_run
from redraft.strategies.template import TemplateError, check_names, critic_names, template_names
from redraft.tools import keyless_tools

STARTING_VARIANT = "assistant"


def start_asking(
    project: Project, variant: Variant, case: Case, follows: str | None = None
) -> LiveRun:
    run = Run(source="ask", case=case, variant=variant, follows=follows)
    run.conversation = follows and load_run(project, follows).thread
    return LiveRun(project, prepare(project, variant), run, wants_text=True).start()


def follow_up(run: Run, question: str, attachments: Iterable[Attachment] = ()) -> Case:
    """The next turn. The model sees delivered answers, and none of the drafts or critiques."""
    turns = list(run.case.turns)
    if run.answer is not None:
        turns += [
            Turn(role="user", content=run.question),
            Turn(role="assistant", content=run.answer),
        ]
    kept = run.case.model_dump(include={"context", "instructions", "vars"})
    files = together([*run.case.attachments, *attachments])
    return Case(input=question.strip(), turns=turns, attachments=files, **kept)


def is_untouched_starter(variant: Variant) -> bool:
    return (variant.name, variant.version) == (STARTING_VARIANT, 1)


def starting_tools(variant: Variant) -> list[str]:
    """The starter can't list the tools of an optional extra, so until edited it gains them here."""
    if not is_untouched_starter(variant):
        return variant.tools
    return list(dict.fromkeys([*variant.tools, *keyless_tools()]))


def extra_names(variant: Variant) -> list[str]:
    """What a variant's templates need besides the question and the context."""

    def is_extra(name: str) -> bool:
        try:
            only_this = Variant(name=variant.name, prompt=f"{{{{{name}}}}}")
            check_names(only_this, ["input", "context", "instructions"])
        except TemplateError:
            return True
        return False

    return list(filter(is_extra, dict.fromkeys([*template_names(variant), *critic_names(variant)])))
