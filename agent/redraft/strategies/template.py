"""Filling `{{column}}` in prompts, and building the messages that open a run."""

import re
from collections.abc import Iterable

from redraft.records import Case, Message, RedraftError, Variant

# A name starts like a word and holds no quote or colon, so JSON in double braces is left alone.
_PLACEHOLDER = re.compile(r"\{\{ {0,8}(\w[\w .\-/()#%?&]{0,120})\}\}")
_HIDDEN = ("expected", "expected_answer", "expected_behaviour", "went_wrong")


class TemplateError(RedraftError):
    pass


def template_names(variant: Variant) -> list[str]:
    """The names that a variant's system prompt and prompt fill in."""
    found = _PLACEHOLDER.findall(variant.system) + _PLACEHOLDER.findall(variant.prompt)
    return list(dict.fromkeys(name.strip() for name in found))


def uses_input(variant: Variant) -> bool:
    return "input" in map(_key, template_names(variant))


def check_names(variant: Variant, columns: Iterable[str]) -> None:
    """Raise unless each name is one of `columns`, such as `input`, `context` and a case's vars."""
    columns = list(columns)
    known = set(map(_key, columns))
    if "input" in known:
        known.add("question")
    for name in template_names(variant):
        if _key(name) in known:
            continue
        used = f"The variant '{variant.name}' uses {{{{{name}}}}}"
        if _key(name) in _HIDDEN:
            raise TemplateError(f"{used}, which would show the model what its answer is held to.")
        raise TemplateError(f"{used}, but there is no such column. There is: {', '.join(columns)}.")


def case_values(case: Case) -> dict[str, str]:
    """All that a template can use. The expected answer is never among it."""
    own = {"input": case.input, "context": case.context or ""}
    return case.vars | own | {"instructions": case.instructions or ""}


def fill(template: str, values: dict[str, str]) -> str:
    """Fill each name once: what is put in is not searched for names again."""
    loosely = {"question": values.get("input", "")} | {_key(k): v for k, v in values.items()}

    def value(match: re.Match[str]) -> str:
        name = match[1].strip()
        return values[name] if name in values else loosely.get(_key(name), match[0])

    return _PLACEHOLDER.sub(value, template)


def opening_messages(variant: Variant, case: Case) -> list[Message]:
    """The system prompt, earlier turns and question. What no template placed is added."""
    values = case_values(case)
    check_names(variant, values)
    placed = set(map(_key, template_names(variant)))
    system = [fill(variant.system, values)]
    if case.instructions and "instructions" not in placed:
        system.append(case.instructions)
    question = fill(variant.prompt, values)
    if not question.strip() or (uses_input(variant) and not case.input.strip()):
        raise TemplateError("The question is empty, so nothing was sent to a model.")
    if case.context and "context" not in placed:
        question = f"<context>\n{case.context}\n</context>\n\n{question}"
    system_text = "\n\n".join(part for part in system if part.strip())
    return [
        *([{"role": "system", "content": system_text}] if system_text else []),
        *(turn.model_dump() for turn in case.turns),
        {"role": "user", "content": question},
    ]


def _key(name: str) -> str:
    return "_".join(name.replace("_", " ").casefold().split())
