"""Google search through Serper."""

from collections.abc import Iterator
from typing import Any

from redraft.tools.hits import HITS_WANTED, Hit, Query, present
from redraft.tools.service import Service
from redraft.tools.tool import Tool, ToolEnvironment, ToolResult

_SERPER = Service("Serper", "https://google.serper.dev", key="SERPER_API_KEY")


def make(environment: ToolEnvironment) -> Tool:
    description = (
        "Search Google for current facts and news. Gives Google's direct answer, if it has one, "
        "then titles, URLs and snippets."
    )
    return Tool.typed("google", description, Query, _search)


async def _search(arguments: Query) -> ToolResult:
    reply = await _SERPER.ask(
        "POST",
        f"{_SERPER.url}/search",
        headers={"X-API-KEY": _SERPER.secret()},
        json={"q": arguments.query[:2048]},
    )
    return present(_hits(reply), "Google found nothing. Try other words.")


def _hits(reply: dict[str, Any]) -> Iterator[Hit]:
    if box := reply.get("answerBox"):
        yield Hit(box.get("title"), box.get("link"), box.get("answer") or box.get("snippet"))
    if panel := reply.get("knowledgeGraph"):
        facts = [f"{name}: {value}." for name, value in (panel.get("attributes") or {}).items()]
        text = " ".join([panel.get("description") or "", *facts])
        yield Hit(panel.get("title"), panel.get("descriptionLink") or panel.get("website"), text)
    for each in (reply.get("organic") or [])[:HITS_WANTED]:
        yield Hit(each.get("title"), each.get("link"), each.get("snippet"), each.get("date"))
