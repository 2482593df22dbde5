"""A variant or the user's own agent, as Python and the command line name them."""

from pathlib import Path
from typing import TypeGuard

from redraft.core import user_code
from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.core.records import Variant
from redraft.library.queries.variants import UnknownVariant
from redraft.library.variants import make_variant, resolve_variant
from redraft.strategies.own_agent.shapes import Agent, agent_name, check_agent, is_agent


def resolve_agent(project: Project, given: object) -> tuple[Variant, Agent | None]:
    """A variant; an agent, which answers directly; or a variant and its author, as a pair.

    It imports `module:attribute`, so text from a screen, a file or a request must never come here.
    """
    if is_pair(given):
        return resolve_variant(project, given[0]), given[1]
    if not isinstance(given, str | Path | Variant):
        if not is_agent(given) and not hasattr(given, "add_node"):
            raise RedraftError(
                "A variant is a saved name, a YAML file, a Variant or your own agent, not "
                f"{type(given).__name__}."
            )
        return _alone(agent_name(given), given)
    try:
        return resolve_variant(project, given), None
    except UnknownVariant:
        if not user_code.names_code(str(given)):
            raise
    return _alone(str(given), user_code.load(str(given)))


def is_pair(given: object) -> TypeGuard[tuple[str | Path | Variant, Agent]]:
    if not isinstance(given, tuple) or len(given) != 2:
        return False
    return isinstance(given[0], str | Path | Variant) and is_agent(given[1])


def _alone(name: str, agent: object) -> tuple[Variant, Agent]:
    return make_variant({"name": name, "strategy": "direct"}), check_agent(agent)
