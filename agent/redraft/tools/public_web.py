"""Fetching an address that a model chose, without letting it reach a private network.

A name is resolved once, every address is checked, and the connection is made to a checked
address, so a name that answers differently the second time gains nothing.
"""

import asyncio
import ipaddress
import re
import socket
from dataclasses import dataclass

import httpx2

from redraft.core.settings import load_settings
from redraft.models.web.routes import certificates_for
from redraft.tools.service import read_capped, usual_headers
from redraft.tools.tool import ToolError

MAX_PAGE_BYTES = 2_000_000
MAX_REDIRECTS = 5
_DEFAULT_PORTS = {"http": 80, "https": 443}
_GLOBAL_UNICAST = ipaddress.ip_network("2000::/3")
_NAT64 = ipaddress.ip_network("64:ff9b::/96")
# Special ranges that `is_global` passes on some versions of Python, and Azure's host agent.
_NOT_PUBLIC = [
    ipaddress.ip_network(block)
    for block in ("192.0.0.0/24", "192.88.99.0/24", "168.63.129.16/32", "2001::/23", "2002::/16")
]


@dataclass(frozen=True)
class Page:
    url: str
    media_type: str
    charset: str | None
    body: bytes


def parse_url(text: str) -> httpx2.URL:
    try:
        url = httpx2.URL(text)
    except (httpx2.InvalidURL, UnicodeError) as error:
        raise ToolError(f"That is not a web address: {error}") from None
    if url.scheme not in _DEFAULT_PORTS or not url.raw_host or not 0 < _port(url) < 2**16:
        raise ToolError("Only full http:// and https:// addresses can be read.")
    if url.userinfo:
        raise ToolError("An address with a user name or password in it can't be read.")
    return url


def is_public(address: str) -> bool:
    ip = ipaddress.ip_address(address)
    if isinstance(ip, ipaddress.IPv6Address):
        if ip in _NAT64:
            return is_public(str(ipaddress.IPv4Address(ip.packed[-4:])))
        if ip not in _GLOBAL_UNICAST:
            return False
    return ip.is_global and not ip.is_multicast and not any(ip in each for each in _NOT_PUBLIC)


def is_allowed(url: httpx2.URL) -> bool:
    """Whether Settings lists this host, alone or with this port."""
    host = f"[{url.host}]" if ":" in url.host else url.host
    allowed = {each.strip().lower() for each in load_settings().allowed_hosts}
    return bool(allowed & {url.host, host, f"{host}:{_port(url)}"})


async def checked_addresses(url: httpx2.URL) -> list[str]:
    """Where the host is. Raises ToolError if any of its addresses is off limits."""
    try:
        addresses = await resolve(url.raw_host.decode(), _port(url))
    except (OSError, UnicodeError):
        raise ToolError(f"The host {url.host} was not found.") from None
    if not is_allowed(url) and not all(map(is_public, addresses)):
        raise ToolError(
            f"{url.host} is not a public address, so it was not read. "
            "The user can add it to the allowed hosts in Settings."
        )
    return addresses


async def resolve(host: str, port: int) -> list[str]:
    found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(str(entry[4][0]) for entry in found))


async def fetch(url: httpx2.URL) -> Page:
    for _ in range(MAX_REDIRECTS + 1):
        response, body = await _get(url, await checked_addresses(url))
        if response.has_redirect_location:
            url = parse_url(str(url.join(response.headers["location"])))
            continue
        if not response.is_success:
            raise ToolError(f"{url.host} answered with HTTP {response.status_code}.")
        media_type = response.headers.get("content-type", "").partition(";")[0].strip().lower()
        if len(body) == MAX_PAGE_BYTES:
            # Half a character at the cut would make UTF-8 pass for some other encoding.
            body = re.sub(rb"[\xc0-\xff][\x80-\xbf]{0,2}\Z", b"", body)
        return Page(str(url), media_type, response.charset_encoding, body)
    raise ToolError(f"The page redirects more than {MAX_REDIRECTS} times.")


async def _get(url: httpx2.URL, addresses: list[str]) -> tuple[httpx2.Response, bytes]:
    failure: httpx2.HTTPError | None = None
    for address in addresses:
        request = httpx2.Request(
            "GET",
            url.copy_with(host=address),
            headers=usual_headers()
            | {"Host": url.netloc.decode(), "Accept": "text/html, */*;q=0.5"},
            # The certificate is still checked against the name.
            extensions={"sni_hostname": url.raw_host.decode(), "timeout": {"connect": 6.0}},
        )
        try:
            # A bare transport takes no proxy from the environment, which would resolve afresh.
            async with httpx2.AsyncHTTPTransport(verify=certificates_for(str(url))) as transport:
                response = await transport.handle_async_request(request)
                try:
                    wanted = response.is_success
                    return response, await read_capped(response, MAX_PAGE_BYTES) if wanted else b""
                finally:
                    await response.aclose()
        except httpx2.HTTPError as error:
            failure = error
    raise ToolError(f"{url.host} could not be reached: {failure!r}")


def _port(url: httpx2.URL) -> int:
    return _DEFAULT_PORTS[url.scheme] if url.port is None else url.port
