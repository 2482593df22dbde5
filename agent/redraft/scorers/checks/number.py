"""The `number` check: the number that an answer gives against the expected one."""

import re
from decimal import Decimal

from redraft.core.records import Run
from redraft.scorers.checks.base import CheckError, CheckResult, Test, quoted

_ARGUMENT = re.compile(
    r"(?:=\s*(?P<target>[^±]+?)\s*(?:$|(?=±|\+-)))?(?:(?P<within>±|\+-)?\s*"
    r"(?P<tolerance>(?:\d+(?:\.\d*)?|\.\d+)(?:e-?\d{1,3})?)\s*(?P<percent>%)?)?",
    re.IGNORECASE,
)
_LARGEST_BARE_PERCENTAGE = 10


def lacks_target(argument: str) -> bool:
    return not argument.startswith("=")


def number(argument: str) -> Test:
    # Their patterns take a while to compile, which most commands needn't wait for.
    from redraft.scorers.reading.notation import format_number
    from redraft.scorers.reading.numbers import read_answer, read_expected

    parts = _ARGUMENT.fullmatch(argument)
    target = read_expected(parts["target"]).value if parts and parts["target"] else None
    if parts is None or (parts["target"] and target is None):
        raise CheckError("it takes a tolerance (+-0.01 or +-2%) or a target (=42 or =42+-0.5)")
    tolerance = Decimal(parts["tolerance"]) if parts["tolerance"] else None
    relative = bool(parts["percent"])
    if tolerance is not None and not parts["within"] and not _only_a_tolerance(tolerance, relative):
        raise CheckError(
            f"{argument} could be the answer or a tolerance. Write number:={argument} for that "
            f"answer, or number:+-{argument} for anything so near to the expected one"
        )
    within = f" to within {parts['tolerance']}{parts['percent'] or ''}" if tolerance else ""

    def is_close(found: Decimal, wanted: Decimal) -> bool:
        if tolerance is None:
            # Only enough to forgive floating-point dust, as in 0.30000000000000004.
            return abs(found - wanted) <= min(Decimal("1e-6"), abs(wanted) * Decimal("1e-9"))
        return abs(found - wanted) <= (abs(wanted) * tolerance / 100 if relative else tolerance)

    def test(answer: str, run: Run) -> CheckResult:
        wanted = [] if target is None else [target]
        for expected in run.case.accepted if target is None else []:
            value, unclear = read_expected(expected)
            if value is not None:
                wanted.append(value)
            elif unclear:
                return CheckResult(None, f"The expected {quoted(unclear)} is not one number.")
        if not wanted:
            expected = quoted(run.case.expected or "")
            return CheckResult(None, f"The expected answer, {expected}, has no number.")
        goal = f"expected {' or '.join(map(format_number, wanted))}{within}"
        found, unclear = read_answer(answer, run.question)
        if unclear:
            return CheckResult(None, f"{quoted(unclear)} can't be read as one number; {goal}.")
        if found is None:
            return CheckResult(False, f"It gives no number; {goal}.")
        close = any(is_close(found, each) for each in wanted)
        return CheckResult(close, f"The final number is {format_number(found)}; {goal}.")

    return test


def _only_a_tolerance(size: Decimal, relative: bool) -> bool:
    """Small round ones, such as 0.01 and 2%, are plain without a +- before them."""
    if relative:
        return 0 < size <= _LARGEST_BARE_PERCENTAGE
    return 0 < size < 1 and len(size.normalize().as_tuple().digits) == 1
