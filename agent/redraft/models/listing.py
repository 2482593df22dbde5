"""An endpoint's own list of models, and a sensible pick from it."""

import json
import re
import time
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

from redraft.core.given_models import given_models
from redraft.core.records import LONGEST_LINE, ModelRole, now
from redraft.core.settings import Endpoint, home, redact, secret
from redraft.models.endpoints import (
    azure_deployment,
    headers_for,
    host_of,
    is_azure,
    is_openai,
    key_for,
)
from redraft.models.errors import ModelError
from redraft.models.refusals import explain
from redraft.models.web.routes import client_options

UNNAMED = "default"
"""Sent when an endpoint has no list. A server with a single model ignores the name."""

_KEEP_LIST_SECONDS, _KEEP_FAILURE_SECONDS = 600, 10
_READ_SECONDS = 15
_NOT_FOR_CHAT = re.compile(
    r"embed|rerank|whisper|\btts\b|transcribe|speech|audio|realtime|dall-e|image|moderation|guard"
    r"|\bsora\b|babbage|davinci|turbo-instruct|\bbge\b|minilm|\be5\b|computer-use|deep-research"
)
# Mid-priced families first: nobody who named no model expects the dearest one.
_FAMILIES = (
    r"gpt-[\d.]+-terra",
    r"gpt-[\d.]+o?-mini",
    r"gpt-[\d.]+-luna",
    r"claude-sonnet-[\d.-]+",
    r"gemini-[\d.]+-flash",
    r"gpt-[\d.]+o?(-sol)?",
)
_CHEAP_FAMILIES = (r"gpt-[\d.]+-luna", r"gpt-[\d.]+-nano", r"claude-haiku-[\d.-]+")
_OPENAI_WITHOUT_LIST = ("gpt-6.1-terra", "gpt-6-luna")


@dataclass(frozen=True)
class ListedModel:
    name: str
    shutdown_date: date | None = None

    @property
    def warning(self) -> str | None:
        if self.shutdown_date is None:
            return None
        day = f"{self.shutdown_date.day} {self.shutdown_date:%B %Y}"
        if self.shutdown_date < now().date():
            return f"{self.name} was due to shut down on {day}. Choose another model."
        return f"{self.name} shuts down on {day}. Choose another model before then."


_lists: dict[tuple[Path, str, str | None], tuple[float, list[ListedModel] | ModelError]] = {}


def list_models(endpoint: Endpoint, *, refresh: bool = False) -> list[ListedModel]:
    """The endpoint's chat models, or none if it keeps no list. Raises if it can't be asked."""
    # Azure lists what could be deployed, but calls must name a deployment.
    if is_azure(endpoint):
        return []
    if endpoint.api == "python":
        return [ListedModel(given_models[endpoint.name].name)]
    key = key_for(endpoint.url)
    slot = (home(), endpoint.url, key)
    if refresh or slot not in _lists or _lists[slot][0] < time.monotonic():
        try:
            _lists[slot] = time.monotonic() + _KEEP_LIST_SECONDS, _fetch(endpoint, key)
        except ModelError as error:
            # A hiccup must not change which model is the default.
            kept = _lists[slot][1] if slot in _lists and not refresh else error
            kept = kept if isinstance(kept, list) else error
            _lists[slot] = time.monotonic() + _KEEP_FAILURE_SECONDS, kept
    found = _lists[slot][1]
    if isinstance(found, ModelError):
        raise found.with_traceback(None)
    return list(found)


def default_model(endpoint: Endpoint, role: ModelRole) -> str:
    """The model to use when none is named. A failure here is left for the call to report."""
    if endpoint.model:
        return endpoint.model
    if is_azure(endpoint):
        return azure_deployment(endpoint) or secret("AZURE_OPENAI_DEPLOYMENT") or UNNAMED
    try:
        models = list_models(endpoint)
    except ModelError:
        models = []
    if not models and is_openai(endpoint):
        models = [ListedModel(name) for name in _OPENAI_WITHOUT_LIST]
    return pick_model(models, role) if models else UNNAMED


def pick_model(models: list[ListedModel], role: ModelRole) -> str:
    """The newest of a known family, else the first listed; if possible, one that is staying."""
    alive = [m for m in models if not m.shutdown_date or m.shutdown_date >= now().date()]
    names = [m.name for m in [m for m in alive if not m.shutdown_date] or alive or models]
    for family in (_CHEAP_FAMILIES if role == "utility" else ()) + _FAMILIES:
        if members := [name for name in names if re.fullmatch(rf"(.*/)?{family}", name)]:
            return max(members, key=lambda name: [int(n) for n in re.findall(r"\d+", name)])
    # A fine-tune is served only where a person names it.
    return min(names, key=lambda name: name.startswith("ft:") or ".ft-" in name)


def _fetch(endpoint: Endpoint, key: str | None) -> list[ListedModel]:
    import httpx2

    from redraft.models.web.body import read_within

    address, headers = f"{endpoint.url}/models", headers_for(endpoint, key)
    if endpoint.api == "gemini":
        address = f"{endpoint.url.removesuffix('/v1beta')}/v1beta/models?pageSize=1000"
    elif endpoint.api == "anthropic" or host_of(endpoint.url) == "api.anthropic.com":
        # Its list is the same at its compatible address, where calls take a Bearer key.
        address = f"{endpoint.url.removesuffix('/v1')}/v1/models?limit=1000"
        headers = headers_for(endpoint.model_copy(update={"api": "anthropic"}), key)
        headers["anthropic-version"] = "2023-06-01"
    try:
        with httpx2.stream(
            "GET",
            address,
            headers=headers,
            timeout=httpx2.Timeout(_READ_SECONDS, connect=4),
            **client_options(endpoint.url),
        ) as response:
            content = read_within(response, endpoint.url, _READ_SECONDS)
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        reason = str(error) or type(error).__name__
        raise ModelError(f"{endpoint.url} could not be reached ({reason}).", "connection") from None
    try:
        body = json.loads(content)
    except (ValueError, RecursionError):
        body = content.decode(errors="replace")
    if response.status_code in (400, 404, 405, 501):
        return []
    if not response.is_success:
        raise explain(response.status_code, body, response.headers, model="", url=endpoint.url)
    entries = body.get("data") or body.get("models") if isinstance(body, dict) else body
    listed = filter(None, map(_listed, entries if isinstance(entries, list) else []))
    return list({m.name: m for m in listed if not _NOT_FOR_CHAT.search(m.name.lower())}.values())


def _listed(entry: Any) -> ListedModel | None:
    fields = entry if isinstance(entry, dict) else {"id": entry}
    name = fields.get("id") or fields.get("name")
    if not isinstance(name, str) or not name.strip() or len(name) > LONGEST_LINE:
        return None
    if "supportedGenerationMethods" in fields:  # Gemini's own list.
        if "generateContent" not in str(fields["supportedGenerationMethods"]):
            return None
        name = name.removeprefix("models/")
    # OpenRouter calls it an expiration date.
    announced = str(fields.get("shutdown_date") or fields.get("expiration_date"))
    try:
        return ListedModel(redact(name), date.fromisoformat(announced[:10]))
    except ValueError:
        return ListedModel(redact(name))


def shutdown_warning(endpoint: Endpoint | None, name: str) -> str | None:
    """A sentence on when this model shuts down, if its endpoint has announced that."""
    try:
        listed = list_models(endpoint) if endpoint else []
    except ModelError:
        return None
    return next((model.warning for model in listed if model.name == name), None)
