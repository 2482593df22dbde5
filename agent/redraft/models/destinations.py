"""Saying, before any work starts, which endpoints will get the text."""

from collections.abc import Iterable, Mapping
from urllib.parse import urlsplit

from redraft.core.records import ModelRole
from redraft.core.wording import joined
from redraft.models.choice import ModelChoice
from redraft.models.endpoints import AGENT

_HERE = "the embedded model on this machine"


def sent_to(uses: Iterable[tuple[str, ModelChoice]], web_tools: Iterable[str] = ()) -> str:
    """A sentence, from each role with its model. Empty if nothing is sent anywhere."""
    roles: dict[str, dict[str, None]] = {}
    for role, choice in uses:
        roles.setdefault(place_of(choice), {})[role] = None
    places = [
        f"{place} for the {joined(list(names))}" if len(roles) > 1 else place
        for place, names in roles.items()
    ]
    sentences = [f"Text goes to {', and to '.join(places)}."] if places else []
    if tools := list(dict.fromkeys(web_tools)):
        sentences.append(f"What the model looks up goes to the web, through {joined(tools)}.")
    return " ".join(sentences)


def who_answers(models: Mapping[ModelRole, ModelChoice]) -> str:
    """Such as "gpt-6-luna writes, and reviews its own answer." """
    author, critic = models.get("author"), models.get("critic")
    if author is None or critic is None:
        return f"{author.name} answers." if author else ""
    reviewer = "reviews its own answer" if critic.ref == author.ref else f"{critic.name} reviews"
    return f"{author.name} writes, and {reviewer}."


def place_of(choice: ModelChoice) -> str:
    if choice.endpoint is None:
        return _HERE
    if choice.endpoint.api == "python":
        return f"your chat model {choice.name}"
    name = "your agent" if choice.endpoint_name == AGENT else choice.endpoint_name
    return f"{name} ({urlsplit(choice.address).netloc})"
