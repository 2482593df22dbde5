"""The rules that an answer breaks, and what is delivered in place of one that breaks any."""

from collections.abc import Sequence

from redraft.core.records import Round, Run, Variant
from redraft.strategies import find_strategy

DEFAULT_FALLBACK = "Sorry, I can't give you a reliable answer to that. Please ask a person."


def unmet_requirements(variant: Variant, answer: Round) -> list[str]:
    """As they were typed, without the reasons, which may quote the answer."""
    unmet = answer.details.get("unmet", [])
    rules = dict.fromkeys(variant.requirements)
    return [rule for rule in rules if any(each.startswith(f"{rule}: ") for each in unmet)]


def violations_of(variant: Variant, rounds: Sequence[Round], number: int) -> list[str]:
    """A principle that was never checked counts as broken, and one that a person waived doesn't."""
    options = find_strategy(variant.strategy).options.model_validate(variant.options).of(variant)
    checked = rounds[rounds[number].details.get("same_as", number)]
    findings = checked.details.get("principles", [])
    met = {each["principle"] for each in findings if each["result"] == "passed"}
    if checked.critique:
        met |= {issue.criterion for issue in checked.critique.issues if issue.overruled}
    unfollowed = [principle for principle in options.rules if principle not in met]
    return [*unmet_requirements(variant, rounds[number]), *unfollowed]


def hold_to_rules(run: Run) -> None:
    """A customer always gets a fallback. An eval gets none, as it scores and shows the attempt."""
    if run.delivered_round is None:
        return
    variant = run.variant
    run.violations = violations_of(variant, run.rounds, run.delivered_round)
    if run.violations and not variant.deliver_best_attempt and run.source != "eval":
        default = DEFAULT_FALLBACK if run.source == "live" else None
        run.fallback = variant.fallback.strip() or default
