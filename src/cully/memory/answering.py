"""What stands between the transport and the SDK's server, so that every request gets its answer."""

import contextlib
from collections.abc import AsyncIterator, Callable, Coroutine
from typing import Any

import anyio
from mcp import types
from mcp.shared.message import SessionMessage

LAST_ANSWERS_SECONDS = 15.0

Serve = Callable[[Any, Any], Coroutine[Any, Any, None]]


async def _answer_apart(serve: Serve, probe: SessionMessage, transport: Any) -> None:
    """On a connection of its own, because the SDK keeps to the protocol of a connection's first request.

    Copilot CLI gives up on its probe if the server is slow to start, and sends the older handshake.
    """
    to_server, requests = anyio.create_memory_object_stream[SessionMessage]()
    replies, from_server = anyio.create_memory_object_stream[SessionMessage]()
    async with anyio.create_task_group() as connection, to_server, from_server:
        connection.start_soon(serve, requests, replies)
        await to_server.send(probe)
        await transport.send(await from_server.receive())


@contextlib.asynccontextmanager
async def answering_to_the_end(serve: Serve, requests: Any, replies: Any) -> AsyncIterator[tuple[Any, Any]]:
    """A transport's two streams in, and the two that the server should use out.

    The SDK drops the calls in progress when its input ends. This delays the end until they are answered.
    """
    unanswered: set[object] = set()
    to_server, servers_requests = anyio.create_memory_object_stream[SessionMessage | Exception]()
    servers_replies, from_server = anyio.create_memory_object_stream[SessionMessage]()

    async def pass_requests() -> None:
        async with requests, to_server:
            async for request in requests:
                match getattr(request, "message", None):
                    case types.JSONRPCRequest(method="server/discover"):
                        await _answer_apart(serve, request, replies)
                        continue
                    case types.JSONRPCRequest(id=number, method=method) if method.startswith("tools/"):
                        unanswered.add(number)
                    case types.JSONRPCNotification(method="notifications/cancelled", params=dict(params)):
                        unanswered.difference_update([n for n in unanswered if n == params.get("requestId")])
                await to_server.send(request)
            with anyio.move_on_after(LAST_ANSWERS_SECONDS):
                while unanswered:
                    await anyio.sleep(0.01)

    async def pass_replies() -> None:
        async with replies, from_server:
            async for reply in from_server:
                await replies.send(reply)
                unanswered.discard(getattr(reply.message, "id", None))

    async with anyio.create_task_group() as relays, servers_replies:
        relays.start_soon(pass_requests)
        relays.start_soon(pass_replies)
        yield servers_requests, servers_replies
