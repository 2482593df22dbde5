"""The tools of the `search` extra. Their libraries block, so they run in threads."""

import asyncio
import warnings

from pydantic import Field

from redraft.tools.hits import HITS_WANTED, Hit, Query, present
from redraft.tools.tool import Arguments, Tool, ToolEnvironment, ToolError, ToolResult


class Ticker(Arguments):
    ticker: str = Field(
        pattern=r"^[A-Za-z0-9.^=&-]{1,20}$", description="A ticker, such as AAPL or SHEL.L."
    )


def make_duckduckgo(environment: ToolEnvironment) -> Tool:
    async def run(arguments: Query) -> ToolResult:
        return await asyncio.to_thread(_search_duckduckgo, arguments.query)

    description = "Search the web with DuckDuckGo. Gives titles, URLs and snippets."
    return Tool.typed("duckduckgo", description, Query, run, timeout=30)


def make_yahoo_finance(environment: ToolEnvironment) -> Tool:
    async def run(arguments: Ticker) -> ToolResult:
        return await asyncio.to_thread(_yahoo_news, arguments.ticker)

    description = "Get the latest Yahoo Finance news on a listed company. It gives no share prices."
    return Tool.typed("yahoo_finance", description, Ticker, run, timeout=30)


def _search_duckduckgo(query: str) -> ToolResult:
    from ddgs.exceptions import DDGSException

    warnings.filterwarnings("ignore", "`langchain-community` is being sunset")
    from langchain_community.utilities.duckduckgo_search import DuckDuckGoSearchAPIWrapper

    # The defaults would ask other engines too, and hide every page more than a year old.
    wrapper = DuckDuckGoSearchAPIWrapper(backend="duckduckgo", time=None)
    try:
        found = wrapper.results(query[:499], HITS_WANTED)
    except DDGSException as error:
        if "No results found" not in str(error):
            raise ToolError(f"DuckDuckGo could not be reached: {error}") from None
        found = []
    hits = [Hit(each["title"], each["link"], each["snippet"]) for each in found]
    # ddgs reports a refusal in the same words as an empty page.
    return present(hits, "DuckDuckGo gave no results: it found none, or is limiting requests.")


def _yahoo_news(ticker: str) -> ToolResult:
    # Not through langchain-community, whose tool drops the URLs and fetches each story unguarded.
    import yfinance
    from yfinance.exceptions import YFException

    try:
        news = yfinance.Ticker(ticker).get_news(count=HITS_WANTED)
    except (YFException, OSError) as error:
        raise ToolError(f"Yahoo Finance failed: {error}") from None
    hits = [
        Hit(
            story.get("title"),
            (story.get("canonicalUrl") or story.get("clickThroughUrl") or {}).get("url"),
            story.get("summary") or story.get("description"),
            (story.get("pubDate") or "")[:10],
        )
        for story in (each["content"] for each in news)
    ]
    return present(hits, f"Yahoo Finance gave no news for {ticker}. Check the ticker.")
