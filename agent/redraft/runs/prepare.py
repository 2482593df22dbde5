"""Checking a variant and choosing its models, before any call is made."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from pydantic import ValidationError

from redraft.history.lessons import lessons_to_carry
from redraft.models import ModelChoice, choose, estimate_cost
from redraft.records import ModelRole, RedraftError, Variant
from redraft.scorers.checks import Check, parse_check
from redraft.settings import load_settings
from redraft.strategies import find_strategy
from redraft.strategies.plan import Plan
from redraft.strategies.strategy import Options
from redraft.tools import check_tools


def check_variant(variant: Variant) -> None:
    """Raise for what is wrong with a variant on any machine, whatever its keys and models."""
    _options(variant)
    _requirements(variant)


def prepare(
    variant: Variant,
    *,
    function: Callable[..., Any] | None = None,
    extra_tools: Sequence[Any] = (),
    pins: dict[str, Any] | None = None,
) -> Plan:
    """A plan for any number of runs. `pins`, from `Plan.pins`, repeats a plan's choices."""
    strategy = find_strategy(variant.strategy)
    options, requirements = _options(variant), _requirements(variant)
    check_tools(variant.tools)
    if function and strategy.needs_author_model:
        raise RedraftError(f"The {strategy.name} strategy needs a model as author, not a function.")

    def model(role: ModelRole, needed: bool) -> ModelChoice | None:
        if not needed:
            return None
        pinned = (pins or {}).get("models", {}).get(role) or {}
        base_url = variant.agent_url if role == "author" else None
        choice = choose(role, **(pinned or _wanted(variant, role)), base_url=base_url)
        # A setting that was pinned as None must not pick up what Settings has gained since.
        return replace(choice, **{key: pinned[key] for key in pinned.keys() - {"model"}})

    plan = Plan(
        variant=variant,
        strategy=strategy,
        options=options,
        author=model("author", function is None),
        critic=model("critic", strategy.has_critic),
        utility=model("utility", strategy.uses_utility or "translate" in variant.tools),
        requirements=requirements,
        lessons=tuple(_lessons(variant, options, pins)),
        extra_tools=tuple(extra_tools),
        function=function,
    )
    _check_limit_can_hold(plan)
    return plan


def explain(error: ValidationError) -> str:
    """Pydantic's complaints, each as `key: what is wrong`."""
    return "; ".join(
        f"{'.'.join(map(str, each['loc'])) or 'it'}: "
        + ("no such key" if each["type"] == "extra_forbidden" else each["msg"])
        for each in error.errors()[:5]
    )


def _wanted(variant: Variant, role: ModelRole) -> dict[str, Any]:
    if role == "author":
        return variant.model_dump(
            include={"model", "temperature", "reasoning_effort", "max_tokens"}
        )
    if role == "critic" and variant.critic_model:
        return {"model": variant.critic_model}
    # A role with no model of its own follows the variant's author.
    settings = load_settings().roles.get(role)
    follows_author = not variant.agent_url and not (settings and settings.model)
    return {"model": variant.model if follows_author else None}


def _lessons(variant: Variant, options: Options, pins: dict[str, Any] | None) -> list[str]:
    """Read once for a plan, so that no run of an eval learns from another."""
    if pins is not None:
        return pins.get("lessons", [])
    return lessons_to_carry(variant.name, options.lessons_carried)


def _options(variant: Variant) -> Options:
    try:
        return find_strategy(variant.strategy).options.model_validate(variant.options)
    except ValidationError as error:
        raise RedraftError(
            f"The options of '{variant.name}' don't suit {variant.strategy}. {explain(error)}."
        ) from None


def _requirements(variant: Variant) -> tuple[Check, ...]:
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


def _check_limit_can_hold(plan: Plan) -> None:
    if plan.variant.max_cost is None:
        return
    for choice in filter(None, (plan.author, plan.critic, plan.utility)):
        if estimate_cost(choice, 1, 1) is None:
            raise RedraftError(
                f"'{plan.variant.name}' has a spending limit, but the price of {choice.name} is "
                "unknown. Give its price in Settings, or remove the limit."
            )
