"""OpenCode and the OpenAI chat-completions API. `-m scripted/gpt-5` swaps its edit tools for apply_patch."""

import json

from tests.support.model_apis import event_stream, merge_json, texts

PROGRAMS = ["opencode", "rg"]
READY = "Ask anything"
PERMISSIVE = []


def prepare(home, project, url):
    model = {"limit": {"context": 200_000, "output": 8000}}
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"{url}/v1", "apiKey": "dummy"},
        "models": {"model": model, "gpt-5": model},
    }
    config = {"model": "scripted/model", "autoupdate": False, "provider": {"scripted": provider}}
    merge_json(home / ".config/opencode/opencode.json", config)
    return {
        "OPENCODE_DISABLE_MODELS_FETCH": "1",
        "OPENCODE_DISABLE_AUTOUPDATE": "1",
        "OPENCODE_DISABLE_LSP_DOWNLOAD": "1",
        "npm_config_offline": "true",  # or start-up waits a minute for a plugin package
    }


def print_mode(prompt, options):
    return ["run", *options, prompt]


def purpose(path, body):
    if not path.endswith("/chat/completions"):
        return None
    if body.get("tools"):
        return "turn"
    return "aside" if "title generator" in json.dumps(body["messages"][0]) else "question"


def prompts(body):
    return [text for turn in body["messages"] if turn["role"] == "user" for text in texts(turn["content"])]


def call(step, body, project):
    match step.kind, *step.values:
        case "read", path:
            return "read", {"filePath": str(project / path)}
        case "create", path, content:
            return "write", {"filePath": str(project / path), "content": content}
        case "edit", path, old, new:
            return "edit", {"filePath": str(project / path), "oldString": old, "newString": new}
        case "shell", command:
            return "bash", {"command": command, "description": "Run a command"}
        case "cully", tool, arguments:
            return f"cully_{tool}", arguments


def respond(path, body, reply):
    delta = {"role": "assistant", "content": reply.text}
    if reply.calls:
        delta["tool_calls"] = [
            {
                "index": index,
                "id": f"call_{call_id}",
                "type": "function",
                "function": {"name": name, "arguments": json.dumps(arguments)},
            }
            for index, (call_id, name, arguments) in enumerate(reply.calls)
        ]
    finish = {"index": 0, "delta": {}, "finish_reason": "tool_calls" if reply.calls else "stop"}
    usage = {"prompt_tokens": reply.tokens, "completion_tokens": 20, "total_tokens": reply.tokens + 20}
    chunks = [{"choices": [{"index": 0, "delta": delta}]}, {"choices": [finish], "usage": usage}]
    return event_stream([{"id": "c", "model": body["model"], **c} for c in chunks], end="data: [DONE]\n\n")
