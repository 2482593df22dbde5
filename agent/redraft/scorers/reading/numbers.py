"""Finding the number that a reply gives as its answer."""

from decimal import Decimal
from typing import NamedTuple

import regex

from redraft.scorers.reading.marks import Marked, marked_answers, sentences
from redraft.scorers.reading.notation import Written, numbers_in, plain_notation
from redraft.scorers.reading.words import narrowed

_ENDING = 20_000

_ASIDES = regex.compile(
    r"""
      ^[ ]*\[\^?\d{1,3}\]:?[ ]\S.* | ^[#*_ ]{0,8}(?:sources?|references?)[*_]*:.*
    | \[\^?\d{1,3}(?:[ ]?[-–,][ ]?\d{1,3}){0,9}\] | 【[^】\n]{0,60}】 | https?://\S+
    | \[\p{L}[^\]\n]{0,60}\d{4}\] | (?<=\d[^.\n]{0,30})\bnot[ ]\$?\d[\d.,]*+(?![:/])
    | (?:(?<=\n)[ ]*\d{1,2}|\A1(?=.*\n+2[.)]))[.)][ ](?=\D)
    | \bstep[ ]\d+ | (?-i:\b\p{Lu}\p{L}{1,20}-\d+)
    | (?<=\d[^.\n()]{0,30}(?<![-+×*/=÷^]|\bx)[ ]) \([^()\n]{0,200}\) (?![ ]?[-+×*/=÷^])
    | (?<=^|[.!][ ]) [#*_ ]{0,8} (?:to[ ]|let[ ]me[ ]|let's[ ]|double-|sanity[ ]|quick[ ])?
      (?:check(?:ing)?|verify|verification) (?:[ ](?:this|that|it))? [*_]* (?:[:,]|$)
      \s* .* (?:\n.+)*
    """,
    regex.VERBOSE | regex.IGNORECASE | regex.MULTILINE,
)
_EXPLANATION = regex.compile(
    r"[,;] (?![-$]?\d)|;| \(| [-–—] (?!\d)|—| (?:because|since|as|which|where|check)\b",
    regex.IGNORECASE,
)
_OPENING = regex.compile(r"[\s$=~(\[{\"'+]*(?:(?:about|approximately|around|exactly) )?", regex.I)
_LISTED = regex.compile(r"\$?(?:,|,? and|,? or(?: \w+)?|\.? or(?: \w+)?) ", regex.IGNORECASE)
_CONCLUSION = regex.compile(r"\A\W*(?:so|thus|therefore|hence)\b|=", regex.IGNORECASE)
_LETTERED = regex.compile(r"^[ *_]{0,8}([AB])[*_]{0,2}:[*_]{0,2}(.{1,600})", regex.MULTILINE)
_BOLD = regex.compile(r"(?<=\w )\*\*(\W{0,3}\d[^*\n]{0,40})\*\*")
_WORKING = regex.compile(r"[+*][ ]?\$?(?:[\d.,]+|[a-z])[ =]*\Z")
_SETTING = r"in|after|over|per|within|during|from|across|among|every"
_AFTER_SETTING = regex.compile(rf"(?<=\b(?:{_SETTING})(?: the)? )", regex.IGNORECASE)
_AFTER_PREPOSITION = regex.compile(
    rf"(?<=\b(?:{_SETTING}|for|at|of|on|with|to|by|between)(?: the| all| his| her| these)? )",
    regex.IGNORECASE,
)
_CONDITION = regex.compile(r"\b(?:if|when|after|since|because|given|assuming)\b", regex.IGNORECASE)
_IN_WORDS = regex.compile(
    r"\b(?:zero|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|\w{3,5}teen|twenty"
    r"|thirty|forty|fifty|sixty|seventy|eighty|ninety|hundred|thousand)\b|\A\W*one\W*\Z"
    r"|[二两三四五六七八九十百千]",
    regex.IGNORECASE,
)


class Reading(NamedTuple):
    """A `value`; or the `unclear` passage that stands where one should; or neither."""

    value: Decimal | None = None
    unclear: str | None = None


def read_answer(reply: str, question: str = "") -> Reading:
    """The marked answer, else the last number that doesn't merely repeat the question's."""
    reply = narrowed(reply)
    if marked := _read_marks(reply, question):
        return marked
    if stressed := _read_bold(reply):
        return stressed
    sentence = _closing_sentence(reply)
    if sentence is None:
        return _without_digits(reply)
    last = _without_givens(sentence, question)[-1]
    if last.value is None and _WORKING.search(sentence):
        return Reading()  # It breaks off in its working.
    return _reading(sentence, [last])


