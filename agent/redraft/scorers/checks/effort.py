"""Checks on how an answer was made: tools, cost and time."""

import json
import re

from redraft.core.records import Call, Run
from redraft.scorers.checks.base import CheckError, CheckResult, Test, limit, quoted
from redraft.tables import column_key
from redraft.tools.calling import arguments_of

_ARGUMENT = re.compile(r'\s*([\w.-]+)\s*(?:=\s*("(?:[^"\\]|\\.)*"\s*|[^,"]*))?(?:,|$)')
_VARIABLE = re.compile(r"\{\{ *(.+?) *\}\}")


def tool_used(argument: str) -> Test:
    names, bracket, listed = argument.partition("(")
    wanted = {name.strip().casefold() for name in names.split("|")} - {""}
    required = _required(listed) if bracket else {}

    def test(answer: str, run: Run) -> CheckResult:
        # What the critic looked up is not the author's doing.
        calls = [
            c for c in run.calls if c.role == "tool" and c.parameters.get("asked_by") != "critic"
        ]
        used = sorted({call.model for call in calls})
        if not used and run.made_elsewhere:
            return CheckResult(
                None, "It was made elsewhere, so the tools that it used are unknown."
            )
        columns = {column_key(name): value for name, value in run.case.vars.items()}
        values = {}
        for name, written in required.items():
            variable = _VARIABLE.fullmatch(written)
            values[name] = columns.get(column_key(variable[1]), "").strip() if variable else written
            if not values[name]:
                return CheckResult(None, f"The case has no value for {written}.")
        if not used:
            return CheckResult(False, "It used no tool.")
        calls = [call for call in calls if not wanted or call.model.casefold() in wanted]
        if not calls:
            missing = " or ".join(sorted(wanted))
            return CheckResult(False, f"It used {', '.join(used)}, but not {missing}.")
        return _with(values, calls) if values else CheckResult(True, f"It used {', '.join(used)}.")

    return test


def _required(listed: str) -> dict[str, str]:
    """A name alone takes the case's variable of that name."""
    rest, required = listed.removesuffix(")"), {}
    while found := _ARGUMENT.match(rest):
        value = (found[2] or f"{{{{{found[1]}}}}}").strip()
        required[found[1]], rest = (
            re.sub(r"\\(.)", r"\1", value[1:-1]) if value[:1] == '"' else value,
            rest[found.end() :],
        )
    if rest.strip() or not required or not listed.endswith(")"):
        raise CheckError("write its arguments as in refund(order_id={{order}}, amount=20)")
    return required


def _with(values: dict[str, str], calls: list[Call]) -> CheckResult:
    """One right look-up is enough. But one wrong refund is not undone by a right one."""
    taken = [(call, given) for call in calls if (given := arguments_of(call)) is not None]
    wrong = [
        call
        for call, given in taken
        if not all(_same(given.get(name), value) for name, value in values.items())
    ]
    passed = len(wrong) < len(taken) and not any(call.parameters.get("changes") for call in wrong)
    expected = ", ".join(f"{name}={value}" for name, value in values.items())
    if passed:
        return CheckResult(True, f"It called {calls[0].model} with {expected}.")
    call = (wrong or calls)[0]
    sent = quoted(str(call.messages[0].get("content") if call.messages else ""), 200)
    return CheckResult(False, f"It called {call.model} with {sent}, and not with {expected}.")


def _same(given: object, wanted: str) -> bool:
    if isinstance(given, str):
        return given.strip().casefold() == wanted.casefold()
    try:
        value = json.loads(wanted.lower() if isinstance(given, bool) else wanted)
    except ValueError:
        return False
    return value == given and isinstance(value, bool) == isinstance(given, bool)


def max_cost(argument: str) -> Test:
    most = limit(argument.removeprefix("$"))

    def test(answer: str, run: Run) -> CheckResult:
        if (cost := run.cost) is None:
            return CheckResult(None, "The cost is unknown. Give the model a price in Settings.")
        return CheckResult(cost <= most, f"It cost ${cost:.6f}; the limit is ${most:.6f}.")

    return test


def max_seconds(argument: str) -> Test:
    most = limit(argument.removesuffix("s"))

    def test(answer: str, run: Run) -> CheckResult:
        seconds = run.seconds
        if seconds is None:
            times = [call.seconds for call in run.calls if call.scorer is None]
            if not any(times):
                return CheckResult(None, "The time that it took is unknown.")
            seconds = sum(times)
        return CheckResult(seconds <= most, f"It took {seconds:.2f} s; the limit is {most:g} s.")

    return test
