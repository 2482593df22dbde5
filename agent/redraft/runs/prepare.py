"""Choosing a variant's models and lessons, before any call is made."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.core.records import ModelRole, Variant
from redraft.core.settings import load_settings
from redraft.library.checking import options_of, requirements_of
from redraft.library.queries.lessons import lessons_to_carry
from redraft.models import ModelChoice, choose
from redraft.models.budget import check_priced
from redraft.models.choice import Team
from redraft.models.endpoints import AZURE_ENVIRONMENT, ENVIRONMENT, host_of
from redraft.models.errors import cannot_use_tools
from redraft.store.files import shelf_of
from redraft.strategies import find_strategy
from redraft.strategies.own_agent.shapes import Agent, check_agent
from redraft.strategies.plan import Plan, PlanPins
from redraft.strategies.strategy import Options
from redraft.tools import changing_tools, check_tools


def prepare(
    project: Project,
    variant: Variant,
    *,
    function: Agent | None = None,
    extra_tools: Sequence[Any] = (),
    pins: PlanPins | None = None,
) -> Plan:
    """A plan for any number of runs. `pins`, from `Plan.pins`, repeats a plan's choices."""
    strategy = find_strategy(variant.strategy)
    options, requirements = options_of(variant), requirements_of(variant)
    check_tools(variant.tools, extra_tools)
    if strategy.effort(variant, options).fewest_answers > 1 and (
        changing := changing_tools(variant.tools, extra_tools)
    ):
        raise RedraftError(
            f"The {strategy.name} strategy answers several times over, so it can't use "
            f"{changing[0]}, which changes things."
        )
    if function is not None:
        check_agent(function)
        if strategy.needs_author_model:
            raise RedraftError(
                f"The {strategy.name} strategy needs a model as author, not a function."
            )

    models = variant_models(variant, function=function is not None, pins=pins)
    plan = Plan(
        variant=variant,
        options=options,
        author=models.get("author"),
        critic=models.get("critic"),
        utility=models.get("utility"),
        requirements=requirements,
        lessons=tuple(_lessons(project, variant, options, pins)),
        extra_tools=tuple(extra_tools),
        function=function,
        shelf=shelf_of(project),
    )
    with_tools = [plan.author, plan.critic if variant.critic_tools else None]
    for choice in with_tools if variant.tools or extra_tools else ():
        if choice and not choice.calls_tools:
            raise cannot_use_tools(choice.name)
    if variant.max_cost is not None:
        check_priced(plan.models.values(), f"The spending limit of '{variant.name}'")
    return plan


def variant_models(
    variant: Variant,
    *,
    function: bool = False,
    pins: PlanPins | None = None,
    ask_hub: bool = True,
) -> dict[ModelRole, ModelChoice]:
    """The model of each role that a variant uses. A `function` takes the author's place."""
    strategy = find_strategy(variant.strategy)
    needed: dict[ModelRole, bool] = {
        "author": not function,
        "critic": strategy.has_critic,
        "utility": strategy.uses_utility or "translate" in variant.tools,
    }
    models: dict[ModelRole, ModelChoice] = {}
    for role in (role for role in needed if needed[role]):
        url = variant.agent_url if role == "author" else None
        if pinned := pins["models"].get(role) if pins else None:
            choice = choose(role, pinned["model"], base_url=url, ask_hub=ask_hub)
            _refuse_another_host(choice, pinned["host"])
            # A setting that was pinned as None must not pick up what Settings has gained since.
            models[role] = replace(
                choice,
                temperature=pinned["temperature"],
                reasoning_effort=pinned["reasoning_effort"],
                max_tokens=pinned["max_tokens"],
            )
        else:
            author = None if variant.agent_url else models.get("author")
            team = Team([author.address] if author else [])
            wanted = _wanted(variant, role)
            models[role] = choose(role, **wanted, base_url=url, team=team, ask_hub=ask_hub)
    return models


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


def _refuse_another_host(choice: ModelChoice, host: str) -> None:
    """Another shell gives these endpoints another address, with no one having chosen it."""
    now = host_of(choice.address)
    if choice.endpoint_name in (ENVIRONMENT, AZURE_ENVIRONMENT) and host not in ("", now):
        raise RedraftError(
            f"This began with {choice.name} at {host}, and the variables now name {now}. Nothing "
            "was sent there. Set them as they were, or start afresh."
        )


def _lessons(
    project: Project, variant: Variant, options: Options, pins: PlanPins | None
) -> list[str]:
    """Read once for a plan, so that no run of an eval learns from another."""
    if pins is not None:
        return pins["lessons"]
    return lessons_to_carry(project, variant.name, options.lessons_carried)
