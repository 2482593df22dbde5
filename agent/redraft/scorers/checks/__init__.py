"""Checks: scorers that are code. One is written `NAME` or `NAME:ARGUMENT`."""

import io
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import lru_cache
from importlib import import_module
from pathlib import Path
from typing import Any

from redraft.core.decoding import detect_encoding
from redraft.core.masking import MARK, may_be_masked
from redraft.core.records import Case, Run, Score, fingerprint
from redraft.scorers.checks import number
from redraft.scorers.checks.base import (
    CheckError,
    CheckKind,
    CheckResult,
    Test,
    quoted,
    without_argument,
)
from redraft.scorers.checks.pool import Job, wait_for, work_on
from redraft.scorers.scoring import NO_EXPECTED, Asking, Need, Scope, Scorer

LONGEST_CHECK = 100_000
_SHORT_TEXTS, _SHORT_CHECKS = 5_000, 500

# fmt: off
CHECKS: dict[str, CheckKind] = {
    "equals": CheckKind(
        "Equals", "", "The whole answer is the expected answer, or this text.",
        "text.equals", without_argument, rule=2),
    "contains": CheckKind(
        "Contains", "", "It has the expected answer, or one of these (a|b), as whole words.",
        "text.contains", without_argument, rule=2),
    "contains_all": CheckKind(
        "Contains all of", "refund|30 days", "It contains every phrase.",
        "text.contains_all", rule=2),
    "starts_with": CheckKind(
        "Starts with", "Dear|Hello", "It starts with one of these phrases.",
        "text.starts_with", rule=2),
    "forbidden": CheckKind(
        "Never says", "as an AI|I cannot help", "It has none of these words or phrases.",
        "text.forbidden", rule=2),
    "max_words": CheckKind(
        "At most so many words", "150", "It is no longer than this.", "text.max_words", rule=2),
    "min_words": CheckKind(
        "At least so many words", "20", "It is no shorter than this.", "text.min_words", rule=2),
    "regex": CheckKind(
        "Matches a pattern", r"\bORD-\d+", "A regular expression matches some of it.",
        "text.matches", program=True),
    "number": CheckKind(
        "Final number is right", "",
        "Its final number is the expected one. You may give a tolerance, such as +-0.5 or +-2%.",
        "number.number", number.lacks_target, rule=2),
    "choice": CheckKind(
        "Chose the right option", "",
        "For multiple choice and yes or no: it chose the expected option, by letter or by text.",
        "choice.choice", without_argument),
    "json": CheckKind(
        "Is JSON", "", "It is valid JSON, alone or in one code fence.", "structured.is_json"),
    "contains_json": CheckKind(
        "Contains JSON", "", "Part of it is a JSON object or array.", "structured.contains_json"),
    "json_equals": CheckKind(
        "Is the expected JSON", "", "It has the same keys and values as the expected answer.",
        "structured.json_equals", without_argument, rule=2),
    "json_schema": CheckKind(
        "Fits a JSON schema", '{"type": "object"}', "It is JSON that fits this schema.",
        "structured.json_schema", program=True),
    "tool_used": CheckKind(
        "Used a tool", "",
        "The author used a tool, or one of these (a|b). refund(order_id) also needs that "
        "argument to be the case's order_id.",
        "effort.tool_used", about_run=True),
    "max_cost": CheckKind(
        "Cost limit", "0.01", "It cost no more than this many dollars.",
        "effort.max_cost", about_run=True),
    "max_seconds": CheckKind(
        "Time limit", "10", "It took no more than this many seconds.",
        "effort.max_seconds", about_run=True),
}
# fmt: on

RULES = fingerprint({name: kind.rule for name, kind in CHECKS.items() if kind.rule > 1})[:8]
"""Changes with the rule of any check."""


CASE_CHECKS = "case_checks"


@dataclass(frozen=True)
class Check(Scorer):
    """`name` is the check as typed. `spec` differs only where it holds a schema file's content."""

    name: str
    spec: str
    needs_expected: bool
    about_run: bool
    version: str

    @property
    def definition(self) -> dict[str, Any]:
        return {"spec": self.spec}

    @property
    def needs(self) -> Collection[Need]:
        return ["expected"] if self.needs_expected else []

    @property
    def reads_text(self) -> bool:
        return not self.about_run

    async def score(self, answer: str, run: Run, asking: Asking) -> Score:
        return _as_score((await apply_checks([self.spec], answer, run))[self.spec])


class CaseChecks(Scorer):
    """Each case's own checks as one scorer, which passes when they all do."""

    name = CASE_CHECKS
    version = RULES
    scope: Scope = "checks"

    async def score(self, answer: str, run: Run, asking: Asking) -> Score:
        results = await apply_checks(run.case.checks, answer, run)
        outcomes = {result.passed for result in results.values()}
        # Unscored comes first: to keep such a case's failures and no pass would skew the rate.
        worst = next(outcome for outcome in (None, False, True) if outcome in outcomes)
        reasons = [f"{spec[:80]}: {r.reason}" for spec, r in results.items() if r.passed is worst]
        return _as_score(CheckResult(worst, "\n".join(reasons)))


def _as_score(result: CheckResult) -> Score:
    passed, reason = result
    return Score(value=None if passed is None else float(passed), passed=passed, reason=reason)


