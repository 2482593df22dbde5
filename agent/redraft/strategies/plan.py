"""A variant made ready to run: checked, with its models chosen."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from redraft.models import ModelChoice
from redraft.records import Case, Variant, fingerprint
from redraft.scorers.checks import Check
from redraft.strategies.own_function import takes
from redraft.strategies.strategy import Options, Strategy
from redraft.strategies.template import opening_messages


@dataclass(frozen=True)
class Plan:
    """`author` is None where the user's own `function` answers; other roles, where unused."""

    variant: Variant
    strategy: Strategy
    options: Options
    author: ModelChoice | None
    critic: ModelChoice | None = None
    utility: ModelChoice | None = None
    requirements: tuple[Check, ...] = ()
    lessons: tuple[str, ...] = ()
    extra_tools: tuple[Any, ...] = ()
    function: Callable[..., Any] | None = None

    @property
    def author_name(self) -> str:
        if self.author:
            return self.author.name
        return f"function:{getattr(self.function, '__name__', type(self.function).__name__)}"

    @property
    def is_own_agent(self) -> bool:
        return bool(self.function or self.variant.agent_url)

    def seen(self, case: Case) -> str:
        """Equal for cases that the author can't tell apart."""
        variables = case.vars if self.function and takes(self.function, "vars") else {}
        return fingerprint([opening_messages(self.variant, case), variables])

    def pins(self) -> dict[str, Any]:
        """JSON from which `prepare` makes this plan again, whatever Settings says by then."""
        roles = {"author": self.author, "critic": self.critic, "utility": self.utility}
        models = {
            role: {
                "model": choice.ref,
                "temperature": choice.temperature,
                "reasoning_effort": choice.reasoning_effort,
                "max_tokens": choice.max_tokens,
            }
            for role, choice in roles.items()
            if choice
        }
        return {"models": models, "lessons": list(self.lessons)}
