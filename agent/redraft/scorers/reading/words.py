"""Words in any script: comparing them, counting them and finding them whole."""

import unicodedata
from collections.abc import Iterator
from functools import lru_cache

import regex

from redraft.core.wording import normal_form

_LOOKALIKES = str.maketrans("’‘ʼ‛′`´“”„‐‑", "'''''''\"\"\"--", "\u200b\u00ad\ufeff")
_FULL_WIDTH = {wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)}
_TURKISH_CAPITALS = str.maketrans("Iİ", "ıi")

# Chinese and Japanese put no spaces between words, so each character stands alone.
_ALONE = r"\p{Han}\p{Hiragana}\p{Katakana}ー"
# Nor do these, but their words are spelt out, and it takes a dictionary to find the ends.
_RUN_ON = r"\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
# Korean joins its particles to the word, so an edge can come anywhere.
SPACED_LETTER = rf"(?:(?![{_ALONE}{_RUN_ON}\p{{Hangul}}])[\p{{L}}\p{{M}}])"
"""A letter of a script that puts spaces around its words."""

_ALONE_CHARACTER = regex.compile(f"([{_ALONE}])")
_RUN_ON_TEXT = regex.compile(f"[{_RUN_ON}]+")
_LETTER_OR_DIGIT = regex.compile(r"[\p{L}\p{N}]")
_INSIDE_A_WORD = regex.compile(
    rf"""
      (?<={SPACED_LETTER}) (?:{SPACED_LETTER}|\d)
    | (?<=n) 't\b | (?<=n') t\b                            # "I can" is not in "I can't"
    | (?<=\d) (?: \d | (?!\.0+(?!\d))[.,:/]\d | \p{{No}} | \^ )     # 4 is in 4.0, not in 4.5
    | (?<=\d[.,:/^]) \d
    | (?<=(?<![\w.])\. | (?<!{SPACED_LETTER}|[\d-])[-−–][$€£¥]?) \d     # nor in .4 or -4
    """,
    regex.VERBOSE,
)


def narrowed(text: str) -> str:
    """Full-width letters, digits and signs as the ordinary ones."""
    return text if text.isascii() else text.translate(_FULL_WIDTH)


# An answer is searched for one phrase after another.
@lru_cache(maxsize=8)
def normalise(text: str) -> str:
    """One spelling, whatever the letter case, spacing and style of quotation marks."""
    folded = normal_form("NFD", narrowed(text).translate(_LOOKALIKES)).casefold()
    return " ".join(unicodedata.normalize("NFC", folded.replace("i\u0307", "i")).split())


def same_words(first: str, second: str) -> bool:
    return any(one == other for one, other in _spellings(first, second))


def count_words(text: str) -> int:
    """Bullets, dashes and table rules are not words."""
    spaced = _RUN_ON_TEXT.sub(lambda run: " ".join(_dictionary_words(run[0])), text)
    pieces = _ALONE_CHARACTER.sub(r" \1 ", spaced).replace("—", " ").split()
    return sum(1 for piece in pieces if _LETTER_OR_DIGIT.search(piece))


def has_phrase(text: str, phrase: str, *, at_start: bool = False) -> bool:
    """Whether the phrase is there as whole words and whole numbers."""
    return any(
        start == 0 or not at_start
        for whole, part in _spellings(text, phrase)
        for start in find_whole(whole, part)
    )


def find_whole(text: str, phrase: str) -> Iterator[int]:
    """Where the phrase starts, spelt exactly so, without cutting a word or a number."""
    inside = _inside_dictionary_words(text) if _RUN_ON_TEXT.search(phrase) else set()
    start = text.find(phrase) if phrase else -1
    while start >= 0:
        edges = start, start + len(phrase)
        if not any(edge in inside or _INSIDE_A_WORD.match(text, edge) for edge in edges):
            yield start
        start = text.find(phrase, start + 1)


def _spellings(first: str, second: str) -> Iterator[tuple[str, str]]:
    yield normalise(first), normalise(second)
    # The small form of I depends on the language, and only Turkish and its kin have an ı.
    if "ı" in first or "ı" in second:
        first, second = (text.translate(_TURKISH_CAPITALS) for text in (first, second))
        yield normalise(first), normalise(second)


def _dictionary_words(run: str) -> list[str]:
    from icu4py.breakers import WordBreaker

    return list(WordBreaker(run, "th"))


@lru_cache(maxsize=2)
def _inside_dictionary_words(text: str) -> set[int]:
    inside: set[int] = set()
    for run in _RUN_ON_TEXT.finditer(text):
        start = run.start()
        for word in _dictionary_words(run[0]):
            inside.update(range(start + 1, start + len(word)))
            start += len(word)
    return inside
