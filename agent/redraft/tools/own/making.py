"""A saved definition as a tool."""

from functools import partial
from typing import Any

from redraft.core.own_tools import OwnTool
from redraft.tools.own.request import send
from redraft.tools.own.schema import check_arguments
from redraft.tools.tool import Tool, ToolResult


def make(own: OwnTool) -> Tool:
    async def run(arguments: dict[str, Any]) -> ToolResult:
        if not own.server:
            return await send(own, arguments)
        from redraft.tools.own import mcp_server

        return await mcp_server.call(own, arguments)

    check = partial(check_arguments, own.parameters)
    return Tool(
        own.name, own.description, own.parameters, run, 60, changes=own.changes, check=check
    )
