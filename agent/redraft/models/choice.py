"""From a role, and perhaps a model's name, to exactly what will be called."""

import os
import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass, field, replace

from redraft.core.given_models import PREFIX
from redraft.core.records import ModelRole
from redraft.core.settings import (
    Endpoint,
    RoleSettings,
    Settings,
    clean_url,
    is_loopback,
    load_settings,
)
from redraft.models.embedded.catalogue import embedded_model, find_embedded
from redraft.models.embedded.picking import pick_embedded
from redraft.models.endpoints import AGENT, EMBEDDED, given_endpoints, host_of, list_endpoints
from redraft.models.errors import ModelError
from redraft.models.listing import UNNAMED, default_model, list_models, pick_model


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
    def address(self) -> str:
        """Where its calls go, as their records have it."""
        return self.endpoint.url if self.endpoint else EMBEDDED

    @property
    def small(self) -> bool:
        """Whether this is the embedded model."""
        return self.endpoint is None

    @property
    def short_prompts(self) -> bool:
        return self.small and embedded_model(self.name).short_prompts

    @property
    def calls_tools(self) -> bool:
        """False where that is known before any call."""
        return self.endpoint is not None or embedded_model(self.name).calls_tools


@dataclass(frozen=True)
class Team:
    """The models whose work another is to read, and the addresses where the authors were called.

    The user's own agent and imported answers have no address here.
    """

    addresses: Collection[str] = ()
    authors: Collection[str] = ()
    critics: Collection[str] = ()


def choose(
    role: ModelRole,
    model: str | None = None,
    *,
    temperature: float | None = None,
    reasoning_effort: str | None = None,
    max_tokens: int | None = None,
    base_url: str | None = None,
    team: Team | None = None,
    ask_hub: bool = True,
) -> ModelChoice:
    """The model for a role. Arguments win over Settings; `base_url` is the user's own agent.

    Unless a person chose another endpoint for it, it stays on that of `team`'s authors.
    With no model named anywhere this asks the endpoint for its list, so it may block briefly.
    """
    # A name that was copied from a web page can hold characters that nobody sees.
    model = "".join(c for c in model or "" if unicodedata.category(c) != "Cf").strip()
    if base_url:
        agent = Endpoint(name=AGENT, url=clean_url(base_url), api="chat")
        name = model.removesuffix(f"@{AGENT}") or UNNAMED
        return ModelChoice(name, AGENT, agent, temperature, reasoning_effort, max_tokens)

    settings = load_settings()
    team = team or Team()
    name, endpoint = _locate(role, model, settings, team)
    notice = ""
    if endpoint is None:
        name, notice = pick_embedded(name, settings, ask_hub=ask_hub)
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
    named = model or role_model(role, settings) or (name and name == _split(_general_model())[0])
    if role == "judge" and not named:
        # Apart from the usual models first, so that most evals get the same judge.
        critic = _split(role_model("critic", settings) or choice.ref)[0]
        return _apart_from(_apart_from(choice, [choice.name], [critic]), team.authors, team.critics)
    return choice


def _apart_from(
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
    return role_model(role, settings) or _general_model() or None


def falls_back(role: ModelRole, model: str | None = None) -> bool:
    """Whether this would be the embedded model only because no endpoint is set up."""
    settings = load_settings()
    named = model or named_model(role, settings) or role_model("author", settings)
    chosen = named or settings.embedded_model or os.environ.get("REDRAFT_EMBEDDED_MODEL")
    return not chosen and not list_endpoints(settings)


def preview(role: ModelRole, model: str | None = None) -> ModelChoice:
    """What `choose` would most likely give, for screens: it never waits for the model hub."""
    return choose(role, model, ask_hub=False)


def role_model(role: ModelRole, settings: Settings | None = None) -> str | None:
    """The model that was set for this very role, if one was."""
    preset = (settings or load_settings()).roles.get(role)
    return preset.model if preset else None


def _general_model() -> str:
    return os.environ.get("REDRAFT_MODEL", "").strip()


def _locate(
    role: ModelRole, model: str, settings: Settings, team: Team
) -> tuple[str, Endpoint | None]:
    """A model's name, empty if it is still to be picked, and its endpoint."""
    endpoints = {endpoint.name: endpoint for endpoint in list_endpoints(settings)}
    default = next(iter(endpoints), EMBEDDED)
    endpoints |= {endpoint.name: endpoint for endpoint in given_endpoints()}

    def place_of(ref: str, near: str) -> str:
        """A bare name is the embedded model of that name, or else a model on `near`."""
        name, place = _split(ref)
        if place or not name:
            return place or near
        if find_embedded(name, exact=True):
            return EMBEDDED
        return near if near in endpoints else default

    author, own = role_model("author", settings) or "", role_model(role, settings)
    usual = place_of(author or _general_model(), default)
    name, place = _split(model)
    if place is None:
        if own:
            near = place_of(own, usual)
        else:
            near = _endpoint_of(team.addresses, endpoints.values()) if team.addresses else usual
        # A model that was set for every role, or for the author, serves only on its own endpoint.
        stand_ins = (ref for ref in (_general_model(), author) if place_of(ref, default) == near)
        name = name or _split(own or next(filter(None, stand_ins), ""))[0]
        place = place_of(model, near)
    if place == EMBEDDED:
        return name, None
    if place not in endpoints and place.startswith(PREFIX):
        raise ModelError(
            f'The model "{name}" was given from Python, and must be given again with the same '
            "settings, as in redraft.resume_eval(models=[...]).",
            "unknown_model",
        )
    if place not in endpoints:
        known = ", ".join([*endpoints, EMBEDDED])
        raise ModelError(
            f'The model "{name}" is on an endpoint called "{place}", which is not set up. '
            f"Add it in Settings, or use one of: {known}.",
            "unknown_model",
        )
    return name, endpoints[place]


def _endpoint_of(addresses: Collection[str], endpoints: Collection[Endpoint]) -> str:
    """The one endpoint that may read what was written at all of `addresses`."""
    local = [each for each in endpoints if is_loopback(host_of(each.url))]
    used = [each for each in endpoints if each.url in addresses]
    if here := next((each for each in local if each in used), None):
        return here.name
    if local and any(is_loopback(host_of(address)) for address in addresses):
        return local[0].name
    if EMBEDDED in addresses:
        return EMBEDDED
    if used and len(set(addresses)) == 1:
        return used[0].name
    places = " and ".join(sorted(set(addresses)))
    doubt = "is not set up now" if len(set(addresses)) == 1 else "may not see each other's text"
    raise ModelError(
        f"The authors are at {places}, which {doubt}. Choose where their answers are judged: "
        "name the judge's model, as NAME@ENDPOINT.",
        "unknown_model",
    )


def _split(ref: str) -> tuple[str, str | None]:
    """Some models have an @ of their own, as in @cf/meta/llama and claude@20250219."""
    name, at, place = ref.rpartition("@")
    return (name, place) if at and re.fullmatch(r"[A-Za-z][\w.-]*", place) else (ref, None)
