"""A real MCP server. Run as a file, it speaks on standard input and output."""

import os
import socket
import threading
from contextlib import contextmanager

import uvicorn
from fastmcp import FastMCP
from fastmcp.exceptions import ToolError
from fastmcp.server.dependencies import get_http_headers


def shop(seen):
    server = FastMCP("shop")

    @server.tool(annotations={"readOnlyHint": True})
    def order_status(order_id: str) -> str:
        """Where an order is."""
        key = get_http_headers(include={"authorization"}).get("authorization")
        seen.append(("order_status", order_id, key))
        if order_id == "none":
            raise ToolError("No such order.")
        return f"{order_id} has shipped from {os.environ.get('SHOP_DEPOT', 'the depot')}."

    @server.tool
    def refund(order_id: str) -> str:
        """Refund an order."""
        seen.append(("refund", order_id, None))
        return "Refunded."

    return server


@contextmanager
def serving_mcp():
    """Gives its address, and the calls that it has had."""
    from support.live import wait_until

    seen = []
    server = uvicorn.Server(uvicorn.Config(shop(seen).http_app(), log_level="error"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        wait_until(lambda: server.started)
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/mcp", seen
        finally:
            server.should_exit = True
            thread.join()


if __name__ == "__main__":
    shop([]).run(show_banner=False)
