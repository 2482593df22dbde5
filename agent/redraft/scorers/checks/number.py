"""The `number` check: the answer's final number against the expected one."""

import re
from decimal import Decimal

from redraft.records import Run
from redraft.scorers.checks.base import CheckError, CheckResult, Test, quoted
from redraft.scorers.numbers import final_number, format_number

_ARGUMENT = re.compile(
    r"(?:=\s*(?P<target>[^±]+?)\s*(?:$|(?=±|\+-)))?(?:(?:±|\+-)?\s*"
    r"(?P<tolerance>(?:\d+\.?\d*|\.\d+)(?:e-?\d{1,3})?)\s*(?P<percent>%)?)?",
    re.IGNORECASE,
)


def lacks_target(argument: str) -> bool:
    return not argument.startswith("=")


def number(argument: str) -> Test:
    parts = _ARGUMENT.fullmatch(argument)
    target = final_number(parts["target"]) if parts and parts["target"] else None
    if parts is None or (parts["target"] and target is None):
        raise CheckError("it takes a tolerance (0.01 or 2%) or a target (=42 or =42+-0.5)")
    tolerance = Decimal(parts["tolerance"]) if parts["tolerance"] else None
    relative = bool(parts["percent"])
    within = f" to within {parts['tolerance']}{parts['percent'] or ''}" if tolerance else ""

    def test(answer: str, run: Run) -> CheckResult:
        expected = run.case.expected or ""
        wanted = target if target is not None else final_number(expected)
        if wanted is None:
            return CheckResult(None, f"The expected answer, {quoted(expected)}, has no number.")
        goal = f"expected {format_number(wanted)}{within}"
        found = final_number(answer)
        if found is None:
            return CheckResult(False, f"It has no number; {goal}.")
        if tolerance is None:
            # Only enough to forgive floating-point dust, as in 0.30000000000000004.
            allowed = min(Decimal("1e-6"), abs(wanted) * Decimal("1e-9"))
        else:
            allowed = abs(wanted) * tolerance / 100 if relative else tolerance
        close = abs(found - wanted) <= allowed
        return CheckResult(close, f"The final number is {format_number(found)}; {goal}.")

    return test
