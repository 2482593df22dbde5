"""The proxy and the certificates for an address: the same for model calls, lists and tools."""

import functools
import ipaddress
import os
import ssl
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

from redraft.core.settings import SettingsError, is_loopback

_PROXY_SCHEMES = ("http", "https", "socks5", "socks5h")


def client_options(url: str) -> dict[str, Any]:
    """For an httpx2 client that will call only this address."""
    return {"proxy": proxy_for(url), "verify": certificates_for(url), "trust_env": False}


def certificates_for(url: str) -> ssl.SSLContext | bool:
    # Loading them takes longer than a plain HTTP request.
    named = os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR")
    return _certificates(*named) if url.startswith("https:") else False


def proxy_for(url: str) -> str | None:
    """The one that the environment or the system names. Loopback never takes one."""
    parts, proxies = urlsplit(url), getproxies()
    proxy, host = proxies.get(parts.scheme) or proxies.get("all"), parts.hostname or ""
    if not proxy or is_loopback(host) or _is_exempt(host, parts.netloc, proxies.get("no", "")):
        return None
    proxy = proxy if "://" in proxy else f"http://{proxy}"
    if (scheme := proxy.partition("://")[0].lower()) not in _PROXY_SCHEMES:
        raise SettingsError(
            f"The proxy in the environment starts with {scheme}://, which can't be used. Give "
            f"HTTPS_PROXY or ALL_PROXY one of: {', '.join(_PROXY_SCHEMES)}."
        )
    return proxy


def _is_exempt(host: str, netloc: str, no_proxy: str) -> bool:
    """urllib knows names, but neither `*.name` nor ranges such as 10.0.0.0/8."""
    for entry in (each.strip().lower() for each in no_proxy.split(",")):
        if entry.startswith("*") and host.endswith(entry[1:]):
            return True
        with suppress(ValueError):
            if ipaddress.ip_address(host) in ipaddress.ip_network(entry.strip("[]"), strict=False):
                return True
    return bool(proxy_bypass(netloc))


@functools.cache
def _certificates(*_named: str | None) -> ssl.SSLContext:
    import httpx2

    try:
        return httpx2.create_ssl_context()
    except OSError as error:
        raise SettingsError(f"The certificates in SSL_CERT_FILE can't be read: {error}") from None
