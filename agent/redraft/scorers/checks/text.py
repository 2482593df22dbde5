"""Checks on the words of an answer. All ignore letter case and the style of quotation marks."""

import re
import sys

import regex

from redraft.core.records import Run
from redraft.scorers.checks.base import CheckError, CheckResult, Test, limit, quoted
from redraft.scorers.reading.choices import lone_letter
from redraft.scorers.reading.words import count_words, has_phrase, normalise, same_words

_BYTES_OF_REPEATS, _BYTES_A_CHARACTER = 3_000_000, 100


def max_words(argument: str) -> Test:
    most = _whole(argument)

    def test(answer: str, run: Run) -> CheckResult:
        words = count_words(answer)
        return CheckResult(words <= most, f"It has {_words(words)}; the limit is {most}.")

    return test


def min_words(argument: str) -> Test:
    least = _whole(argument)

    def test(answer: str, run: Run) -> CheckResult:
        words = count_words(answer)
        return CheckResult(words >= least, f"It has {_words(words)}; the minimum is {least}.")

    return test


def contains(argument: str) -> Test:
    given = _phrases(argument) if argument else None

    def test(answer: str, run: Run) -> CheckResult:
        phrases = given or _accepted(answer, run)
        if not given and all(map(lone_letter, phrases)) and not same_words(answer, phrases[0]):
            return CheckResult(None, "A lone letter turns up in any text. Use the choice check.")
        for phrase in phrases:
            if has_phrase(answer, phrase):
                return CheckResult(True, f"It contains {quoted(phrase)}.")
        return CheckResult(False, f"It does not contain {' or '.join(map(quoted, phrases))}.")

    return test


def contains_all(argument: str) -> Test:
    phrases = _phrases(argument)

    def test(answer: str, run: Run) -> CheckResult:
        if missing := [phrase for phrase in phrases if not has_phrase(answer, phrase)]:
            return CheckResult(False, f"It does not contain {' or '.join(map(quoted, missing))}.")
        return CheckResult(True, f"It contains {' and '.join(map(quoted, phrases))}.")

    return test


def forbidden(argument: str) -> Test:
    phrases = _phrases(argument)

    def test(answer: str, run: Run) -> CheckResult:
        if found := [phrase for phrase in phrases if has_phrase(answer, phrase)]:
            return CheckResult(False, f"It says {' and '.join(map(quoted, found))}.")
        return CheckResult(True, "It has none of the forbidden phrases.")

    return test


def equals(argument: str) -> Test:
    def test(answer: str, run: Run) -> CheckResult:
        wanted = [argument] if argument else _accepted(answer, run)
        for each in wanted:
            if same_words(answer, each):
                return CheckResult(True, f"It is {quoted(each)}.")
        goal = " or ".join(map(quoted, wanted))
        return CheckResult(False, f"It is {quoted(answer)}, not {goal}.")

    return test


def starts_with(argument: str) -> Test:
    phrases = _phrases(argument)

    def test(answer: str, run: Run) -> CheckResult:
        for phrase in phrases:
            if has_phrase(answer, phrase, at_start=True):
                return CheckResult(True, f"It starts with {quoted(phrase)}.")
        return CheckResult(False, f"It does not start with {' or '.join(map(quoted, phrases))}.")

    return test


def matches(argument: str) -> Test:
    if not argument:
        raise CheckError("it needs a pattern after the colon")
    try:
        pattern = regex.compile(argument, regex.IGNORECASE, cache_pattern=False)
    except (regex.error, RecursionError, OverflowError, ValueError, KeyError) as error:
        raise CheckError(f"the pattern is not valid ({error})") from None
    # Counted repeats are unrolled. Each row of a sheet could otherwise cost a whole time limit.
    if sys.getsizeof(pattern) > _BYTES_OF_REPEATS + _BYTES_A_CHARACTER * len(argument):
        raise CheckError("the pattern repeats too many times (the limit is about 25,000 in all)")

    def test(answer: str, run: Run) -> CheckResult:
        found = pattern.search(answer)
        if found:
            return CheckResult(True, f"{quoted(found[0])} matches the pattern.")
        return CheckResult(False, f"Nothing matches the pattern {quoted(argument)}.")

    return test


def _phrases(argument: str) -> list[str]:
    parts = [part.replace(r"\|", "|").strip() for part in re.split(r"(?<!\\)\|", argument)]
    if phrases := [part for part in parts if normalise(part)]:
        return phrases
    raise CheckError("it needs some text after the colon")


def _accepted(answer: str, run: Run) -> list[str]:
    """An answer that is itself a list is held to the whole expected list, not to one item."""
    is_a_list = re.search(r'\[\s*"', answer)
    return [run.case.expected or ""] if is_a_list else run.case.accepted


def _whole(argument: str) -> int:
    value = limit(argument)
    if not value.is_integer():
        raise CheckError("it needs a whole number after the colon")
    return int(value)


def _words(count: int) -> str:
    return "1 word" if count == 1 else f"{count} words"
