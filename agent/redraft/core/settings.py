"""Where Redraft keeps things, what the user has chosen, and their keys."""

import functools
import ipaddress
import json
import os
import re
import stat
import tempfile
import tomllib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any, Literal, Self
from urllib.parse import quote, urlsplit

import platformdirs
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from redraft.core.credentials import is_credential, may_name_a_credential
from redraft.core.decoding import decode
from redraft.core.errors import RedraftError
from redraft.core.own_tools import OwnTool
from redraft.core.records import ModelRole

REDACTED = "[redacted]"
Api = Literal["auto", "chat", "responses", "anthropic", "gemini", "python"]
"""What an endpoint speaks. `python` is a chat model given from Python, which is never saved."""
SecretSource = Literal["environment", "Streamlit secrets", "saved"]
_API_VERSION = re.compile(r"(?<![^?])api-version=([\w.-]+)$")
_FOR_OTHERS = stat.S_IRWXG | stat.S_IRWXO


class SettingsError(RedraftError):
    """A setting that is wrong, or a settings file that can't be read or written."""


def is_loopback(host: str) -> bool:
    if host.lower() == "localhost":
        return True
    try:
        address = ipaddress.ip_address(host.strip("[]"))
    except ValueError:
        return False
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


def clean_url(url: str) -> str:
    """An endpoint's base URL in one spelling, as a key is tied to it."""
    try:
        parts = urlsplit(url.strip())
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable or re.search(r"[\s\\]", url.strip()):
        raise SettingsError("An endpoint's address must be a URL like https://api.openai.com/v1.")
    if "@" in parts.netloc or _API_VERSION.sub("", parts.query) or parts.fragment:
        raise SettingsError(
            "An endpoint's address can't hold a password, a ? or a #, because it is shown and "
            "stored. Give the key separately."
        )
    path = re.sub(r"/(chat/completions|responses)$", "", parts.path.rstrip("/"))
    return f"{parts.scheme}://{parts.netloc.lower()}{path}"


def clean_host(typed: str) -> str:
    """A host, with its port if one is given, from a name or a pasted URL."""
    host = re.sub(r"^https?://", "", typed.strip().lower()).split("/")[0]
    if not re.fullmatch(r"([\w.-]+|\[[0-9a-f:.]+\])(:\d{1,5})?", host) or re.search(
        r"/\d+$", typed
    ):
        raise SettingsError(
            f'"{typed}" is not a host. Write one name or address, such as wiki.internal or '
            "10.0.0.5:8080, with no wildcard or range."
        )
    return host


class _Section(BaseModel):
    # Keys written by a newer version survive a save by this one.
    model_config = ConfigDict(extra="allow", validate_assignment=True)


class Endpoint(_Section):
    """A server of models. `api_version` is for Azure's dated API only.

    `model` is its default, where the person typed one.
    """

    name: str
    url: str
    api: Api = "auto"
    api_version: str | None = None
    model: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _version_from_url(cls, fields: Any) -> Any:
        """Azure's portal gives an address that ends in ?api-version=."""
        found = isinstance(fields, dict) and _API_VERSION.search(str(fields.get("url")).strip())
        return fields | {"api_version": fields.get("api_version") or found[1]} if found else fields

    @field_validator("name")
    @classmethod
    def _plain_name(cls, name: str) -> str:
        if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_.-]{0,39}", name):
            raise SettingsError(
                "An endpoint needs a short name that starts with a letter and has no spaces, "
                "such as my-server."
            )
        return name

    @field_validator("url")
    @classmethod
    def _clean_url(cls, url: str) -> str:
        return clean_url(url)


class RoleSettings(_Section):
    """A role's model, as `NAME` or `NAME@ENDPOINT`. What is None is not sent."""

    model: str | None = None
    temperature: float | None = Field(default=None, ge=0, le=2)
    reasoning_effort: str | None = None
    max_tokens: int | None = Field(default=None, ge=1)


class Price(_Section):
    """Dollars for a million tokens."""

    input: float = Field(ge=0, allow_inf_nan=False)
    output: float = Field(ge=0, allow_inf_nan=False)


class Settings(_Section):
    """All that is kept in settings.json. Keys are kept apart: see `secret`."""

    endpoints: list[Endpoint] = Field(default_factory=list)
    roles: dict[ModelRole, RoleSettings] = Field(default_factory=dict)
    prices: dict[str, Price] = Field(default_factory=dict)
    tools: dict[str, OwnTool] = Field(default_factory=dict)
    allowed_hosts: list[str] = Field(default_factory=list)
    contact: str = Field(default="", max_length=200, pattern=r"^[ -~]*$")
    timeout_seconds: float = Field(default=180, gt=0, allow_inf_nan=False)
    max_retries: int = Field(default=4, ge=0, le=20)
    scheduler: str | None = None
    embedded_model: str | None = None
    embedded_threads: int | None = Field(default=None, ge=1)

    @model_validator(mode="after")
    def _names_differ(self) -> Self:
        names = [endpoint.name for endpoint in self.endpoints]
        if len(set(names)) < len(names):
            raise ValueError("two endpoints have the same name")
        return self


