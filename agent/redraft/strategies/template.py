"""Filling `{{column}}` in prompts, and building the messages that open a run."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cached_property

from redraft.core.errors import RedraftError
from redraft.core.records import Case, Message, Variant
from redraft.core.wording import count
from redraft.tables import column_key
from redraft.tables.cases.fields import field_for
from redraft.tables.errors import MAX_ROW_CHARACTERS, quoted

# A name starts like a word and holds no quote or colon, so JSON in double braces is left alone.
_PLACEHOLDER = re.compile(r"\{\{ {0,8}(\w[\w .\-/()#%?&]{0,120})\}\}")
# Other tools' spellings: `{input}` and `{{ input | trim }}`.
_NEAR_MISS = re.compile(
    r"\{\{-? {0,8}(\w{1,120}) {0,8}[|\[(-][^{}]{0,120}\}\}|(?<!\{)\{ ?(\w[\w ]{0,120})\}"
)
_HIDDEN = ("expected", "expected_behaviour", "went_wrong")
_ALWAYS_SENT = ("answer", "draft", "output", "response", "critique", "feedback", "issues")
LONGEST_FILLED = 5_000_000


class TemplateError(RedraftError):
    pass


def template_names(variant: Variant) -> list[str]:
    """The names that a variant's system prompt and prompt fill in."""
    return _names_in(variant.system, variant.prompt)


def critic_names(variant: Variant) -> list[str]:
    return _names_in(variant.critic_prompt, *variant.criteria, variant.revise_prompt)


def _names_in(*templates: str) -> list[str]:
    found = [name for template in templates for name in _PLACEHOLDER.findall(template)]
    return list(dict.fromkeys(name.strip() for name in found))


def uses_input(variant: Variant, columns: Iterable[str] = ()) -> bool:
    """Whether it needs a question. One of `columns` called, say, "message" is not the question."""
    known = _Columns([*columns, "input"])
    return any(known[name] == "input" for name in template_names(variant))


def check_names(variant: Variant, columns: Iterable[str]) -> None:
    """Raise unless each name is one of `columns`, such as `input`, `context` and a case's vars."""
    known = _Columns(columns)
    _refuse_near_misses(variant, known)
    for name in [*template_names(variant), *critic_names(variant)]:
        if known[name]:
            continue
        used = f"The variant '{variant.name}' uses {{{{{name}}}}}"
        if name.lower() in _ALWAYS_SENT and name not in template_names(variant):
            raise TemplateError(
                f"{used}. Leave it out: the critic and the author are always sent the answer and "
                "the critique."
            )
        if field_for(name) in _HIDDEN:
            raise TemplateError(f"{used}, which would show the model what its answer is held to.")
        names = ", ".join(known.names)
        raise TemplateError(f"{used}, but there is no such column. There is: {names}.")


def case_values(case: Case) -> dict[str, str]:
    """All that a template can use. The expected answer is never among it."""
    own = {"input": case.input, "context": case.context or ""}
    return case.vars | own | {"instructions": case.instructions or ""}


def fill(template: str, values: dict[str, str]) -> str:
    """Fill each name once: what is put in is not searched for names again."""
    texts = _fillings(template, values)
    return _PLACEHOLDER.sub(lambda match: texts.get(match[1], match[0]), template)


def check_filled_size(variant: Variant, cases: Iterable[Case]) -> None:
    """Raise if a case makes a template too long. Few templates need the cases read for that."""
    templates = [each for each in (variant.system, variant.prompt) if _may_overflow(each)]
    for case in cases if templates else ():
        for template in templates:
            try:
                _fillings(template, case_values(case))
            except TemplateError as error:
                where = f"The variant '{variant.name}' can't take the case {quoted(case.id)}."
                raise TemplateError(f"{where} {error}") from None


def _may_overflow(template: str) -> bool:
    names = (name.strip() for name in _PLACEHOLDER.findall(template))
    uses = Counter(field_for(name) or column_key(name) for name in names)
    return len(template) + max(uses.values(), default=0) * MAX_ROW_CHARACTERS > LONGEST_FILLED


def _fillings(template: str, values: dict[str, str]) -> dict[str, str]:
    """The text for each name as it is written, unless they would come to too much."""
    columns = _Columns(values)
    uses = Counter(_PLACEHOLDER.findall(template))
    texts = {name: values[column] for name in uses if (column := columns[name.strip()])}
    size = len(template) + sum(len(text) * uses[name] for name, text in texts.items())
    if texts and size > LONGEST_FILLED:
        name = max(texts, key=lambda name: len(texts[name]) * uses[name])
        raise TemplateError(
            f"The template would come to about {size:,} characters, and the limit is "
            f"{LONGEST_FILLED:,}. It has {{{{{name.strip()}}}}} {count(uses[name], 'time')}, at "
            f"{count(len(texts[name]), 'character')} each."
        )
    return texts


def opening_messages(variant: Variant, case: Case, attachments: str = "") -> list[Message]:
    """The system prompt, earlier turns and question. What no template placed is added."""
    values = case_values(case)
    check_names(variant, values)
    columns = _Columns(values)
    placed = {columns[name] for name in template_names(variant)}
    system = [fill(variant.system, values)]
    if case.instructions and "instructions" not in placed:
        system.append(case.instructions)
    question = fill(variant.prompt, values)
    if not question.strip() or ("input" in placed and not case.input.strip()):
        raise TemplateError("The question is empty, so nothing was sent to a model.")
    if case.context and "context" not in placed:
        question = f"<context>\n{case.context}\n</context>\n\n{question}"
    if attachments:
        question = f"{attachments}\n\n{question}"
    system_text = "\n\n".join(part for part in system if part.strip())
    return [
        *([{"role": "system", "content": system_text}] if system_text else []),
        *(turn.model_dump() for turn in case.turns),
        {"role": "user", "content": question},
    ]


def _refuse_near_misses(variant: Variant, columns: "_Columns") -> None:
    """Single braces may be meant as text, but not in a template that never gives the question."""
    placed = {columns[name] for name in template_names(variant)}
    for found in _NEAR_MISS.finditer(f"{variant.system}\n{variant.prompt}"):
        name = (found[1] or found[2]).strip()
        column = columns[name]
        if column and (found[1] or not placed & {column, "input"}):
            raise TemplateError(
                f"The variant '{variant.name}' has {found[0]}, which is never filled in, so every "
                f"case would send that same text. Write {{{{{name}}}}}, with nothing else inside."
            )


class _Columns:
    """Gives the column that a name means. A sheet's "Question" column has become `input` by now."""

    def __init__(self, names: Iterable[str]) -> None:
        self.names = dict.fromkeys(names)

    def __getitem__(self, name: str) -> str | None:
        if name in self.names:
            return name
        field = field_for(name)
        return self._by_key.get(column_key(name), field if field in self.names else None)

    @cached_property
    def _by_key(self) -> dict[str, str]:
        return {column_key(name): name for name in reversed(self.names)}
