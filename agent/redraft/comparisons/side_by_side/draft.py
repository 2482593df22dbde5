"""What a person has typed for a grid, as the cases and variants of an eval."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Literal, NamedTuple

from redraft.core.errors import RedraftError
from redraft.core.records import Attachment, Case, Variant
from redraft.core.wording import shorten
from redraft.library.variants import make_variant

MOST_QUESTIONS, MOST_COLUMNS = 50, 12
_DIVIDER = re.compile(r"^---[ \t]*$", re.MULTILINE)

Critic = Literal["off", "on", "both"]


class Column(NamedTuple):
    """`title` says only what sets it apart from the other columns."""

    title: str
    variant: Variant


@dataclass(frozen=True)
class Draft:
    """There is a column for each prompt with each model, with a critic or without."""

    questions: str = ""
    prompts: Sequence[str] = ("",)
    models: Sequence[str] = ()
    critic: Critic = "off"
    context: str = ""
    attachments: Sequence[Attachment] = ()

    @property
    def cases(self) -> list[Case]:
        text = self.questions.replace("\r\n", "\n")
        parts = _DIVIDER.split(text) if _DIVIDER.search(text) else text.split("\n")
        questions = list(dict.fromkeys(filter(None, map(str.strip, parts))))
        if len(questions) > MOST_QUESTIONS:
            raise RedraftError(
                f"A grid takes up to {MOST_QUESTIONS} questions, and this has {len(questions):,}. "
                "For more, start a new eval on Compare."
            )
        context, files = self.context.strip() or None, list(self.attachments)
        return [Case(input=each, context=context, attachments=files) for each in questions]

    @property
    def columns(self) -> list[Column]:
        """A blank first prompt is the model with none. Other blanks and repeats are left out."""
        texts = [each.strip() for each in self.prompts]
        prompts = {text: texts.index(text) for at, text in enumerate(texts) if text or not at}
        critics = {"off": [False], "on": [True], "both": [False, True]}[self.critic]
        wanted = list(product(prompts, dict.fromkeys(self.models), critics))
        if len(wanted) > MOST_COLUMNS:
            raise RedraftError(
                f"A grid takes up to {MOST_COLUMNS} columns, and these prompts, models and critics "
                f"make {len(wanted)}. Take some out."
            )
        short = {ref: ref.rpartition("@")[0] or ref for ref in self.models}
        short = {
            ref: ref if Counter(short.values())[name] > 1 else name for ref, name in short.items()
        }
        columns = []
        for system, model, has_critic in wanted:
            title = [
                f"Prompt {prompts[system] + 1}" if system else "No prompt",
                *[short[model]] * (len(short) > 1),
                *["with critic"] * has_critic,
            ]
            columns.append(Column(" · ".join(title), _variant(system, model, has_critic)))
        return columns


def as_text(cases: Sequence[Case]) -> str:
    questions = [case.input for case in cases]
    if any("\n" in each for each in questions):
        return "".join(f"{each}\n---\n" for each in questions).strip()
    return "\n".join(questions)


def _variant(system: str, model: str, has_critic: bool) -> Variant:
    """Named after its content, so that a column is known again whatever happens to the others."""
    strategy = "reflect" if has_critic else "direct"
    variant = make_variant({"name": "-", "system": system, "model": model, "strategy": strategy})
    words = re.findall(r"\w+", shorten(system, 24).lower())[:3] or ["no", "prompt"]
    words += [shorten(model.rpartition("@")[0] or model, 30), *["critic"] * has_critic]
    return variant.model_copy(update={"name": "-".join([*words, variant.content_hash[:4]])})
