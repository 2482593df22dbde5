"""Any LangChain tool as one of Redraft's."""

from typing import Any

from langchain_core.messages import ToolMessage
from langchain_core.tools import BaseTool
from langchain_core.tools import tool as as_langchain_tool
from langchain_core.utils.function_calling import convert_to_openai_tool

from redraft.core.errors import RedraftError
from redraft.core.records import Link, new_id
from redraft.tools.tool import Tool, ToolError, ToolResult
from redraft.tools.urls import new_urls


def adapt(given: Any) -> Tool:
    """Wrap a LangChain tool, or a function with a docstring. URLs in its reply are its sources."""
    tool = given if isinstance(given, BaseTool) else _from_function(given)

    async def run(arguments: dict[str, Any]) -> ToolResult:
        request = {"type": "tool_call", "id": new_id(), "name": tool.name, "args": arguments}
        reply = await tool.ainvoke(request)
        text = reply.text if isinstance(reply, ToolMessage) else str(reply)
        if getattr(reply, "status", None) == "error":
            raise ToolError(text)
        return ToolResult(text, [Link(url=url) for url in new_urls(text, arguments)])

    function = convert_to_openai_tool(tool)["function"]
    return Tool(
        tool.name, tool.description, function["parameters"], run, timeout=60, changes=_changes(tool)
    )


def _changes(tool: BaseTool) -> bool:
    """As its metadata says. By MCP's rule, a server's tool does unless it says otherwise."""
    metadata = tool.metadata or {}
    hints = metadata.get("mcp", {}).get("tool", {}).get("annotations", {})
    return bool(metadata.get("changes", "mcp" in metadata and not hints.get("read_only_hint")))


def _from_function(given: Any) -> BaseTool:
    if not callable(given) or not getattr(given, "__doc__", None):
        raise RedraftError(
            f"{given!r} is not a tool. Give a LangChain tool, or a function with a docstring."
        )
    return as_langchain_tool(given)
