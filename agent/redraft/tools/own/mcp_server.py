"""An MCP server's tools, through LangChain's adapter. Each call has a connection of its own."""

import asyncio
import os
import re
from pathlib import Path
from typing import Any

import httpx2
from fastmcp import Client
from fastmcp.client.transports import StdioTransport, StreamableHttpTransport
from langchain_core._api import suppress_langchain_beta_warning
from mcp.types import Tool as McpTool

from redraft.core.own_tools import OwnTool
from redraft.core.settings import secret
from redraft.models.web.routes import client_options
from redraft.tools.calling import present, storable
from redraft.tools.from_langchain import adapt
from redraft.tools.own.request import headers_of
from redraft.tools.tool import ToolError, ToolResult

with suppress_langchain_beta_warning():
    from langchain.mcp import as_langchain_tool

_LISTING_SECONDS = 60


async def listed_tools(server: OwnTool, key: str | None) -> list[OwnTool]:
    """They are kept as listed, so a server can't later change what a model is told of them."""
    try:
        async with asyncio.timeout(_LISTING_SECONDS), _client(server, key) as client:
            found = await client.list_tools()
    except Exception as error:
        raise _failure(server, error) from None
    return [
        server.model_copy(
            update={
                "name": re.sub(r"[^A-Za-z0-9_-]", "_", each.name)[:64],
                "remote_name": each.name,
                "description": each.description or "",
                "parameters": each.input_schema,
                "changes": not (each.annotations and each.annotations.read_only_hint),
            }
        )
        for each in found
    ]


async def call(tool: OwnTool, arguments: dict[str, Any]) -> ToolResult:
    remote = McpTool(name=tool.remote_name, input_schema=tool.parameters)
    try:
        async with _client(tool, secret(tool.key_name)) as client:
            return await adapt(await as_langchain_tool(remote, client)).run(present(arguments))
    except ToolError:
        raise
    except Exception as error:
        raise _failure(tool, error) from None


def _client(server: OwnTool, key: str | None) -> Client[Any]:
    if server.command:
        program, *arguments = server.command
        env = {name: secret(name) or "" for name in server.env}
        quiet = Path(os.devnull)  # What a server logs may hold its keys.
        return Client(StdioTransport(program, arguments, env, keep_alive=False, log_file=quiet))

    def connect(headers: Any = None, timeout: Any = None, auth: Any = None, **_: Any) -> Any:
        # No redirect is followed, as the key would go along.
        return httpx2.AsyncClient(headers=headers, timeout=None, **client_options(server.url))

    headers = headers_of(server, key)
    return Client(StreamableHttpTransport(server.url, headers, httpx_client_factory=connect))


def _failure(server: OwnTool, error: BaseException) -> ToolError:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    cause = storable(str(error) or type(error).__name__)[:300]
    return ToolError(f"The MCP server {server.server} can't be used: {cause}")
