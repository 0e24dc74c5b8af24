"""Claude Code and the Anthropic Messages API."""

import json
import re
import uuid

from tests.support.model_apis import event_stream, merge_json, texts

PROGRAMS = ["claude", "node"]
PINNED = {"claude": "@anthropic-ai/claude-code/bin/claude.exe"}
OLD = {"claude": "claude-code-old/cli.js"}
READY = "❯"
PERMISSIVE = ["--permission-mode=acceptEdits", "--allowedTools=Bash,mcp__plugin_cully_cully,mcp__cully"]
KEY = "sk-ant-dummy-00000000000000000000"
ASIDES = ("create a detailed summary", "[SUGGESTION MODE")


def prepare(home, project, url):
    first_run = {
        "hasCompletedOnboarding": True,
        "customApiKeyResponses": {"approved": [KEY[-20:]], "rejected": []},
        "projects": {str(project): {"hasTrustDialogAccepted": True}},
    }
    merge_json(home / ".claude.json", first_run)
    return {
        "ANTHROPIC_BASE_URL": url,
        "ANTHROPIC_API_KEY": KEY,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "CLAUDE_CODE_MAX_RETRIES": "0",
    }


def print_mode(prompt, options):
    return ["-p", *options, "--", prompt]


def purpose(path, body):
    if not path.endswith("/v1/messages"):
        return None
    if _tools(body) - {"StructuredOutput", "DeferredToolPlaceholder"}:
        last = json.dumps([message for message in body["messages"] if message["role"] == "user"][-1])
        return "aside" if any(mark in last for mark in ASIDES) else "turn"
    # The interactive program sends tool-less requests of its own, for titles and the like.
    return "aside" if "cc_entrypoint=cli" in json.dumps(body.get("system")) else "question"


def prompts(body):
    return texts(next(message for message in body["messages"] if message["role"] == "user")["content"])


def folder_at_start(body):
    """Where the agent works, if this is a conversation's first request."""
    if all(message["role"] != "assistant" for message in body["messages"]):
        return re.search(r"orking directory: (/[^\\]+)", json.dumps(body))[1]
    return None


def call(step, body, project):
    match step.kind, *step.values:
        case "read", path:
            return "Read", {"file_path": str(project / path)}
        case "create", path, content:
            return "Write", {"file_path": str(project / path), "content": content}
        case "edit", path, old, new:
            return "Edit", {"file_path": str(project / path), "old_string": old, "new_string": new}
        case "shell", command:
            return "Bash", {"command": command}
        case "cully", tool, arguments:
            offered = re.search(rf"mcp__\w*cully__{tool}\b", json.dumps(body))
            return offered[0] if offered else f"mcp__plugin_cully_cully__{tool}", arguments


def respond(path, body, reply):
    calls, text = reply.calls, reply.text
    if _wants_structured_output(body) and text and text.startswith("{"):
        calls, text = [(uuid.uuid4().hex, "StructuredOutput", json.loads(text))], None
    content = [] if text is None else [{"type": "text", "text": text}]
    content += [{"type": "tool_use", "id": f"toolu_{i}", "name": n, "input": a} for i, n, a in calls]
    message = {
        "id": f"msg_{uuid.uuid4().hex}",
        "type": "message",
        "role": "assistant",
        "model": body["model"],
        "content": content,
        "stop_reason": "tool_use" if calls else "end_turn",
        "usage": {"input_tokens": reply.tokens, "output_tokens": 20},
    }
    if body.get("stream"):
        return event_stream(_events(message), named=True)
    return "application/json", json.dumps(message)


def _tools(body):
    return {tool["name"] for tool in body.get("tools", [])}


def _wants_structured_output(body):
    return "StructuredOutput" in _tools(body) and '"tool_result"' not in json.dumps(body["messages"])


def _events(message):
    yield {"type": "message_start", "message": {**message, "content": [], "stop_reason": None}}
    for index, block in enumerate(message["content"]):
        if block["type"] == "text":
            empty, delta = {"text": ""}, {"type": "text_delta", "text": block["text"]}
        else:
            empty = {"input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        yield {"type": "content_block_start", "index": index, "content_block": block | empty}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    yield {
        "type": "message_delta",
        "delta": {"stop_reason": message["stop_reason"]},
        "usage": message["usage"],
    }
    yield {"type": "message_stop"}
