"""Gemini CLI and the Gemini API."""

import json

from tests.support.model_apis import event_stream, merge_json, texts

PROGRAMS = ["gemini", "node"]
READY = "Type your message"
PERMISSIVE = ["--yolo"]


def prepare(home, project, url):
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        "privacy": {"usageStatisticsEnabled": False},
        "model": {"name": "gemini-2.5-pro"},
    }
    merge_json(home / ".gemini/settings.json", settings)
    merge_json(home / ".gemini/trustedFolders.json", {str(project): "TRUST_FOLDER"})
    return {"GEMINI_API_KEY": "dummy", "GOOGLE_GEMINI_BASE_URL": url}


def print_mode(prompt, options):
    return [*options, "-p", prompt]


def purpose(path, body):
    if not path.endswith(":streamGenerateContent"):
        return "aside"
    tools = {
        tool["name"] for group in body.get("tools", []) for tool in group.get("functionDeclarations", [])
    }
    return "turn" if tools - {"list_directory"} else "question"


def prompts(body):
    return [text for turn in body["contents"] if turn["role"] == "user" for text in texts(turn["parts"])]


def call(step, body, project):
    match step.kind, *step.values:
        case "read", path:
            return "read_file", {"file_path": path}
        case "create", path, content:
            return "write_file", {"file_path": path, "content": content}
        case "edit", path, old, new:
            return "replace", {"file_path": path, "old_string": old, "new_string": new, "instruction": "Edit"}
        case "shell", command:
            return "run_shell_command", {"command": command}
        case "cully", tool, arguments:
            return f"mcp_cully_{tool}", arguments


def respond(path, body, reply):
    if path.endswith(":countTokens"):
        return "application/json", json.dumps({"totalTokens": reply.tokens})
    parts = [] if reply.text is None else [{"text": reply.text}]
    parts += [{"functionCall": {"name": name, "args": arguments}} for _, name, arguments in reply.calls]
    answer = {
        "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}],
        "usageMetadata": {
            "promptTokenCount": reply.tokens,
            "candidatesTokenCount": 20,
            "totalTokenCount": reply.tokens + 20,
        },
    }
    if path.endswith(":streamGenerateContent"):
        return event_stream([answer])
    return "application/json", json.dumps(answer)