def read_expected(expected: str) -> Reading:
    """Stricter, since all scores rest on it: a marked answer, a result, or the only number."""
    expected = narrowed(expected)
    if marked := _read_marks(expected, ""):
        return marked
    sentence = _closing_sentence(expected) or ""
    result = sentence if regex.search(r"\b(?:or|and)\b", sentence) else sentence.rpartition("=")[2]
    return _reading(sentence, list(numbers_in(result)))


def _read_marks(reply: str, question: str) -> Reading | None:
    marks = marked_answers(reply)
    # A bare "A:" marks an answer only where no "B:" makes it an item of a list.
    labelled = dict(_LETTERED.findall(reply))
    if labelled.keys() == {"A"}:
        marks.append(Marked(labelled["A"].strip(), False))
    for mark in marks:
        if reading := _read_mark(mark, question):
            return reading
    return next((_without_digits(mark.text) for mark in marks if mark.final), None)


def _read_mark(mark: Marked, question: str) -> Reading | None:
    text = _without_asides(regex.sub(r"\A- (?=[\d\\])(?=\S+\Z)", "-" * mark.final, mark.text))
    first, *later = sentences(text) or [""]
    numbers = list(numbers_in(first))
    if not numbers:
        return None
    if explanation := _EXPLANATION.search(first, numbers[0].end):
        claim = first[: explanation.start()]
        opens_with_it = _OPENING.fullmatch(first, 0, numbers[0].start) or "=" in claim
        first = claim if opens_with_it else first
    # "3 + 4 = 7 eggs in 2 days" gives 7, and so does "7 = 3 + 4".
    for side in reversed(first.split("=")):
        numbers = list(numbers_in(side))
        opens = numbers and _OPENING.fullmatch(side, 0, numbers[0].start)
        if opens and numbers[0].value is not None:
            if "=" in first and not mark.final and any("=" in each for each in later):
                return None  # The label heads some working, whose end is the answer.
            listed = numbers[1:] and _LISTED.fullmatch(side, numbers[0].end, numbers[1].start)
            return _reading(first, numbers[: 2 if listed else 1])
    numbers = _without_givens(first, question)
    numbers = [each for each in numbers if not _AFTER_SETTING.match(first, each.start)] or numbers
    going_on = [each for each in later if any(numbers_in(each))]
    if mark.final or not going_on:
        return _reading(first, numbers)
    if _CONCLUSION.search(going_on[-1]):
        return None
    return _reading(text, [*numbers, *numbers_in(going_on[-1])])


def _read_bold(reply: str) -> Reading | None:
    """The one number in bold in the last sentence, as in "She makes **$18** from 9 eggs"."""
    closing = "".join(sentences(reply[-_ENDING:])[-1:])
    bold = [] if "=" in closing else _BOLD.findall(closing)
    values = [each.value for text in bold for each in numbers_in(plain_notation(text))]
    return Reading(values[0]) if len(values) == 1 and values[0] is not None else None


def _closing_sentence(text: str) -> str | None:
    """The last one with a number in it."""
    ending = sentences(_without_asides(text[-_ENDING:]))
    return next((each for each in reversed(ending) if any(numbers_in(each))), None)


def _without_asides(text: str) -> str:
    """Citations, checks and the like go, unless they hold the only numbers, as "[18]" does."""
    plain = plain_notation(_ASIDES.sub(" ", text))
    return plain if any(numbers_in(plain)) else plain_notation(text)


def _without_givens(sentence: str, question: str) -> list[Written]:
    """The 7 of "540 metres in 7 days" is no answer where the question speaks of 7 days.

    Nor is the 5 of "25 flowers, if 5 did not grow".
    """
    numbers = list(numbers_in(sentence))
    asked = plain_notation(narrowed(question[-_ENDING:])) if numbers[1:] else ""
    givens = {each.value for each in numbers_in(asked)}

    condition = _CONDITION.search(sentence, numbers[0].end) if numbers else None

    def is_given(each: Written) -> bool:
        known = each.value is not None and each.value in givens
        in_a_condition = condition and condition.end() <= each.start
        return known and bool(in_a_condition or _AFTER_PREPOSITION.match(sentence, each.start))

    return [each for each in numbers if not is_given(each)] or numbers


def _reading(passage: str, numbers: list[Written]) -> Reading:
    values = {each.value for each in numbers}
    if len(values) > 1 or None in values:
        return Reading(unclear=passage.strip()[-80:])
    return Reading(next(iter(values), None))


def _without_digits(text: str) -> Reading:
    in_words = _IN_WORDS.search(text[-_ENDING:])
    return Reading(unclear=in_words[0] if in_words else None)
