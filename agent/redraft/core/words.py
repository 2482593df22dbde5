"""Wording that every layer needs. It imports little, so it costs no start-up time."""

import unicodedata
from typing import Literal


def count(number: int, noun: str, plural: str | None = None) -> str:
    """Such as "1 run" or "1,200 runs"."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def normal_form(form: Literal["NFD", "NFKC"], text: str) -> str:
    """Sorting a letter's accents takes quadratic time, so a joiner goes in after every 30."""
    if len(text) > 100 and not text.isascii():
        import regex

        text = regex.sub(r"[\p{M}\uff9e\uff9f]{30}", "\\g<0>\u034f", text)
    return unicodedata.normalize(form, text)


def joined(words: list[str]) -> str:
    """As in "a, b and c"."""
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
