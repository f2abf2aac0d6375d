"""A real MCP server: on stdio, or over HTTP on the listening socket whose descriptor is the argument."""

import os
import sys

from mcp.server.mcpserver import MCPServer

server = MCPServer("shop")


@server.tool()
def stock(item: str) -> str:
    """How many of an item are left."""
    return f"{item}: {len(os.environ['SHOP_TOKEN'])} left"


def guarded(app):
    async def check(scope, receive, send):
        wanted = (b"authorization", f"Bearer {os.environ['SHOP_TOKEN']}".encode())
        if scope["type"] != "http" or wanted in scope["headers"]:
            return await app(scope, receive, send)
        await send({"type": "http.response.start", "status": 401, "headers": []})
        return await send({"type": "http.response.body"})

    return check


if sys.argv[1:]:
    import uvicorn

    uvicorn.run(guarded(server.streamable_http_app()), fd=int(sys.argv[1]), log_level="warning")
else:
    server.run()
