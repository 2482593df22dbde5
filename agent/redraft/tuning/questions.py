"""Telling when two cases ask the same thing, so that test cases stay out of what is learnt."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import TypeVar

from redraft.core.records import Case, Variant, fingerprint
from redraft.core.wording import normal_form
from redraft.strategies.template import fill

T = TypeVar("T")

_STANDING_REQUEST = 5
"""A question put about this many different texts, like "Summarise this", identifies none."""
_PHRASE = 5
"""Fewer words than this turn up inside other questions by chance."""
# Chinese and Japanese have no spaces, so each character counts as a word.
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W_\u3040-\u30ff\u3400-\u9fff]+")


def wording(text: str) -> str:
    """A text without its letter case, spacing and punctuation."""
    plain = normal_form("NFKC", text).casefold()
    return " ".join(_WORD.findall(plain) or plain.split())


def case_texts(case: Case, variant: Variant | None = None) -> list[str]:
    """What a case shows the model, its question first. With no variant, every column counts."""
    columns = list(case.vars.values())
    if variant and columns:
        template = f"{variant.system}\n{variant.prompt}"
        filled = fill(template, {name: f"\0{name}\0" for name in case.vars})
        columns = [value for name, value in case.vars.items() if f"\0{name}\0" in filled]
    asked = [turn.content for turn in case.turns if turn.role == "user"]
    return [case.input, *filter(None, [case.context, case.instructions, *asked, *columns])]


def identities(texts_by_case: Iterable[Sequence[str]]) -> list[str]:
    """The text that each case is known by: its question or, failing that, its rarest text."""
    cases = [tuple(map(wording, texts)) for texts in texts_by_case]
    uses = Counter(text for case in set(cases) for text in set(case))

    def identity(case: tuple[str, ...]) -> str:
        if case[0] and uses[case[0]] < _STANDING_REQUEST:
            return case[0]
        return min(filter(None, case), key=lambda text: (uses[text], -len(text)), default="")

    return [identity(case) for case in cases]


def marks(texts: Iterable[str]) -> set[str]:
    """Hashes by which texts and identities are known again, once their runs have been deleted."""
    return {fingerprint(wording(text)) for text in texts}


def marked(keys: Iterable[str], known: Collection[str]) -> set[str]:
    """The identities that are among the texts behind `known`, which `marks` gave."""
    return {key for key in keys if fingerprint(key) in known}


def split(
    items: Sequence[T], keys: Sequence[str], share: float, seed: int, used: Collection[str] = ()
) -> tuple[list[T], list[T]]:
    """The rest, and `share` of the keys, or as many as have not been `used`.

    A key is on one side, whatever the items' order.
    """
    order = sorted(set(keys).difference(used), key=lambda key: fingerprint([seed, key]))
    aside = set(order[: round(len(set(keys)) * share)])
    pairs = list(zip(items, keys, strict=True))
    return [i for i, key in pairs if key not in aside], [i for i, key in pairs if key in aside]


class Questions:
    """Finds identities in other texts: as the whole text, a line, or a passage."""

    def __init__(self, keys: Iterable[str]) -> None:
        self._keys = set(keys) - {""}
        self._by_opening: dict[tuple[str, ...], dict[int, set[str]]] = {}
        for key in self._keys:
            if len(words := key.split()) >= _PHRASE:
                lengths = self._by_opening.setdefault(tuple(words[:_PHRASE]), defaultdict(set))
                lengths[len(words)].add(key)

    def found_in(self, texts: Iterable[str]) -> set[str]:
        found: set[str] = set()
        for text in texts if self._keys else ():
            lines = [wording(line) for line in text.splitlines()]
            whole = wording(text) if len(lines) != 1 else lines[0]
            found |= self._keys.intersection([whole, *lines])
            words = whole.split()
            for at, opening in enumerate(zip(*(words[n:] for n in range(_PHRASE)), strict=False)):
                for length, keys in self._by_opening.get(opening, {}).items():
                    found |= keys & {" ".join(words[at : at + length])}
        return found
