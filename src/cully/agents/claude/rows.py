"""The fields of a transcript's rows that history.py reads. The decoder skips the rest, which is quicker.

A row that does not fit this shape is decoded whole, so the types promise nothing.
"""

from typing import Any, TypedDict


class Block(TypedDict, total=False):
    type: Any
    text: Any
    id: Any
    name: Any
    input: Any
    tool_use_id: Any
    is_error: Any
    content: Any


class Message(TypedDict, total=False):
    id: Any
    stop_reason: Any
    content: str | list[Block]


class Progress(TypedDict, total=False):
    agentId: Any
    message: "ClaudeRow | str"


class ClaudeRow(TypedDict, total=False):
    type: Any
    subtype: Any
    timestamp: Any
    cwd: Any
    message: Message
    toolUseResult: Any
    toolDenialKind: Any
    content: Any
    attachment: Any
    data: Progress
    parentToolUseID: Any
    agentId: Any
    isSidechain: Any
    isMeta: Any
    isCompactSummary: Any
    isApiErrorMessage: Any
    apiErrorStatus: Any
    error: Any
