"""The tools that search long documents, and read them a page at a time."""

import asyncio
from collections.abc import Sequence

from pydantic import Field

from redraft.core.wording import count
from redraft.tools.attached.contents import Attached, Page
from redraft.tools.attached.passages import best_passages, pieces
from redraft.tools.tool import Arguments, Tool, ToolError, ToolResult

_HITS, _HITS_FOR_SMALL_MODELS = 6, 3
_LONGEST_PAGE = 12_000


class Search(Arguments):
    query: str = Field(min_length=1, max_length=2000, description="Words that the passage has.")


class Reading(Arguments):
    page: int = Field(ge=1, description="The number of a page or part, as in its heading.")
    file: str = Field(default="", description="The document's name, if there are several.")


def document_tools(documents: Sequence[Attached], *, small_model: bool) -> list[Tool]:
    async def search(arguments: Search) -> ToolResult:
        most = _HITS_FOR_SMALL_MODELS if small_model else _HITS
        best = await asyncio.to_thread(best_passages, documents, arguments.query, most)
        none = "No passage has any of those words. Try others."
        return ToolResult("\n\n".join(each.headed for each in best) or none)

    async def read(arguments: Reading) -> ToolResult:
        document = _named(documents, arguments.file)
        held = document.contents
        if arguments.page > len(held.pages):
            raise ToolError(f"{document.name} has only {count(len(held.pages), held.unit)}.")
        page = Page(document, arguments.page)
        first, *rest = list(pieces(page.text, _LONGEST_PAGE)) or [""]
        return ToolResult(page.headed(first) + "\n[Search for the rest.]" * bool(rest))

    room = _LONGEST_PAGE + 500
    finds = "Find passages of the attached documents by keyword."
    reads = "Read one whole page of an attached document."
    return [
        Tool.typed("search_documents", finds, Search, search, timeout=60, max_characters=room),
        Tool.typed("read_document", reads, Reading, read, max_characters=room),
    ]


def _named(documents: Sequence[Attached], name: str) -> Attached:
    found = [each for each in documents if each.name.casefold() == name.casefold()]
    found = found or [each for each in documents if name.casefold() in each.name.casefold()]
    if len(found or documents) != 1:
        raise ToolError(f"Say which file: {', '.join(each.name for each in documents)}.")
    return (found or documents)[0]
