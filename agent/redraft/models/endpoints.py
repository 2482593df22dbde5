"""The endpoints on offer, and the one key that belongs to each address."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from typing import cast
from urllib.parse import quote, urlsplit

from redraft.core.extras import has_extra, install_command
from redraft.core.given_models import given_models
from redraft.core.settings import (
    Api,
    Endpoint,
    SecretSource,
    Settings,
    SettingsError,
    changing_settings,
    clean_url,
    load_settings,
    save_secret,
    saved_secrets_under,
    secret,
    secret_sources,
)
from redraft.models.errors import ModelError
from redraft.models.providers import OPENAI_URL, PROVIDERS

ENVIRONMENT, AZURE_ENVIRONMENT = "environment", "azure-environment"
EMBEDDED, AGENT = "embedded", "agent"
RESERVED_NAMES = (ENVIRONMENT, AZURE_ENVIRONMENT, EMBEDDED, AGENT)
API_NAMES: dict[Api, str] = {
    "auto": "Automatic",
    "chat": "Chat Completions",
    "responses": "OpenAI Responses",
    "anthropic": "Anthropic Messages",
    "gemini": "Gemini",
}
_KEY_HEADERS: dict[Api, str] = {"anthropic": "x-api-key", "gemini": "x-goog-api-key"}
_ACCOUNT_VARIABLES = {"openai-organization": "OPENAI_ORG_ID", "openai-project": "OPENAI_PROJECT_ID"}
_AZURE_HOSTS = (".openai.azure.com", ".services.ai.azure.com", ".cognitiveservices.azure.com")


def list_endpoints(settings: Settings | None = None) -> list[Endpoint]:
    """The saved endpoints, then those that variables name. The first is the default."""
    found = list((settings or load_settings()).endpoints)
    if secret("OPENAI_BASE_URL") or secret("OPENAI_API_KEY"):
        url = _url_in("OPENAI_BASE_URL") or OPENAI_URL
        version = _version_in("OPENAI_BASE_URL")
        api = _api_in_environment()
        found.append(Endpoint(name=ENVIRONMENT, url=url, api=api, api_version=version))
    if url := _url_in("AZURE_OPENAI_ENDPOINT") or "":
        version = secret("OPENAI_API_VERSION") or _version_in("AZURE_OPENAI_ENDPOINT")
        api = _api_in_environment()
        found.append(Endpoint(name=AZURE_ENVIRONMENT, url=url, api=api, api_version=version))
    return found


def given_endpoints() -> list[Endpoint]:
    """One for each chat model that was given from Python."""
    return [Endpoint.model_construct(name=name, url=name, api="python") for name in given_models]


def add_endpoint(endpoint: Endpoint, key: str | None = None) -> None:
    if any(saved.name == endpoint.name for saved in load_settings().endpoints):
        raise SettingsError(f'There is already an endpoint called "{endpoint.name}".')
    save_endpoint(endpoint, key)


def save_endpoint(endpoint: Endpoint, key: str | None = None) -> None:
    """Add an endpoint, or replace the one of that name. A new address forgets the old key."""
    if endpoint.name in RESERVED_NAMES:
        raise SettingsError(f'An endpoint can\'t be called "{endpoint.name}". Choose another name.')
    if key and key.strip():
        check_key(key.strip())
        save_secret(_saved_key_name(endpoint.url), key)
    with changing_settings() as settings:
        before = settings.endpoints
        settings.endpoints = list(
            ({e.name: e for e in before} | {endpoint.name: endpoint}).values()
        )
    _forget_unused_keys(before, settings.endpoints)


def remove_endpoint(name: str) -> None:
    """Remove a saved endpoint and its key, and unset the roles that used it."""
    with changing_settings() as settings:
        before = settings.endpoints
        settings.endpoints = [endpoint for endpoint in before if endpoint.name != name]
        for role in settings.roles.values():
            if (role.model or "").endswith(f"@{name}"):
                role.model = None
    _forget_unused_keys(before, settings.endpoints)


def forget_key(url: str) -> None:
    """And its extra headers."""
    save_secret(_saved_key_name(url), None)
    save_headers(url, {})


def key_for(url: str) -> str | None:
    """The key that was given for exactly this address, if any."""
    key = next((key for key, _ in _keys_for(url)), None)
    if key:
        check_key(key)
    return key


def key_source(url: str) -> SecretSource | None:
    return next((source for _, source in _keys_for(url)), None)


def key_variable(url: str) -> str:
    """The variable that gives a host its key: REDRAFT_KEY_OPENROUTER_AI for openrouter.ai."""
    # Escaped first, so that a look-alike host with an accent can't share another's variable.
    host = quote(urlsplit(url).netloc, safe=":[]").replace("-", "__")
    return "REDRAFT_KEY_" + re.sub(r"\W", "_", host).upper()


def check_key(key: str) -> None:
    if not (key.isascii() and key.isprintable()):
        raise ModelError(
            "The API key holds a line break or another character that no key has. Copy it again.",
            "bad_key",
        )


def headers_for(endpoint: Endpoint, key: str | None) -> dict[str, str]:
    """All that says who is calling: the key as its API wants it, and the endpoint's extra ones."""
    headers = {}
    if key and endpoint.api not in _KEY_HEADERS and not is_azure(endpoint):
        headers["authorization"] = f"Bearer {key}"
    elif key:
        headers[_KEY_HEADERS.get(endpoint.api, "api-key")] = key
    if endpoint.name == ENVIRONMENT:
        named = {name: os.environ.get(variable) for name, variable in _ACCOUNT_VARIABLES.items()}
        headers |= {name: value for name, value in named.items() if value}
    return headers | extra_headers(endpoint.url)


