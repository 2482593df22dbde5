"""Counting answers that say the same thing in different spellings."""

import re
from collections import defaultdict
from collections.abc import Mapping
from typing import Literal

from redraft.scorers.reading.notation import format_number
from redraft.scorers.reading.numbers import read_answer
from redraft.scorers.reading.words import count_words, normalise

VoteOn = Literal["auto", "number", "text", "consensus"]

_LABEL_WORDS = 3
_SHORT_ANSWER_WORDS = 8
_LATEX = re.compile(r"\\boxed\{([^{}]*)\}|^\$([^$]+)\$$|^\\\((.+)\\\)$")
_LEAD_IN = re.compile(r"^(?:so,? |therefore,? )?(?:the )?(?:final )?answer(?: is:?|:) ")
_WRAPPING = "*_`\"' "
_QUANTITY = re.compile(
    r"(?P<amount>[-−]?(?P<currency>[$€£¥])?[-−]?(?:\d+/\d+|\d[\d,]*(?:\.\d+)?|\.\d+)"
    r"(?: (?:thousand|million|billion))?) ?(?P<unit>%|[^\W\d_]+)?"
)
_UNIT_NAMES = {"$": "dollars", "€": "euros", "£": "pounds", "¥": "yen", "%": "percent"}


def cast_votes(answers: Mapping[int, str], vote_on: VoteOn) -> dict[int, str] | None:
    """Each round's normalised answer, or None if these are free text, which can't be counted.

    An empty answer has no vote. Nor, in a vote on numbers, has one without a number.
    """
    given = {key: answer for key, answer in answers.items() if answer.strip()}
    if vote_on == "number":
        numbers = {key: read_answer(answer).value for key, answer in given.items()}
        return {key: format_number(n) for key, n in numbers.items() if n is not None} or None
    votes = _spell_numbers_alike({key: _bare(answer) for key, answer in given.items()})
    if not votes or vote_on == "consensus" or (vote_on == "auto" and _is_free_text(votes)):
        return None
    return votes


def tally(votes: Mapping[int, str]) -> list[tuple[str, list[int]]]:
    """Answers with their rounds, winner first. A tie goes to the answer with the earliest round."""
    rounds = defaultdict(list)
    for key in sorted(votes):
        rounds[votes[key]].append(key)
    return sorted(rounds.items(), key=lambda entry: (-len(entry[1]), entry[1][0]))


def _is_free_text(votes: dict[int, str]) -> bool:
    """No answer has a majority, and most are long, or they are phrases that all differ."""
    most = len(tally(votes)[0][1])
    if 2 * most > len(votes):
        return False
    longest_label = _LABEL_WORDS if most == 1 else _SHORT_ANSWER_WORDS
    return 2 * sum(count_words(vote) > longest_label for vote in votes.values()) >= len(votes)


def _bare(answer: str) -> str:
    text = _LEAD_IN.sub("", normalise(answer).strip(_WRAPPING))
    bare = text.lstrip(_WRAPPING).rstrip(_WRAPPING + ".!。")
    for _ in range(2):  # A box often sits inside dollar signs.
        bare = _LATEX.sub(r"\1\2\3", bare).strip()
    return bare or text


def _spell_numbers_alike(texts: dict[int, str]) -> dict[int, str]:
    """1,000, $1000 and 1000.0 dollars agree, but 5 km and 5 miles do not."""
    quantities: dict[int, tuple[str, str]] = {}
    for key, text in texts.items():
        match = _QUANTITY.fullmatch(text)
        # Commas that don't group thousands make a list, and a leading zero makes a code.
        if not match or re.search(r"^0\d|,(?!\d{3}(?!\d))", match["amount"]):
            continue
        if (value := read_answer(match["amount"]).value) is not None:
            unit = match["unit"] or match["currency"] or ""
            quantities[key] = format_number(value), _UNIT_NAMES.get(unit, unit)
    spelt = dict(texts)
    for key, (number, unit) in quantities.items():
        units = {u.removesuffix("s") for n, u in quantities.values() if n == number and u}
        spelt[key] = f"{number} {unit}".strip() if len(units) > 1 else number
    return spelt
