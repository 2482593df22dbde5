"""The endpoints on offer, and the one key that belongs to each address."""

import re
from collections.abc import Callable, Iterator
from typing import Any, Literal
from urllib.parse import quote, urlsplit

from redraft.core.settings import (
    Endpoint,
    SecretSource,
    Settings,
    SettingsError,
    clean_url,
    is_loopback,
    load_settings,
    save_secret,
    save_settings,
    secret,
    secret_sources,
)
from redraft.models.errors import ModelError

OPENAI_URL = "https://api.openai.com/v1"
ENVIRONMENT, AZURE_ENVIRONMENT = "environment", "azure-environment"
EMBEDDED, AGENT = "embedded", "agent"
RESERVED_NAMES = (ENVIRONMENT, AZURE_ENVIRONMENT, EMBEDDED, AGENT)
_AZURE_HOSTS = (".openai.azure.com", ".services.ai.azure.com", ".cognitiveservices.azure.com")


def list_endpoints(settings: Settings | None = None) -> list[Endpoint]:
    """The saved endpoints, then those that variables name. The first is the default."""
    found = list((settings or load_settings()).endpoints)
    if secret("OPENAI_BASE_URL") or secret("OPENAI_API_KEY"):
        url = _url_in("OPENAI_BASE_URL") or OPENAI_URL
        found.append(Endpoint(name=ENVIRONMENT, url=url, api=_api_in_environment()))
    if azure_url := _url_in("AZURE_OPENAI_ENDPOINT"):
        version = secret("OPENAI_API_VERSION")
        found.append(Endpoint(name=AZURE_ENVIRONMENT, url=azure_url, api_version=version))
    return found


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
    settings = load_settings()
    before = settings.endpoints
    settings.endpoints = list(({e.name: e for e in before} | {endpoint.name: endpoint}).values())
    save_settings(settings)
    _forget_unused_keys(before, settings.endpoints)


def remove_endpoint(name: str) -> None:
    """Remove a saved endpoint and its key, and unset the roles that used it."""
    settings = load_settings()
    before = settings.endpoints
    settings.endpoints = [endpoint for endpoint in before if endpoint.name != name]
    for role in settings.roles.values():
        if (role.model or "").endswith(f"@{name}"):
            role.model = None
    save_settings(settings)
    _forget_unused_keys(before, settings.endpoints)


def forget_key(url: str) -> None:
    save_secret(_saved_key_name(url), None)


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


def auth_headers(endpoint: Endpoint, key: str | None) -> dict[str, str]:
    if not key:
        return {}
    return {"api-key": key} if is_azure(endpoint) else {"Authorization": f"Bearer {key}"}


def api_root(endpoint: Endpoint, model: str) -> str:
    """The URL that /chat/completions goes after. On Azure, `model` names a deployment."""
    if not is_azure(endpoint) or "/openai/deployments/" in endpoint.url:
        return endpoint.url
    resource = re.sub(r"/openai(/v1)?$", "", endpoint.url)
    return f"{resource}/openai/" + (f"deployments/{model}" if endpoint.api_version else "v1")


def is_azure(endpoint: Endpoint) -> bool:
    named = endpoint.name == AZURE_ENVIRONMENT or bool(endpoint.api_version)
    return named or host_of(endpoint.url).endswith(_AZURE_HOSTS)


def is_openai(endpoint: Endpoint) -> bool:
    return f".{host_of(endpoint.url)}".endswith(".api.openai.com")


def connection_options(url: str) -> dict[str, Any]:
    """For an httpx client. Loopback skips the environment's proxy, but not its certificates."""
    verify: Any = False
    # Loading the certificates takes longer than a plain HTTP request.
    if url.startswith("https:"):
        import httpx2

        verify = httpx2.create_ssl_context()
    return {"trust_env": not is_loopback(host_of(url)), "verify": verify}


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
            "OPENROUTER_API_KEY": "https://openrouter.ai/api/v1",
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


def _api_in_environment() -> Literal["auto", "chat", "responses"]:
    match secret("REDRAFT_MODEL_API") or "auto":
        case "auto":
            return "auto"
        case "chat":
            return "chat"
        case "responses":
            return "responses"
    raise SettingsError("REDRAFT_MODEL_API must be auto, chat or responses.")
