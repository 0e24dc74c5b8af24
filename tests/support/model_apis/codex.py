"""Codex and the OpenAI Responses API. Steps use code mode unless the model is offered direct tools."""

import json
import re
import shlex
import uuid

from tests.support.model_apis import event_stream, texts

PROGRAMS = ["codex", "node"]
PINNED = {"codex": "@openai/codex/bin/codex.js"}
OLD = {"codex": "codex-old/bin/codex.js"}
READY = "›"
# Without the first, Codex asks before it runs a new hook, and `codex exec` skips the hook.
PERMISSIVE = ["--dangerously-bypass-hook-trust", "--sandbox=danger-full-access"]

CONFIG = """\
model_provider = "scripted"
check_for_update_on_startup = false
{theirs}
[model_providers.scripted]
name = "scripted"
base_url = "{url}/v1"
wire_api = "responses"
env_key = "SCRIPTED_KEY"
request_max_retries = 0
stream_max_retries = 0

[analytics]
enabled = false

[features]
plugins = false
daemon_updates = false

[projects.{project}]
trust_level = "trusted"
"""


def prepare(home, project, url):
    config = home / ".codex/config.toml"
    config.parent.mkdir(exist_ok=True)
    theirs = config.read_text() if config.exists() else ""
    config.write_text(CONFIG.format(theirs=theirs, url=url, project=json.dumps(str(project))))
    return {"SCRIPTED_KEY": "dummy"}


def print_mode(prompt, options):
    return ["exec", *options, "--", prompt]


def purpose(path, body):
    if not path.endswith("/responses"):
        return None
    last = json.dumps(body["input"][-1])
    if "single-line task title" in json.dumps(body) or "CONTEXT CHECKPOINT COMPACTION" in last:
        return "aside"
    tools = json.dumps(_tools(body))
    return "turn" if '"exec_command"' in tools or "`exec_command`" in tools else "question"


def prompts(body):
    said = [item for item in body["input"] if item.get("role") == "user" or item["type"] == "agent_message"]
    parts = [part for item in said for part in item["content"]]
    return texts(parts) + [part["encrypted_content"] for part in parts if "encrypted_content" in part]


def folder_at_start(body):
    """Where the agent works, if this is a conversation's first request."""
    if not any("call_id" in item for item in body["input"]):
        return re.search(r"<cwd>(.+?)</cwd>", json.dumps(body))[1]
    return None


def call(step, body, project):
    tool, arguments = _direct_call(step, project)
    if any(offered.get("name") == "exec_command" for offered in _tools(body)):
        return tool, arguments
    return "exec", f"text(await tools.{tool.replace('.', '__')}({json.dumps(arguments)}))"


def respond(path, body, reply):
    items = [_call_item(*made) for made in reply.calls]
    if reply.text is not None:
        content = [{"type": "output_text", "text": reply.text}]
        items.insert(0, {"type": "message", "role": "assistant", "content": content})
    usage = {"input_tokens": reply.tokens, "output_tokens": 20, "total_tokens": reply.tokens + 20}
    response = {"id": f"resp_{uuid.uuid4().hex}"}
    events = [
        {"type": "response.created", "response": response},
        *({"type": "response.output_item.done", "item": item} for item in items),
        {"type": "response.completed", "response": {**response, "usage": usage}},
    ]
    return event_stream(events, named=True)


def _tools(body):
    return [*body.get("tools", []), *(tool for item in body["input"] for tool in item.get("tools", []))]


def _direct_call(step, project):
    match step.kind, *step.values:
        case "read", path:
            return "exec_command", {"cmd": f"cat {shlex.quote(path)}"}
        case "create", path, content:
            return _patch(f"*** Add File: {path}", *_marked("+", content))
        case "edit", path, old, new:
            before = (project / path).read_text()  # a patch replaces whole lines
            after = before.replace(old, new, 1)
            return _patch(f"*** Update File: {path}", "@@", *_marked("-", before), *_marked("+", after))
        case "shell", command:
            return "exec_command", {"cmd": command, "yield_time_ms": 30_000}
        case "cully", tool, arguments:
            return f"mcp__cully.{tool}", arguments


def _patch(*lines):
    return "apply_patch", "\n".join(["*** Begin Patch", *lines, "*** End Patch", ""])


def _marked(mark, text):
    return [mark + line for line in text.splitlines()]


def _call_item(call_id, tool, arguments):
    namespace, _, name = tool.rpartition(".")
    item = {"call_id": f"call_{call_id}", "name": name, **({"namespace": namespace} if namespace else {})}
    if isinstance(arguments, str):
        return {"type": "custom_tool_call", "input": arguments, **item}
    return {"type": "function_call", "arguments": json.dumps(arguments), **item}