async def apply_checks(specs: Sequence[str], answer: str, run: Run) -> dict[str, CheckResult]:
    """Each check's result, by its spec. They share one time limit, and never hold the loop.

    The check that is stopped at a limit is unscored, and those after it are left out.
    """
    job = _job_apart(specs, answer, run.case)
    if job.specs:
        await wait_for(job)
    results = _results(specs, job, run)
    if run.stop_reason and MARK.search(answer):
        hidden = CheckResult(None, "What it looks for may have been masked in the stored answer.")
        for spec in results:
            if (kind := _split(spec)[2]) and (kind.program or may_be_masked(spec) or "@" in spec):
                results[spec] = hidden
    return results


def parse_check(spec: str, *, files: bool = False) -> Check:
    """Read a check, or raise CheckError. `not_` before a name reverses it.

    `files` allows `json_schema:PATH`. Leave it off for text from a browser or a sheet.
    """
    name, _, argument = spec.partition(":")
    argument = argument.strip()
    if files and name.endswith("json_schema") and argument and not argument.startswith("{"):
        try:
            with Path(argument).open("rb") as file:
                codec = detect_encoding(io.BytesIO(file.peek()))
                with io.TextIOWrapper(file, codec) as text:
                    schema = text.read(LONGEST_CHECK + 1)
        except (OSError, ValueError) as error:
            raise CheckError(f"Can't read the schema file {quoted(argument)}: {error}") from None
        return replace(_parse(f"{name}:{schema}"), name=spec)
    return _parse(spec)


@lru_cache(maxsize=512)
def _build(spec: str) -> Test:
    written, argument, kind = _parts(spec)
    module, function = kind.maker.split(".")
    try:
        test = getattr(import_module(f"{__name__}.{module}"), function)(argument)
    except CheckError as error:
        raise _unusable(spec, str(error)) from None
    test = _reversed(test) if written.startswith("not_") else test
    return _given_expected(test) if kind.needs_expected(argument) else test


@lru_cache(maxsize=512)
def _parse(spec: str) -> Check:
    written, argument, kind = _parts(spec)
    job = _job_apart([spec], "", Case())
    if not job.specs:
        _build(spec)
    else:
        work_on(job)
        if not job.outcomes:
            raise _unusable(spec, f"building it {job.stopped}")
        if isinstance(job.outcomes[0], CheckError):
            raise job.outcomes[0]
    return Check(
        name=spec,
        spec=spec,
        needs_expected=kind.needs_expected(argument),
        about_run=kind.about_run,
        version=fingerprint([written, argument, *([kind.rule] if kind.rule > 1 else [])])[:8],
    )


def _split(spec: str) -> tuple[str, str, CheckKind | None]:
    written, _, argument = spec.partition(":")
    written = written.strip().lower().replace("-", "_")
    return written, argument.strip(), CHECKS.get(written.removeprefix("not_"))


def _parts(spec: str) -> tuple[str, str, CheckKind]:
    if len(spec) > LONGEST_CHECK:
        raise CheckError(f"The check {quoted(spec)} is over {LONGEST_CHECK:,} characters long.")
    written, argument, kind = _split(spec)
    if kind is None:
        close = get_close_matches(written.removeprefix("not_")[:40], CHECKS, n=1)
        hint = f"Did you mean {close[0]}? " if close else ""
        raise CheckError(
            f"There is no check called {quoted(written)}. {hint}The checks are {', '.join(CHECKS)}."
        )
    return written, argument, kind


def _unusable(spec: str, cause: str) -> CheckError:
    written, _, kind = _parts(spec)
    example = f" For example: {written.removeprefix('not_')}:{kind.example}" if kind.example else ""
    return CheckError(f"The check {quoted(spec)} can't be used: {cause}.{example}")


def _job_apart(specs: Sequence[str], answer: str, case: Case) -> Job:
    """The checks that need a worker: patterns, schemas, and any that has much to read."""
    texts = (answer, case.input, case.expected, case.context, case.instructions)
    size = sum(len(text or "") for text in (*texts, *case.vars.values()))
    short = size <= _SHORT_TEXTS and sum(map(len, specs)) <= _SHORT_CHECKS
    kinds = {spec: _split(spec)[2] for spec in specs}
    apart = [
        spec
        for spec, kind in kinds.items()
        if kind and not kind.about_run and (kind.program or not short)
    ]
    return Job(apart, answer, case)


def _results(specs: Sequence[str], job: Job, run: Run) -> dict[str, CheckResult]:
    outcomes = [*job.outcomes, CheckResult(None, f"The check {job.stopped}.")]
    made, apart = dict(zip(job.specs, outcomes, strict=False)), set(job.specs)
    results = {}
    for spec in specs:
        outcome = made.get(spec) if spec in apart else apply_here(spec, job.answer, run)
        if isinstance(outcome, CheckError):
            results[spec] = CheckResult(None, str(outcome))
        elif outcome:
            results[spec] = outcome
    return results


def apply_here(spec: str, answer: str, run: Run) -> CheckResult | CheckError:
    """In this thread, with no limit on time or memory."""
    try:
        return _build(spec)(answer, run)
    except CheckError as error:
        return error


def _given_expected(test: Test) -> Test:
    def guarded(answer: str, run: Run) -> CheckResult:
        if not (run.case.expected or "").strip():
            return CheckResult(None, NO_EXPECTED)
        return test(answer, run)

    return guarded


def _reversed(test: Test) -> Test:
    def reverse(answer: str, run: Run) -> CheckResult:
        passed, reason = test(answer, run)
        return CheckResult(None if passed is None else not passed, reason)

    return reverse
