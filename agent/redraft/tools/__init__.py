"""What the agent can call. A tool's own module is imported only when the tool is made."""

from redraft.tools.calling import call_tool, tool_message
from redraft.tools.registry import (
    ToolStatus,
    changing_tools,
    check_tools,
    keyless_tools,
    list_tools,
    make_tools,
    web_tools,
)
from redraft.tools.tool import Tool, ToolEnvironment, ToolError, ToolResult

__all__ = [
    "Tool",
    "ToolEnvironment",
    "ToolError",
    "ToolResult",
    "ToolStatus",
    "call_tool",
    "changing_tools",
    "check_tools",
    "keyless_tools",
    "list_tools",
    "make_tools",
    "tool_message",
    "web_tools",
]
