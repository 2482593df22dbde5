"""What every kind of check is made of."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from redraft.core.errors import RedraftError
from redraft.core.records import Run


class CheckError(RedraftError):
    """A check that is written wrongly."""


class CheckResult(NamedTuple):
    """`passed` is None when the check could not decide, which is never a pass or a failure."""

    passed: bool | None
    reason: str


Test = Callable[[str, Run], CheckResult]


@dataclass(frozen=True)
class CheckKind:
    """One entry of the registry. `maker`, a "module.function" here, turns the argument into a test.

    Raise `rule` whenever a verdict could change, so that old and new scores never pair. The
    argument of a `program` is built and run only in a process that can be killed.
    """

    title: str
    example: str
    help: str
    maker: str
    needs_expected: Callable[[str], bool] = lambda argument: False
    about_run: bool = False
    program: bool = False
    rule: int = 1


def without_argument(argument: str) -> bool:
    """For checks that fall back on the case's expected answer."""
    return not argument


def limit(argument: str) -> float:
    try:
        value = float(argument)
    except ValueError:
        value = math.nan
    if not 0 <= value < math.inf:
        raise CheckError("it needs a number, zero or more, after the colon")
    return value


def quoted(text: str, longest: int = 80) -> str:
    short = " ".join(text[: longest * 4].split())
    return f"“{short[:longest]}…”" if len(short) > longest else f"“{short}”"
