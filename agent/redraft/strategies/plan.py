"""A variant made ready to run: checked, with its models chosen."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from typing_extensions import TypedDict

from redraft.core.errors import RedraftError
from redraft.core.records import Case, Variant, fingerprint
from redraft.models import ModelChoice
from redraft.models.choice import Team
from redraft.models.endpoints import host_of
from redraft.scorers.checks import Check
from redraft.strategies import find_strategy
from redraft.strategies.own_agent.shapes import Agent, agent_name, variables_for
from redraft.strategies.strategy import Options, Strategy
from redraft.strategies.template import opening_messages
from redraft.tools import web_tools
from redraft.tools.attached.briefing import Briefing
from redraft.tools.attached.contents import Shelf


class ModelPin(TypedDict):
    """`host` is empty if it was never recorded."""

    model: str
    host: str
    temperature: float | None
    reasoning_effort: str | None
    max_tokens: int | None


class PlanPins(TypedDict):
    models: dict[str, ModelPin]
    lessons: list[str]


@dataclass(frozen=True)
class Plan:
    """`author` is None where the user's own `function` answers; other roles, where unused."""

    variant: Variant
    options: Options
    author: ModelChoice | None
    critic: ModelChoice | None = None
    utility: ModelChoice | None = None
    requirements: tuple[Check, ...] = ()
    lessons: tuple[str, ...] = ()
    extra_tools: tuple[Any, ...] = ()
    function: Agent | None = None
    shelf: Shelf | None = None

    @property
    def strategy(self) -> Strategy:
        return find_strategy(self.variant.strategy)

    @property
    def author_name(self) -> str:
        return self.author.name if self.author else f"function:{agent_name(self.function)}"

    @property
    def is_own_agent(self) -> bool:
        return self.function is not None or bool(self.variant.agent_url)

    @property
    def models(self) -> dict[str, ModelChoice]:
        """By role, those that it uses."""
        roles = {"author": self.author, "critic": self.critic, "utility": self.utility}
        return {role: choice for role, choice in roles.items() if choice}

    @cached_property
    def wording(self) -> str | None:
        """The set of built-in prompts that suits its model, and a hash that an edit changes."""
        if not self.strategy.wording:
            return None
        reader = self.critic or self.author
        size = "full"
        if reader and reader.small:
            size = "short" if reader.short_prompts else "embedded"
        return f"{size}-{fingerprint(self.strategy.wording)[:6]}"

    def tools_off(self, case: Case) -> list[str]:
        """A pasted document can be private, and can tell the model to send it somewhere."""
        guarded = case.has_material and not self.variant.web_with_context
        return web_tools(self.variant.tools) if guarded else []

    def seen(self, case: Case) -> str:
        """Equal for cases that the author can't tell apart."""
        variables = {} if self.function is None else variables_for(self.function, case)
        files = [each.model_dump() for each in case.attachments]
        canned = [case.tool_results] if case.tool_results else []
        return fingerprint([opening_messages(self.variant, case), variables, *files, *canned])

    def briefing(self, case: Case) -> Briefing | None:
        """Raises if an attachment is gone, or is a table that the author could only guess at."""
        if not case.attachments:
            return None
        assert self.shelf
        able = bool(self.author and self.author.calls_tools and self.variant.max_tool_steps)
        asked = [turn.content for turn in case.turns if turn.role == "user"][-1:]
        briefing = Briefing(
            [self.shelf.open(each) for each in case.attachments],
            "\n".join([*asked, case.input or " ".join(case.vars.values())]),
            small_model=any(each.small for each in self.models.values()),
            has_tools=able and not self.is_own_agent,
        )
        if briefing.tables and not briefing.has_tools:
            who = "Your own agent" if self.is_own_agent else self.author_name
            why = "has no tool steps" if not self.variant.max_tool_steps else "can't use our tools"
            raise RedraftError(
                f"{briefing.tables[0].source.name} is a table, which a model reads by querying it. "
                f"{who} {why}. Choose a model that calls tools, such as SmolLM3-3B or a hosted one."
            )
        return briefing

    def pins(self) -> PlanPins:
        """JSON from which `prepare` makes this plan again, whatever Settings says by then."""
        models: dict[str, ModelPin] = {
            role: {
                "model": choice.ref,
                "host": host_of(choice.address),
                "temperature": choice.temperature,
                "reasoning_effort": choice.reasoning_effort,
                "max_tokens": choice.max_tokens,
            }
            for role, choice in self.models.items()
        }
        return {"models": models, "lessons": list(self.lessons)}


def team_of(plans: Sequence[Plan]) -> Team:
    return Team(
        {plan.author.address for plan in plans if plan.author and not plan.is_own_agent},
        {plan.author_name for plan in plans},
        {plan.critic.name for plan in plans if plan.critic},
    )
