"""Memory as an MCP server on standard input and output."""

import logging
from pathlib import Path
from typing import Any

import anyio
from mcp import MCPError, types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from cully import __version__
from cully.agents.reports import memory_op
from cully.memory.answering import answering_to_the_end
from cully.memory.tools import TOOLS, Memory


def _listing() -> list[types.Tool]:
    return [
        types.Tool(
            name=name,
            description=tool.description,
            input_schema={"type": "object", "properties": tool.properties, "required": list(tool.required)},
            annotations=types.ToolAnnotations(
                read_only_hint=memory_op(name) == "recall", destructive_hint=False, open_world_hint=False
            ),
        )
        for name, tool in TOOLS.items()
    ]


async def _serve(memory: Memory) -> None:
    one_at_a_time = anyio.CapacityLimiter(1)

    async def list_tools(context: Any, params: Any) -> types.ListToolsResult:
        return types.ListToolsResult(tools=_listing())

    async def call_tool(context: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
        if params.name not in TOOLS:
            raise MCPError(types.INVALID_PARAMS, f"Unknown tool. There are: {', '.join(TOOLS)}.")
        reply = await anyio.to_thread.run_sync(
            memory.call, params.name, params.arguments or {}, limiter=one_at_a_time
        )
        content: list[types.ContentBlock] = [types.TextContent(type="text", text=reply.text)]
        if reply.data is None:
            return types.CallToolResult(content=content, is_error=True)
        return types.CallToolResult(content=content, structured_content=reply.data)

    server = Server("cully", version=__version__, on_list_tools=list_tools, on_call_tool=call_tool)

    async def run(requests: Any, replies: Any) -> None:
        await server.run(requests, replies, server.create_initialization_options())

    async with stdio_server() as transport, answering_to_the_end(run, *transport) as streams:
        await run(*streams)


def serve(home: Path, *, for_agent: bool = False) -> None:
    """Until the agent closes standard input."""
    logging.disable()  # agents keep a server's stderr in their logs, and the SDK quotes bad requests there
    memory = Memory(home, for_agent=for_agent)
    try:
        anyio.run(_serve, memory)
    except* (BrokenPipeError, anyio.BrokenResourceError):
        pass
    finally:
        memory.close()