lent_settings: ContextVar[Settings | None] = ContextVar("lent_settings", default=None)
"""On a cluster's worker, those of the eval's driver. Keys are never among them."""


def home(*, make: bool = True) -> Path:
    """The data folder, made on first use and open to its owner only."""
    named = os.environ.get("REDRAFT_HOME") or platformdirs.user_data_dir("redraft", False)
    folder = _path(named).expanduser().absolute()
    if make and not folder.is_dir():
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise SettingsError(
                f"The data folder {folder} can't be made ({error.strerror}). "
                "Set REDRAFT_HOME to a folder that you can write to."
            ) from error
    # Windows has no such modes.
    if make and os.name == "posix" and (mode := folder.stat().st_mode) & _FOR_OTHERS:
        _close_to_others(folder, mode)
    return folder


def _close_to_others(folder: Path, mode: int) -> None:
    cause = "it is meant for all of them"
    # The sticky bit marks a folder such as /tmp, which other programs need.
    if not mode & stat.S_ISVTX:
        try:
            return folder.chmod(stat.S_IMODE(mode) & ~_FOR_OTHERS)
        except OSError as error:
            cause = str(error.strerror).lower()
    raise SettingsError(
        f"The data folder {folder} is open to other accounts, and can't be closed to them "
        f"({cause}). Set REDRAFT_HOME to a folder of your own, such as a new one inside it, and "
        "move any history there."
    )


def asset_root() -> Path:
    """The folder that holds app.py, pages/, data/ and .streamlit/."""
    package = Path(__file__).resolve().parents[1]
    return package if (package / "app.py").is_file() else package.parents[1]


def load_settings(folder: Path | None = None) -> Settings:
    """The saved settings, as a copy. `folder` is for those of another data folder."""
    if lent := lent_settings.get():
        return lent
    path = (folder or home()) / "settings.json"
    values = read_values(path, json.loads)
    try:
        return Settings.model_validate(values)
    except SettingsError as error:
        raise SettingsError(f"{path} has a bad endpoint. {error}") from None
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(str(part) for part in first["loc"]) or "settings"
        raise SettingsError(f"{path} has a bad value for {where}: {first['msg']}.") from None


def save_settings(settings: Settings) -> None:
    checked = Settings.model_validate(settings.model_dump())
    write_values(home() / "settings.json", checked.model_dump(mode="json", exclude_defaults=True))


@contextmanager
def changing_settings() -> Iterator[Settings]:
    """The settings as they are now, saved after the block. No one's change can come between."""
    from filelock import FileLock

    with FileLock(home() / "settings.lock"):
        settings = load_settings()
        yield settings
        if settings != load_settings():
            save_settings(settings)


def secret(name: str) -> str | None:
    """A key from the environment, else from Streamlit's secrets, else from the saved keys."""
    return next((value for _, values in secret_sources() if (value := values(name))), None)


def secret_source(name: str) -> SecretSource | None:
    """Where `secret(name)` comes from, so that a screen can say so without showing it."""
    return next((source for source, values in secret_sources() if values(name)), None)


def secret_sources() -> Iterator[tuple[SecretSource, Callable[[str], str]]]:
    """Each place that may hold keys, with its look-up by name. An earlier one wins."""

    def look_up(values: Mapping[str, Any]) -> Callable[[str], str]:
        return lambda name: str(values.get(name) or "").strip()

    yield "environment", look_up(os.environ)
    for values in _streamlit_secrets():
        yield "Streamlit secrets", look_up(values)
    yield "saved", look_up(_saved_secrets())


def saved_secrets_under(prefix: str) -> dict[str, str]:
    """Those whose names start so, by the rest of their names."""
    saved = _saved_secrets().items()
    return {name.removeprefix(prefix): value for name, value in saved if name.startswith(prefix)}


def save_secret(name: str, value: str | None) -> None:
    """Keep a key in a file that only its owner can read. An empty value removes it."""
    from filelock import FileLock

    path = home() / "secrets.json"
    with FileLock(path.with_suffix(".lock")):
        saved = {key: kept for key, kept in read_values(path, json.loads).items() if key != name}
        if value and value.strip():
            saved[name] = value.strip()
        write_values(path, saved)


def lasting_secret(name: str, make: Callable[[], str]) -> str:
    """A saved secret that is made on first use, and then the same for every process."""
    from filelock import FileLock

    if not _saved_secrets().get(name):
        with FileLock(home() / "settings.lock"):
            if not _saved_secrets().get(name):
                save_secret(name, make())
    return str(_saved_secrets()[name])