def extra_headers(url: str) -> dict[str, str]:
    return saved_secrets_under(f"header {url} ")


def parse_headers(text: str) -> dict[str, str]:
    """`Name: value`, one to a line or with semicolons between. Errors never repeat a value."""
    headers = {}
    entries = re.split(r"\n|;\s*(?=[\w-]+:)", text)
    for number, entry in enumerate(filter(str.strip, entries), 1):
        if not (found := re.fullmatch(r"([A-Za-z0-9_-]+) *: *([!-~][ -~]*)", entry.strip())):
            raise SettingsError(f"Header {number} should be written as Name: value, in ASCII.")
        if found[1].lower() in ("host", "content-length", "transfer-encoding"):
            raise SettingsError(f"The header {found[1]} can't be set.")
        headers[found[1].lower()] = found[2]
    return headers


def save_headers(url: str, headers: Mapping[str, str]) -> None:
    """In place of those that the address had. They may be keys, so they are kept as keys are."""
    for name in extra_headers(url).keys() | headers.keys():
        save_secret(f"header {url} {name}", headers.get(name))


def missing_package(api: Api) -> str | None:
    """What to install before this API can be used, in a sentence."""
    if api not in _KEY_HEADERS or has_extra(api):
        return None
    return f"{api.capitalize()}'s API needs a package that isn't installed: {install_command(api)}"


def azure_resource(endpoint: Endpoint) -> str:
    return re.sub(r"/openai(/.*)?$", "", endpoint.url)


def azure_deployment(endpoint: Endpoint) -> str | None:
    """The one in an address that was pasted whole."""
    return endpoint.url.partition("/openai/deployments/")[2] or None


def is_azure(endpoint: Endpoint) -> bool:
    if endpoint.api in _KEY_HEADERS:
        return False  # Azure serves other makers' APIs too.
    named = endpoint.name == AZURE_ENVIRONMENT or bool(endpoint.api_version)
    return named or host_of(endpoint.url).endswith(_AZURE_HOSTS)


def is_openai(endpoint: Endpoint) -> bool:
    return f".{host_of(endpoint.url)}".endswith(".api.openai.com")


def host_of(url: str) -> str:
    return urlsplit(url).hostname or ""


def _keys_for(url: str) -> Iterator[tuple[str, SecretSource]]:
    """A variable's key belongs to the address given in the same place, and to no other's."""
    if saved := secret(_saved_key_name(url)):
        yield saved, "saved"
    for source, values in secret_sources():
        owners = {
            "OPENAI_API_KEY": _url_in("OPENAI_BASE_URL", values) or OPENAI_URL,
            "AZURE_OPENAI_API_KEY": _url_in("AZURE_OPENAI_ENDPOINT", values),
            **{name: each.url for each in PROVIDERS.values() for name in each.variables},
            key_variable(url): url,
        }
        for name, owner in owners.items():
            if owner == url and (key := values(name)):
                yield key, source


def _saved_key_name(url: str) -> str:
    return f"endpoint {url}"


def _forget_unused_keys(before: list[Endpoint], after: list[Endpoint]) -> None:
    for url in {endpoint.url for endpoint in before} - {endpoint.url for endpoint in after}:
        forget_key(url)


def _url_in(variable: str, values: Callable[[str], str | None] = secret) -> str | None:
    url = values(variable)
    try:
        return clean_url(url) if url else None
    except SettingsError as error:
        raise SettingsError(f"{variable} is not usable. {error}") from None


def _version_in(variable: str) -> str | None:
    return Endpoint(name=ENVIRONMENT, url=secret(variable) or OPENAI_URL).api_version


def _api_in_environment() -> Api:
    named = secret("REDRAFT_MODEL_API") or "auto"
    if named not in API_NAMES:
        raise SettingsError(f"REDRAFT_MODEL_API must be one of: {', '.join(API_NAMES)}.")
    return cast(Api, named)
