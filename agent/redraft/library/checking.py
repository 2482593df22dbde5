"""What can be wrong with a variant on any machine, whatever its keys and models."""

from pydantic import ValidationError

from redraft.core.errors import RedraftError, explain
from redraft.core.records import Variant
from redraft.scorers.checks import Check, parse_check
from redraft.strategies import find_strategy
from redraft.strategies.strategy import Options


def check_variant(variant: Variant) -> None:
    """Raise for what is wrong with a variant on any machine, whatever its keys and models."""
    options_of(variant)
    requirements_of(variant)
    if variant.fallback.strip() and variant.deliver_best_attempt:
        raise RedraftError(
            f"'{variant.name}' has a fallback, and also delivers its best attempt. Choose one."
        )


def options_of(variant: Variant) -> Options:
    try:
        return find_strategy(variant.strategy).options.model_validate(variant.options).of(variant)
    except ValidationError as error:
        raise RedraftError(
            f"The options of '{variant.name}' don't suit {variant.strategy}. {explain(error)}."
        ) from None


def requirements_of(variant: Variant) -> tuple[Check, ...]:
    checks = tuple(parse_check(spec) for spec in variant.requirements)
    for check in checks:
        if check.needs_expected:
            raise RedraftError(
                f"'{check.name}' can't be a requirement: it needs the expected answer, which the "
                "agent must never learn. Use it as a check in an eval."
            )
        if check.about_run and "tool_used" not in check.name.lower():
            raise RedraftError(
                f"'{check.name}' can't be a requirement, as no revision could mend it. Set the "
                "variant's max_cost or max_seconds instead."
            )
    return checks
