"""Wikipedia search, with each article's introduction."""

from pydantic import Field

from redraft.tools.hits import Hit, Query, present
from redraft.tools.service import Service
from redraft.tools.tool import Tool, ToolEnvironment, ToolResult

_WIKIPEDIA = Service("Wikipedia", "https://{language}.wikipedia.org", wikimedia=True)
_MAX_QUERY_CHARACTERS = 300


class WikipediaQuery(Query):
    # The pattern matters: the language becomes part of a host name.
    language: str = Field(
        default="en",
        pattern=r"^([a-z]{2,3}(-[a-z]{1,10}){0,2}|simple)$",
        description="The edition's language code.",
    )


def make(environment: ToolEnvironment) -> Tool:
    description = (
        "Search Wikipedia for settled background on people, places, events and ideas. "
        "Gives the introductions of the three best articles."
    )
    return Tool.typed("wikipedia", description, WikipediaQuery, _search)


async def _search(arguments: WikipediaQuery) -> ToolResult:
    reply = await _WIKIPEDIA.ask(
        "GET",
        _WIKIPEDIA.url.replace("{language}", arguments.language) + "/w/api.php",
        params={
            "action": "query",
            "format": "json",
            "formatversion": 2,
            "generator": "search",
            "gsrsearch": arguments.query[:_MAX_QUERY_CHARACTERS],
            "gsrlimit": 3,
            "prop": "extracts|info",
            "exintro": 1,
            "explaintext": 1,
            "inprop": "url",
        },
    )
    # A generator lists pages by id; `index` is their rank.
    pages = sorted(reply.get("query", {}).get("pages", []), key=lambda page: page.get("index", 0))
    hits = [Hit(page.get("title"), page.get("fullurl"), page.get("extract")) for page in pages]
    return present(hits, "Wikipedia has no article on that. Try fewer words.", characters=1700)
