"""Who may reach the app: read once at start-up, and refused there if it would be unsafe."""

import functools
import hashlib
import hmac
import os
import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from redraft.core.errors import RedraftError
from redraft.core.settings import is_loopback, secret

SHORTEST_PASSWORD = 10
SHORTEST_TOKEN = 16
LINK_PARAMETER = "token"
_DEFAULT_PORTS = {"http": 80, "https": 443}
_HOW_TO_MAKE_ONE = 'Make one with: python -c "import secrets; print(secrets.token_urlsafe())"'


class AccessError(RedraftError):
    """The app would be open to others as it is configured."""


def split_origin(url: str) -> tuple[str, str, int] | None:
    """An origin's scheme, host and port, or None for anything else, such as `null`."""
    try:
        parts = urlsplit(url.strip())
        port = parts.port or _DEFAULT_PORTS[parts.scheme]
    except (ValueError, KeyError):
        return None
    extras = parts.path.strip("/") or parts.query or parts.fragment or "@" in parts.netloc
    if extras or not parts.hostname or parts.scheme not in _DEFAULT_PORTS:
        return None
    return parts.scheme, parts.hostname, port


def bearer_token(headers: Mapping[str, str]) -> str:
    scheme, _, token = headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def address_url(address: str, port: int) -> str:
    """Where a browser on this machine finds an app that listens on `address`."""
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(address, address)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


@functools.cache
def _link_token() -> str:
    """One for each process, which `redraft ui` and app.py share. It is never stored."""
    return secrets.token_urlsafe(32)


def same_secret(given: str, known: str) -> bool:
    # Digests are of one length, so that the time taken tells nothing of the secret's.
    first, second = (hashlib.sha256(t.encode("utf-8", "replace")).digest() for t in (given, known))
    return hmac.compare_digest(first, second)


@dataclass(frozen=True)
class Access:
    """The rules for one running app. `public_origins` are the addresses that a proxy serves."""

    address: str = "127.0.0.1"
    password: str | None = field(default=None, repr=False)
    tokens: tuple[str, ...] = field(default=(), repr=False)
    public_origins: tuple[tuple[str, str, int], ...] = ()
    link_token: str = field(default_factory=_link_token, repr=False)

    @property
    def needs_token(self) -> bool:
        """A password alone shuts the API: it must not be a way round the sign-in."""
        return bool(self.tokens or self.password)

    def current_password(self) -> str | None:
        """An edit to secrets.toml counts at once. Emptied or weakened, it lets nobody sign in."""
        password = secret("REDRAFT_PASSWORD") or ""
        return None if len(password) < SHORTEST_PASSWORD or password in self.tokens else password

    def link(self, port: int) -> str:
        return f"{address_url(self.address, port)}/?{LINK_PARAMETER}={self.link_token}"

    def welcome(self, port: int) -> str:
        """What to print at start-up."""
        text = f"\n  Redraft is at {address_url(self.address, port)}\n"
        if self.password:
            return text
        return (
            f"{text}\n  Only your account gets in. Through WSL, a container or a forwarded port, "
            f"open\n  this link, and keep it to yourself:\n\n  {self.link(port)}\n"
        )

    def accepts_token(self, given: str) -> bool:
        return sum(same_secret(given, token) for token in self.tokens) > 0

    def accepts_host(self, header: str) -> bool:
        """Another site can point its own name at this machine, but can't hide that name."""
        origin = split_origin(f"http://{header}")
        if origin is None:
            return False
        host = origin[1]
        if is_loopback(host) or any(host == public for _, public, _ in self.public_origins):
            return True
        if is_loopback(self.address):
            return False
        # With no public name given we can't know ours. A stranger's name carries no cookie.
        return not self.public_origins or host == self.address.lower()

    def accepts_origin(self, header: str, host: str) -> bool:
        """Only our own pages may send requests; another port of this machine is another site."""
        origin = split_origin(header)
        if origin is None:
            return False
        if any(origin[1] == public for _, public, _ in self.public_origins):
            return origin in self.public_origins
        return origin == split_origin(f"{origin[0]}://{host}")


def load_access(address: str | None) -> Access:
    """The rules for an app that listens on `address`, where None means every interface."""
    address = address or "0.0.0.0"
    password = secret("REDRAFT_PASSWORD")
    tokens = _listed(secret("REDRAFT_API_TOKENS"))
    urls = _listed(os.environ.get("REDRAFT_PUBLIC_URL"))
    origins = tuple(origin for url in urls if (origin := split_origin(url)))
    if len(origins) < len(urls):
        raise AccessError(
            "REDRAFT_PUBLIC_URL must be an address with no path, like https://redraft.example.com."
        )
    if (urls or not is_loopback(address)) and not (password and tokens):
        missing = [] if password else ["REDRAFT_PASSWORD (the sign-in for the pages)"]
        missing += [] if tokens else ["REDRAFT_API_TOKENS (one or more, with commas between)"]
        raise AccessError(
            f"Redraft won't start on {urls[0] if urls else address}, where other people can reach "
            f"it, until you set {' and '.join(missing)}. To use it alone, serve it on 127.0.0.1."
        )
    if password and len(password) < SHORTEST_PASSWORD:
        raise AccessError(f"REDRAFT_PASSWORD needs at least {SHORTEST_PASSWORD} characters.")
    if any(len(token) < SHORTEST_TOKEN or not token.isascii() for token in tokens):
        raise AccessError(
            f"Each token in REDRAFT_API_TOKENS needs at least {SHORTEST_TOKEN} ASCII characters. "
            + _HOW_TO_MAKE_ONE
        )
    if password in tokens:
        raise AccessError(f"An API token must differ from the password. {_HOW_TO_MAKE_ONE}")
    # Under a name of this kind it is blanked out of history and errors, as keys are.
    os.environ["REDRAFT_LINK_SECRET"] = _link_token()
    return Access(address, password, tokens, origins)


def _listed(text: str | None) -> tuple[str, ...]:
    return tuple(part.strip() for part in (text or "").split(",") if part.strip())
