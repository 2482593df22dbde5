"""A tool that is one HTTP request. An argument fills its place, and can never leave it."""

import json
import re
from typing import Any
from urllib.parse import quote, urlencode, urlsplit

import httpx2

from redraft.core.own_tools import OwnTool
from redraft.core.records import Link
from redraft.core.settings import secret
from redraft.models.web.routes import client_options
from redraft.tools.calling import present
from redraft.tools.service import read_capped, usual_headers
from redraft.tools.tool import BAD_ARGUMENTS, ToolError, ToolResult
from redraft.tools.urls import new_urls

PLACEHOLDER = re.compile(r"\{\{ *([^{}]*?) *\}\}")
_MOST_BYTES = 1_000_000


def headers_of(tool: OwnTool, key: str | None) -> dict[str, str]:
    """A key with no scheme of its own, such as Basic, is sent to Authorization as a bearer's."""
    if key and tool.key_header.lower() == "authorization" and " " not in key:
        key = f"Bearer {key}"
    return tool.headers | ({tool.key_header: key} if key else {})


async def send(tool: OwnTool, given: dict[str, Any]) -> ToolResult:
    """Never retried, as it may have taken effect, and never redirected, as it holds a key."""
    arguments = present(given)
    address, mark, query = tool.url.partition("?")
    url = PLACEHOLDER.sub(lambda found: _in_path(found[1], arguments[found[1]]), address)
    url += mark + PLACEHOLDER.sub(lambda found: quote(_text(arguments[found[1]]), safe=""), query)
    filled = {
        name: PLACEHOLDER.sub(lambda found: _in_header(found[1], arguments[found[1]]), value)
        for name, value in tool.headers.items()
    }
    headers = headers_of(tool.model_copy(update={"headers": filled}), secret(tool.key_name))
    placed = PLACEHOLDER.findall(" ".join([tool.url, *tool.headers.values()]))
    rest = {name: value for name, value in arguments.items() if name not in placed}
    has_body = tool.method not in ("GET", "DELETE")
    if rest and not has_body:
        pairs = [
            (name, _text(each))
            for name, value in rest.items()
            for each in (value if isinstance(value, list) else [value])
        ]
        url += ("&" if mark else "?") + urlencode(pairs, quote_via=quote)
    host = urlsplit(url).netloc
    client = httpx2.AsyncClient(headers=usual_headers(), timeout=None, **client_options(url))
    try:
        request = client.stream(tool.method, url, headers=headers, json=rest if has_body else None)
        async with client, request as response:
            body = await read_capped(response, _MOST_BYTES)
    except httpx2.HTTPError as error:
        raise ToolError(f"The request to {host} failed: {error!r}") from None
    text = body.decode(response.encoding or "utf-8", "replace").strip()
    if not response.is_success:
        raise ToolError(f"{host} answered HTTP {response.status_code}. {text}".strip())
    sources = [Link(url=each) for each in new_urls(text[:20_000], arguments)]
    return ToolResult(text or f"Done (HTTP {response.status_code}).", sources)


def _text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _in_path(name: str, value: object) -> str:
    """Many servers decode a path before they route it, so an escaped slash is no safeguard."""
    text = _text(value)
    if not text.strip(". ") or re.search(r"[/\\]", text):
        raise ToolError(f"{BAD_ARGUMENTS} {name} can't be empty or all dots, or hold a slash.")
    return quote(text, safe="")


def _in_header(name: str, value: object) -> str:
    text = _text(value).strip()
    if not (text.isascii() and text.isprintable()):
        raise ToolError(f"{BAD_ARGUMENTS} {name} must be one line of ASCII.")
    return text
