"""The `choice` check, for multiple choice and for yes or no."""

from string import ascii_uppercase

from redraft.core.records import Run
from redraft.scorers.checks.base import CheckResult, Test, quoted

_USUAL_LETTERS = "ABCDEFGH"


def choice(argument: str) -> Test:
    from redraft.scorers.reading.choices import NO, YES, expected_option, options_of, read_choice

    def test(answer: str, run: Run) -> CheckResult:
        options = options_of(run.case)
        accepted = [argument] if argument else run.case.accepted
        wanted = [found for each in accepted if (found := expected_option(each, options))]
        if not wanted:
            return CheckResult(
                None,
                f"The expected answer, {quoted(accepted[0])}, is not a letter, yes or no, or an "
                "option that the question lists.",
            )
        letters = ascii_uppercase if set(wanted) - set(_USUAL_LETTERS) else _USUAL_LETTERS
        named, outright = read_choice(
            answer, options or dict.fromkeys(letters, ""), yes_or_no=wanted[0] in (YES, NO)
        )
        goal = f"expected {' or '.join(wanted)}"
        if not named:
            return CheckResult(False, f"It chooses nothing; {goal}.")
        if len(named) == 1:
            return CheckResult(named[0] in wanted, f"It chooses {named[0]}; {goal}.")
        several = " and ".join(named)
        if outright or not set(named) & set(wanted):
            return CheckResult(False, f"It hedges between {several}; {goal}.")
        return CheckResult(None, f"It discusses {several}, and marks none as its answer; {goal}.")

    return test
