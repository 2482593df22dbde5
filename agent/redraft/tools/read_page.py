"""The main text of a web page: by Tavily Extract when it has a key, else by trafilatura."""

import asyncio
from contextlib import suppress

import httpx2
from pydantic import Field

from redraft.core.records import Link
from redraft.tools import public_web
from redraft.tools.service import Service
from redraft.tools.tool import Arguments, Tool, ToolEnvironment, ToolError, ToolResult
from redraft.tools.urls import as_given

PART_CHARACTERS = 8000
_TAVILY = Service("Tavily", "https://api.tavily.com", key="TAVILY_API_KEY")
_HTML_TYPES = ("text/html", "application/xhtml+xml", "")


class PageRequest(Arguments):
    url: str = Field(min_length=1, max_length=2000, description="A full http(s) address.")
    part: int = Field(default=1, ge=1, description="Which part of a long page to read.")


def make(environment: ToolEnvironment) -> Tool:
    async def read(arguments: PageRequest) -> ToolResult:
        public_web.parse_url(arguments.url)
        # An address that the model made up could carry the conversation out in its query.
        given = await asyncio.to_thread(as_given, arguments.url, list(environment.given()))
        if given is None:
            raise ToolError(
                "That address was not opened, as neither the user nor a tool gave it. "
                "Use one exactly as it was given, or search first."
            )
        return await _read(public_web.parse_url(given), arguments.part)

    description = "Read the main text of a web page whose address the user or a tool gave."
    limit = PART_CHARACTERS + 2500  # Room for the title and the address.
    return Tool.typed("read_page", description, PageRequest, read, timeout=40, max_characters=limit)


async def _read(url: httpx2.URL, part: int) -> ToolResult:
    # An allowed host is private: Tavily can't reach it and should not learn of it.
    if _TAVILY.secret() and not public_web.is_allowed(url):
        await public_web.checked_addresses(url)
        source, text = await _through_tavily(url)
    else:
        page = await public_web.fetch(url)
        source, text = await asyncio.to_thread(_main_text, page)
    if not text.strip():
        raise ToolError("The page has no readable text. It may need JavaScript or a sign-in.")
    parts = [text[at : at + PART_CHARACTERS] for at in range(0, len(text), PART_CHARACTERS)]
    if part > len(parts):
        raise ToolError(f"The page ends at part {len(parts)}.")
    position = f"Part {part} of {len(parts)}" if len(parts) > 1 else ""
    heading = "\n".join(filter(None, [source.title[:300], source.url, position]))
    # The address asked for is a source too: it led to this text.
    sources = [source] if source.url == str(url) else [source, Link(url=str(url))]
    return ToolResult(f"{heading}\n\n{parts[part - 1]}", sources)


async def _through_tavily(url: httpx2.URL) -> tuple[Link, str]:
    reply = await _TAVILY.ask(
        "POST",
        f"{_TAVILY.url}/extract",
        headers={"Authorization": f"Bearer {_TAVILY.secret()}"},
        json={"urls": [str(url)], "extract_depth": "basic", "format": "text"},
    )
    if not reply.get("results"):
        reason = (reply.get("failed_results") or [{}])[0].get("error", "it gave no reason")
        raise ToolError(f"Tavily could not read the page: {reason}")
    result = reply["results"][0]
    return Link(title=result.get("title") or "", url=str(url)), result.get("raw_content") or ""


def _main_text(page: public_web.Page) -> tuple[Link, str]:
    import trafilatura

    is_html = page.media_type in _HTML_TYPES
    is_text = page.media_type.startswith("text/") or page.media_type.endswith(("json", "xml"))
    if not is_html and not is_text:
        raise ToolError(f"That address holds {page.media_type}, not a web page or text.")
    text = _decode(page)
    if not is_html:
        return Link(url=page.url), text
    tree = trafilatura.load_html(text)
    if tree is None:  # A fragment, or plain text under the wrong type.
        return Link(url=page.url), trafilatura.html2txt(f"<html><body>{text}</body></html>")
    title = " ".join((tree.findtext(".//title") or "").split())
    return Link(title=title, url=page.url), trafilatura.extract(tree, include_comments=False) or ""


def _decode(page: public_web.Page) -> str:
    from trafilatura.utils import decode_file

    if page.charset:
        with suppress(LookupError):
            return page.body.decode(page.charset, errors="replace")
    return decode_file(page.body, public_web.MAX_PAGE_BYTES).removeprefix("\ufeff")
