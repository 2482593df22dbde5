"""Keeping a tool that changes things from running in a test, or twice in one run."""

import asyncio
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

from redraft.core.records import Call, Link, fingerprint
from redraft.tools.calling import arguments_of, present
from redraft.tools.tool import Tool, ToolError, ToolResult
from redraft.tools.urls import new_urls


def guarded(
    tool: Tool, canned: Mapping[str, str], for_real: bool, calls: Callable[[], Iterable[Call]]
) -> Tool:
    """A revision often asks again for what the draft did. It gets the first call's result."""
    if not tool.changes and tool.name not in canned:
        return tool
    begun: dict[str, asyncio.Future[ToolResult]] = {}

    async def run(arguments: dict[str, Any]) -> ToolResult:
        if (text := canned.get(tool.name)) is not None:
            return ToolResult(text, [Link(url=url) for url in new_urls(text, arguments)])
        for call in calls():
            if call.role == "tool" and call.model == tool.name:
                if arguments_of(call) != present(arguments):
                    continue
                if call.error:
                    raise ToolError(call.error)
                return ToolResult(call.reply, call.sources)
        if not for_real:
            raise ToolError(
                f"{tool.name} changes things, so it was not run here. Give the case a tool result "
                "for it."
            )
        asked = fingerprint(present(arguments))
        if asked not in begun:
            begun[asked] = asyncio.ensure_future(tool.run(arguments))
        return await begun[asked]

    return replace(tool, run=run)
