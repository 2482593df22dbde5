"""Brave's web search."""

from redraft.tools.hits import HITS_WANTED, Hit, Query, present
from redraft.tools.service import Service
from redraft.tools.tool import Tool, ToolEnvironment, ToolResult

_BRAVE = Service("Brave", "https://api.search.brave.com", key="BRAVE_API_KEY")
_MAX_QUERY_WORDS = 50
_MAX_QUERY_CHARACTERS = 400


def make(environment: ToolEnvironment) -> Tool:
    description = (
        "Search the web in Brave's own index, which differs from Google's. "
        "Gives titles, URLs, dates and snippets."
    )
    return Tool.typed("brave", description, Query, _search)


async def _search(arguments: Query) -> ToolResult:
    query = " ".join(arguments.query.split()[:_MAX_QUERY_WORDS])[:_MAX_QUERY_CHARACTERS]
    reply = await _BRAVE.ask(
        "GET",
        f"{_BRAVE.url}/res/v1/web/search",
        headers={"X-Subscription-Token": _BRAVE.secret(), "Accept": "application/json"},
        params={"q": query, "count": HITS_WANTED},
    )
    results = (reply.get("web") or {}).get("results") or []  # "web" is absent when empty.
    hits = [
        Hit(each.get("title"), each.get("url"), each.get("description"), each.get("age"))
        for each in results[:HITS_WANTED]
    ]
    return present(hits, "Brave found nothing. Try other words.")
