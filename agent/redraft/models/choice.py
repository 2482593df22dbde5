"""From a role, and perhaps a model's name, to exactly what will be called."""

import os
import re
from collections.abc import Collection
from dataclasses import dataclass, field, replace

from redraft.models.embedded.catalogue import find_embedded, pick_embedded
from redraft.models.endpoints import AGENT, EMBEDDED, list_endpoints
from redraft.models.errors import ModelError
from redraft.models.listing import UNNAMED, default_model, list_models, pick_model
from redraft.records import ModelRole
from redraft.settings import Endpoint, RoleSettings, Settings, clean_url, load_settings, secret


@dataclass(frozen=True)
class ModelChoice:
    """A model, where it is and what to send it. It holds no key, so it is safe to show."""

    name: str
    endpoint_name: str
    endpoint: Endpoint | None = field(default=None, hash=False)
    """None for the embedded model, whose server starts on the first call."""
    temperature: float | None = None
    reasoning_effort: str | None = None
    max_tokens: int | None = None
    notice: str = field(default="", compare=False)
    """Why this isn't the usual embedded model, if it isn't."""

    @property
    def ref(self) -> str:
        """The text that `choose` takes back to give this model again."""
        return f"{self.name}@{self.endpoint_name}"

    @property
    def small(self) -> bool:
        """Whether this is the embedded model, whose prompts must be short."""
        return self.endpoint is None


def choose(
    role: ModelRole,
    model: str | None = None,
    *,
    temperature: float | None = None,
    reasoning_effort: str | None = None,
    max_tokens: int | None = None,
    base_url: str | None = None,
) -> ModelChoice:
    """The model for a role. Arguments win over Settings; `base_url` is the user's own agent.

    With no model named anywhere this asks the endpoint for its list, so it may block briefly.
    """
    model = (model or "").strip()
    if base_url:
        agent = Endpoint(name=AGENT, url=clean_url(base_url), api="chat")
        name = model.removesuffix(f"@{AGENT}") or UNNAMED
        return ModelChoice(name, AGENT, agent, temperature, reasoning_effort, max_tokens)

    settings = load_settings()
    name, endpoint = _locate(role, model, settings)
    notice = ""
    if endpoint is None:
        name, notice = pick_embedded(name, settings)
    preset = settings.roles.get(role) or RoleSettings()
    choice = ModelChoice(
        name=name or default_model(endpoint, role) if endpoint else name,
        endpoint_name=endpoint.name if endpoint else EMBEDDED,
        endpoint=endpoint,
        temperature=preset.temperature if temperature is None else temperature,
        reasoning_effort=reasoning_effort or preset.reasoning_effort,
        max_tokens=max_tokens or preset.max_tokens,
        notice=notice,
    )
    if role == "judge" and endpoint and not model and not named_model(role, settings):
        critic = _split(role_model("critic", settings) or choice.ref)[0]
        return apart_from(choice, [choice.name], [critic])
    return choice


def apart_from(
    judge: ModelChoice, authors: Collection[str], critics: Collection[str]
) -> ModelChoice:
    """A model on the same endpoint that is no author or critic, or failing that no critic."""
    if judge.endpoint is None or judge.name not in {*authors, *critics}:
        return judge
    try:
        listed = list_models(judge.endpoint)
    except ModelError:
        return judge
    for avoided in ({*authors, *critics}, critics):
        if judge.name not in avoided:
            break
        # A dated snapshot of a model is still that model.
        families = set(map(undated, avoided))
        if others := [each for each in listed if undated(each.name) not in families]:
            return replace(judge, name=pick_model(others, "judge"))
    return judge


def undated(name: str) -> str:
    return re.sub(r"[-@:](latest|\d{4}-?\d\d-?\d\d|\d{4})$", "", name)


def named_model(role: ModelRole, settings: Settings | None = None) -> str | None:
    """The model that was set for this role, or for every role."""
    return role_model(role, settings) or secret("REDRAFT_MODEL")


def falls_back(role: ModelRole, model: str | None = None) -> bool:
    """Whether this would be the embedded model only because no endpoint is set up."""
    settings = load_settings()
    named = model or named_model(role, settings) or role_model("author", settings)
    chosen = named or settings.embedded_model or os.environ.get("REDRAFT_EMBEDDED_MODEL")
    return not chosen and not list_endpoints(settings)


def preview(role: ModelRole, model: str | None = None) -> ModelChoice:
    """What `choose` would most likely give, for screens: it never waits for the model hub."""
    settings = load_settings()
    name, endpoint = _locate(role, (model or "").strip(), settings)
    if endpoint is not None:
        return choose(role, model)
    name, notice = pick_embedded(name, settings, ask_hub=False)
    return ModelChoice(name, EMBEDDED, notice=notice)


def role_model(role: ModelRole, settings: Settings | None = None) -> str | None:
    """The model that was set for this very role, if one was."""
    preset = (settings or load_settings()).roles.get(role)
    return preset.model if preset else None


def _locate(role: ModelRole, model: str, settings: Settings) -> tuple[str, Endpoint | None]:
    """A model's name, empty if it is still to be picked, and its endpoint."""
    endpoints = {endpoint.name: endpoint for endpoint in list_endpoints(settings)}
    usual = named_model(role, settings) or role_model("author", settings)
    name, place = _split(model or usual or "")
    if place is None and model and usual:
        # A bare name means another model on the role's own endpoint.
        place = _split(usual)[1]
        place = place if place in endpoints else None
    if place == EMBEDDED or (place is None and not endpoints):
        return name, None
    if place is None and find_embedded(name, exact=True):
        return name, None
    if place is not None and place not in endpoints:
        known = ", ".join([*endpoints, EMBEDDED])
        raise ModelError(
            f'The model "{name}" is on an endpoint called "{place}", which is not set up. '
            f"Add it in Settings, or use one of: {known}.",
            "unknown_model",
        )
    return name, endpoints[place or next(iter(endpoints))]


def _split(ref: str) -> tuple[str, str | None]:
    """Some models have an @ of their own, as in @cf/meta/llama and claude@20250219."""
    name, at, place = ref.rpartition("@")
    return (name, place) if at and re.fullmatch(r"[A-Za-z][\w.-]*", place) else (ref, None)
