"""Search results in one shape, whichever service found them."""

import html
import re
from collections.abc import Iterable
from typing import NamedTuple

from pydantic import Field

from redraft.core.records import Link
from redraft.tools.tool import Arguments, ToolResult

HITS_WANTED = 5
_HIGHLIGHT = re.compile(r"</?(strong|b|em)>")


class Query(Arguments):
    query: str = Field(min_length=1, description="What to search for, in a few words.")


class Hit(NamedTuple):
    title: str | None
    url: str | None
    text: str | None
    date: str | None = None


def present(hits: Iterable[Hit], when_empty: str, *, characters: int = 500) -> ToolResult:
    """A numbered list. Each text is cut, so that one long hit can't push out the others."""
    entries: list[str] = []
    sources = []
    for hit in hits:
        title, text = _plain(hit.title), _plain(hit.text)
        url = hit.url if hit.url and hit.url.startswith(("http://", "https://")) else None
        if not text and not url:
            continue
        heading = f"{len(entries) + 1}. {title}" + (f" ({hit.date})" if hit.date else "")
        shortened = text if len(text) <= characters else f"{text[:characters]}…"
        entries.append("\n".join(filter(None, [heading, url, shortened])))
        if url:
            sources.append(Link(title=title, url=url))
    return ToolResult("\n\n".join(entries) or when_empty, sources)


def _plain(text: str | None) -> str:
    return " ".join(html.unescape(_HIGHLIGHT.sub("", str(text or ""))).split())