def redact(text: str) -> str:
    """The text with every known key blanked out."""
    return redactor()(text)


def redactor() -> Callable[[str], str]:
    """`redact` for the keys known now, for callers with many texts: it looks them up once."""
    forms = secret_forms()

    def blank_out(text: str) -> str:
        for form in forms:
            text = text.replace(form, REDACTED)
        return text

    return blank_out


def secret_forms() -> list[str]:
    """Every known key as it could be written in text, JSON or a URL, longest first."""
    forms = {form for _, value in _credentials() for form in _forms(value)}
    return sorted(forms, key=len, reverse=True)


def key_guard() -> Callable[[str, Mapping[str, Any]], None]:
    """A function of a place and its fields, which refuses a field that holds a known key.

    It is for text that is stored and then sent. History would blank the key out, and the model
    would be asked something else.
    """
    known = [(name, form) for name, value in _credentials() for form in _forms(value)]

    def guard(place: str, fields: Mapping[str, Any]) -> None:
        for field, value in fields.items() if known else ():
            texts = "\n".join(_texts(value))
            if name := next((name for name, form in known if form in texts), None):
                raise RedraftError(
                    f"{redact(place)} has a key in its {field.replace('_', ' ')}: {name}. Keys are "
                    "never stored, and blanking it out would change what a model is sent. "
                    "Take it out."
                )

    return guard


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, dict | list | tuple):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _texts(each)
    elif isinstance(value, str):
        yield value


def _credentials() -> list[tuple[str, str]]:
    """Each known key, after the words for it in a message."""
    named = [(name, os.environ[name]) for name in os.environ if may_name_a_credential(name)]
    named += [each for values in _streamlit_secrets() for each in values.items()]
    found = [(f"the value of {name}", value) for name, value in named if is_credential(name, value)]
    return found + [("one saved in Settings", str(value)) for value in _saved_secrets().values()]


@functools.lru_cache(maxsize=256)
def _forms(value: str) -> frozenset[str]:
    value = value.strip()
    # Stand-ins such as "ollama" and "not-needed" are ordinary words, which answers may hold.
    if len(value) < 12 and not (len(value) >= 6 and re.search(r"\D\d|\d\D", value)):
        return frozenset()
    parts = re.split(r",|^(?:Bearer|Basic) ", value)
    listed = [_forms(part) for part in parts] if len(parts) > 1 else []
    written = {value, json.dumps(value)[1:-1], quote(value, safe="", errors="replace")}
    return frozenset(written.union(*listed))


def _saved_secrets() -> dict[str, Any]:
    return read_values(_path(home(make=False), "secrets.json"), json.loads)


def _streamlit_secrets() -> list[dict[str, str]]:
    """The top-level text values of each file where Streamlit keeps secrets, the nearest first."""
    if named := os.environ.get("STREAMLIT_SECRETS_FILES"):
        paths = [_path(named)]
    else:
        folders = ".", os.path.expanduser("~")  # noqa: PTH111
        paths = [_path(folder, ".streamlit", "secrets.toml") for folder in folders]
    files = (read_values(path, tomllib.loads) for path in paths)
    return [{name: v for name, v in values.items() if isinstance(v, str)} for values in files]


@functools.lru_cache(maxsize=64)
def _path(*parts: str | Path) -> Path:
    """Each write looks for keys, and parsing a path takes longer than looking at its file."""
    return Path(*parts)


def read_values(path: Path, parse: Callable[[str], Any]) -> dict[str, Any]:
    """A file's table of values, empty if there is no file. Callers must not change it."""
    try:
        file = path.stat()
        return _parsed(path, parse, (file.st_ino, file.st_mtime_ns, file.st_size))
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except OSError as error:
        raise SettingsError(f"{path} can't be read ({error.strerror}).") from error


@functools.lru_cache(maxsize=32)
def _parsed(path: Path, parse: Callable[[str], Any], _version: object) -> dict[str, Any]:
    raw = path.read_bytes()
    try:
        text = decode(raw)
        values = parse(text) if text.strip() else {}
    except (ValueError, RecursionError) as error:
        raise SettingsError(f"{path} is damaged ({error}). Mend it or delete it.") from None
    if not isinstance(values, dict):
        raise SettingsError(f"{path} should hold names and values. Mend it or delete it.")
    return values


def write_values(path: Path, values: dict[str, Any]) -> None:
    """Replace a file in one step. mkstemp makes it readable by its owner only."""
    try:
        handle, draft = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
        with os.fdopen(handle, "w", encoding="utf-8") as file:
            json.dump(values, file, indent=2)
            file.flush()
            os.fsync(file.fileno())
        Path(draft).replace(path)
    except OSError as error:
        raise SettingsError(f"{path} can't be written ({error.strerror}).") from error
    _parsed.cache_clear()
