"""Filling `{{column}}` in prompts, and building the messages that open a run."""

import re
from collections.abc import Iterable

from redraft.records import Case, Message, RedraftError, Variant
from redraft.tables import column_key
from redraft.tables.fields import field_for

# A name starts like a word and holds no quote or colon, so JSON in double braces is left alone.
_PLACEHOLDER = re.compile(r"\{\{ {0,8}(\w[\w .\-/()#%?&]{0,120})\}\}")
# Other tools' spellings: `{input}` and `{{ input | trim }}`.
_NEAR_MISS = re.compile(
    r"\{\{-? {0,8}(\w{1,120}) {0,8}[|\[(-][^{}]{0,120}\}\}|(?<!\{)\{ ?(\w[\w ]{0,120})\}"
)
_HIDDEN = ("expected", "expected_behaviour", "went_wrong")


class TemplateError(RedraftError):
    pass


def template_names(variant: Variant) -> list[str]:
    """The names that a variant's system prompt and prompt fill in."""
    found = _PLACEHOLDER.findall(variant.system) + _PLACEHOLDER.findall(variant.prompt)
    return list(dict.fromkeys(name.strip() for name in found))


def uses_input(variant: Variant, columns: Iterable[str] = ()) -> bool:
    """Whether it needs a question. One of `columns` called, say, "message" is not the question."""
    known = [*columns, "input"]
    return any(_column(name, known) == "input" for name in template_names(variant))


def check_names(variant: Variant, columns: Iterable[str]) -> None:
    """Raise unless each name is one of `columns`, such as `input`, `context` and a case's vars."""
    known = list(columns)
    _refuse_near_misses(variant, known)
    for name in template_names(variant):
        if _column(name, known):
            continue
        used = f"The variant '{variant.name}' uses {{{{{name}}}}}"
        if field_for(name) in _HIDDEN:
            raise TemplateError(f"{used}, which would show the model what its answer is held to.")
        raise TemplateError(f"{used}, but there is no such column. There is: {', '.join(known)}.")


def case_values(case: Case) -> dict[str, str]:
    """All that a template can use. The expected answer is never among it."""
    own = {"input": case.input, "context": case.context or ""}
    return case.vars | own | {"instructions": case.instructions or ""}


def fill(template: str, values: dict[str, str]) -> str:
    """Fill each name once: what is put in is not searched for names again."""

    def value(match: re.Match[str]) -> str:
        column = _column(match[1].strip(), list(values))
        return values[column] if column else match[0]

    return _PLACEHOLDER.sub(value, template)


def opening_messages(variant: Variant, case: Case) -> list[Message]:
    """The system prompt, earlier turns and question. What no template placed is added."""
    values = case_values(case)
    check_names(variant, values)
    placed = {_column(name, list(values)) for name in template_names(variant)}
    system = [fill(variant.system, values)]
    if case.instructions and "instructions" not in placed:
        system.append(case.instructions)
    question = fill(variant.prompt, values)
    if not question.strip() or ("input" in placed and not case.input.strip()):
        raise TemplateError("The question is empty, so nothing was sent to a model.")
    if case.context and "context" not in placed:
        question = f"<context>\n{case.context}\n</context>\n\n{question}"
    system_text = "\n\n".join(part for part in system if part.strip())
    return [
        *([{"role": "system", "content": system_text}] if system_text else []),
        *(turn.model_dump() for turn in case.turns),
        {"role": "user", "content": question},
    ]


def _refuse_near_misses(variant: Variant, columns: list[str]) -> None:
    """Single braces may be meant as text, but not in a template that never gives the question."""
    placed = {_column(name, columns) for name in template_names(variant)}
    for found in _NEAR_MISS.finditer(f"{variant.system}\n{variant.prompt}"):
        name = (found[1] or found[2]).strip()
        column = _column(name, columns)
        if column and (found[1] or not placed & {column, "input"}):
            raise TemplateError(
                f"The variant '{variant.name}' has {found[0]}, which is never filled in, so every "
                f"case would send that same text. Write {{{{{name}}}}}, with nothing else inside."
            )


def _column(name: str, columns: list[str]) -> str | None:
    """The column that a name means. A sheet's "Question" column has become `input` by now."""
    if name in columns:
        return name
    alike = (column for column in columns if column_key(column) == column_key(name))
    field = field_for(name)
    return next(alike, field if field in columns else None)
