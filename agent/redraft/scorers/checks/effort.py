"""Checks on how an answer was made: tools, cost and time."""

from redraft.core.records import Run
from redraft.scorers.checks.base import CheckResult, Test, limit


def tool_used(argument: str) -> Test:
    wanted = {name.strip().casefold() for name in argument.split("|")} - {""}

    def test(answer: str, run: Run) -> CheckResult:
        # What the critic looked up is not the author's doing.
        tools = [call for call in run.calls if call.role == "tool"]
        used = sorted({c.model for c in tools if c.parameters.get("asked_by") != "critic"})
        if not used and (run.source == "import" or run.details.get("made_elsewhere")):
            return CheckResult(
                None, "It was made elsewhere, so the tools that it used are unknown."
            )
        if not used:
            return CheckResult(False, "It used no tool.")
        if wanted and not wanted & {name.casefold() for name in used}:
            missing = " or ".join(sorted(wanted))
            return CheckResult(False, f"It used {', '.join(used)}, but not {missing}.")
        return CheckResult(True, f"It used {', '.join(used)}.")

    return test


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
