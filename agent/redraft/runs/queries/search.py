"""Finding runs by their words, however those are capitalised, accented or punctuated."""

import re
import unicodedata
from collections import defaultdict
from functools import cache

from redraft.core.errors import RedraftError, check_length

MOST_SEARCH_TERMS = 20
LONGEST_SEARCH = 2_000
_TERM = re.compile(r'["“]([^"”]+)["”]|(\S+)')
_TEXTS = """
    SELECT run_id, concat_ws(' ', run_id, case_id, question) AS text FROM store.run_starts
    UNION ALL SELECT run_id, concat_ws(' ', variant_definition ->> 'system',
        case_definition ->> 'instructions') FROM store.run_starts
    UNION ALL SELECT run_id, stop_detail FROM store.run_ends
    UNION ALL SELECT run_id, answer FROM store.rounds
    UNION ALL SELECT run_id, note FROM store.rounds WHERE note <> ''
    UNION ALL SELECT run_id, summary FROM store.critiques
    UNION ALL SELECT run_id, concat_ws(' ', quote, problem, fix) FROM store.issues
    UNION ALL SELECT run_id, error FROM store.calls WHERE error IS NOT NULL
    UNION ALL SELECT run_id, comment FROM store.comments
"""
_LOOK_ALIKES = ("'\u2018\u2019\u02bc", '"\u201c\u201d\u201e', "-\u2010\u2011\u2013\u2014\u2212")
_ACCENTS = r"[\x{300}-\x{36f}]*"


def search_condition(search: str) -> tuple[str, dict[str, str]] | None:
    """A condition that each term is in one of a run's texts, and its named parameters."""
    check_length("The search", len(search), LONGEST_SEARCH)
    terms = [phrase or word for phrase, word in _TERM.findall(search)]
    if len(terms) > MOST_SEARCH_TERMS:
        raise RedraftError(
            f"A search takes up to {MOST_SEARCH_TERMS} words. Put a long passage in double quotes."
        )
    if not terms:
        return None
    # A pattern, as folding all of history takes several times as long.
    named = {f"term{at}": _pattern(term) for at, term in enumerate(terms)}
    found = " AND ".join(f"bool_or(regexp_matches(text, ${name}))" for name in named)
    return f"run_id IN (SELECT run_id FROM ({_TEXTS}) GROUP BY run_id HAVING {found})", named


def _pattern(term: str) -> str:
    parts = []
    for letter in re.sub(r"\s+", " ", unicodedata.normalize("NFC", term)):
        if letter == " ":
            parts.append(r"[\s\p{Z}]+")
            continue
        forms = {letter, letter.lower(), letter.upper(), *_forms().get(_plain(letter), "")}
        listed = "".join(sorted(f"\\x{{{ord(each):x}}}" for each in forms if len(each) == 1))
        parts.append(f"[{listed}]" + _ACCENTS * letter.isalpha())
    return "".join(parts)


def _plain(letter: str) -> str:
    """Only Latin and Greek lose their marks: elsewhere a mark makes another letter."""
    base = unicodedata.normalize("NFD", letter)[0]
    if unicodedata.name(base, "").startswith(("LATIN", "GREEK")):
        return base.casefold()
    return next((group[0] for group in _LOOK_ALIKES if letter in group), letter)


@cache
def _forms() -> dict[str, str]:
    forms: dict[str, str] = defaultdict(str)
    for letter in map(chr, range(0x2300)):
        forms[_plain(letter)] += letter
    return dict(forms)
