"""Checks: scorers that are code. One is written `NAME` or `NAME:ARGUMENT`."""

from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import lru_cache
from pathlib import Path

from redraft.records import Run, fingerprint
from redraft.scorers.checks import choice, effort, number, structured, text
from redraft.scorers.checks.base import (
    CheckError,
    CheckKind,
    CheckResult,
    Test,
    quoted,
    without_argument,
)

__all__ = ["CHECKS", "RULES", "Check", "CheckError", "CheckResult", "parse_check"]

LONGEST_CHECK = 100_000

# fmt: off
CHECKS: dict[str, CheckKind] = {
    "equals": CheckKind(
        "Equals", "", "The whole answer is the expected answer, or this text.",
        text.equals, without_argument, rule=2),
    "contains": CheckKind(
        "Contains", "", "It has the expected answer, or one of these (a|b), as whole words.",
        text.contains, without_argument, rule=2),
    "contains_all": CheckKind(
        "Contains all of", "refund|30 days", "It contains every phrase.",
        text.contains_all, rule=2),
    "starts_with": CheckKind(
        "Starts with", "Dear|Hello", "It starts with one of these phrases.",
        text.starts_with, rule=2),
    "forbidden": CheckKind(
        "Never says", "as an AI|I cannot help", "It has none of these words or phrases.",
        text.forbidden, rule=2),
    "max_words": CheckKind(
        "At most so many words", "150", "It is no longer than this.", text.max_words, rule=2),
    "min_words": CheckKind(
        "At least so many words", "20", "It is no shorter than this.", text.min_words, rule=2),
    "regex": CheckKind(
        "Matches a pattern", r"\bORD-\d+", "A regular expression matches some of it.",
        text.matches),
    "number": CheckKind(
        "Final number is right", "",
        "Its final number is the expected one. You may give a tolerance, such as +-0.5 or +-2%.",
        number.number, number.lacks_target, rule=2),
    "choice": CheckKind(
        "Chose the right option", "",
        "For multiple choice and yes or no: it chose the expected option, by letter or by text.",
        choice.choice, without_argument),
    "json": CheckKind(
        "Is JSON", "", "It is valid JSON, alone or in one code fence.", structured.is_json),
    "contains_json": CheckKind(
        "Contains JSON", "", "Part of it is a JSON object or array.", structured.contains_json),
    "json_equals": CheckKind(
        "Is the expected JSON", "", "It has the same keys and values as the expected answer.",
        structured.json_equals, without_argument, rule=2),
    "json_schema": CheckKind(
        "Fits a JSON schema", '{"type": "object"}', "It is JSON that fits this schema.",
        structured.json_schema),
    "tool_used": CheckKind(
        "Used a tool", "", "The author used a tool, or one of these (a|b).",
        effort.tool_used, about_run=True),
    "max_cost": CheckKind(
        "Cost limit", "0.01", "It cost no more than this many dollars.",
        effort.max_cost, about_run=True),
    "max_seconds": CheckKind(
        "Time limit", "10", "It took no more than this many seconds.",
        effort.max_seconds, about_run=True),
}
# fmt: on

RULES = fingerprint({name: kind.rule for name, kind in CHECKS.items() if kind.rule > 1})[:8]
"""Changes with the rule of any check."""


@dataclass(frozen=True)
class Check:
    """`name` is the check as typed. `spec` differs only where it holds a schema file's content."""

    name: str
    spec: str
    needs_expected: bool
    about_run: bool
    version: str
    test: Test = field(repr=False, compare=False)

    def apply(self, answer: str, run: Run) -> CheckResult:
        if self.needs_expected and not (run.case.expected or "").strip():
            return CheckResult(None, "The case has no expected answer.")
        return self.test(answer, run)


def parse_check(spec: str, *, files: bool = False) -> Check:
    """Read a check, or raise CheckError. `not_` before a name reverses it.

    `files` allows `json_schema:PATH`. Leave it off for text from a browser or a sheet.
    """
    name, _, argument = spec.partition(":")
    argument = argument.strip()
    if files and name.endswith("json_schema") and argument and not argument.startswith("{"):
        try:
            with Path(argument).open(encoding="utf-8-sig") as file:
                schema = file.read(LONGEST_CHECK + 1)
        except (OSError, ValueError) as error:
            raise CheckError(f"Can't read the schema file {quoted(argument)}: {error}") from None
        return replace(_parse(f"{name}:{schema}"), name=spec)
    return _parse(spec)


@lru_cache(maxsize=512)
def _parse(spec: str) -> Check:
    if len(spec) > LONGEST_CHECK:
        raise CheckError(f"The check {quoted(spec)} is over {LONGEST_CHECK:,} characters long.")
    written, _, argument = spec.partition(":")
    written, argument = written.strip().lower().replace("-", "_"), argument.strip()
    name = written.removeprefix("not_")
    if name not in CHECKS:
        close = get_close_matches(name[:40], CHECKS, n=1)
        hint = f"Did you mean {close[0]}? " if close else ""
        raise CheckError(
            f"There is no check called {quoted(written)}. {hint}The checks are {', '.join(CHECKS)}."
        )
    kind = CHECKS[name]
    try:
        test = kind.build(argument)
    except CheckError as error:
        example = f" For example: {name}:{kind.example}" if kind.example else ""
        raise CheckError(f"The check {quoted(spec)} can't be used: {error}.{example}") from None
    return Check(
        name=spec,
        spec=spec,
        needs_expected=kind.needs_expected(argument),
        about_run=kind.about_run,
        version=fingerprint([written, argument, *([kind.rule] if kind.rule > 1 else [])])[:8],
        test=test if name == written else _reversed(test),
    )


def _reversed(test: Test) -> Test:
    def reverse(answer: str, run: Run) -> CheckResult:
        passed, reason = test(answer, run)
        return CheckResult(None if passed is None else not passed, reason)

    return reverse
