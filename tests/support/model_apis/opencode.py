"""OpenCode 1. `-m scripted/gpt-5` swaps its edit tools for apply_patch."""

import re

from tests.support.model_apis import chat, merge_json

PROGRAMS = ["opencode", "rg"]
PINNED = {"opencode": "opencode-ai/bin/opencode.exe"}
READY = "Ask anything"
PERMISSIVE = []

prompts, respond = chat.prompts, chat.respond


def prepare(home, project, url):
    model = {"limit": {"context": 200_000, "output": 8000}}
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"{url}/v1", "apiKey": "dummy"},
        "models": {"model": model, "gpt-5": model},
    }
    config = {"model": "scripted/model", "autoupdate": False, "provider": {"scripted": provider}}
    merge_json(home / ".config/opencode/opencode.json", config)
    # Half of each start would go into reading the list of all models, and trying to install a package.
    merge_json(no_models := home / ".cache/no-models.json", {})
    (home / ".config/opencode/node_modules").mkdir(exist_ok=True)
    installed = {"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}
    merge_json(home / ".config/opencode/package-lock.json", installed)
    return {
        "OPENCODE_MODELS_PATH": str(no_models),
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
    return (
        "aside"
        if re.search("title generator|You name conversations", str(body["messages"][0]))
        else "question"
    )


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
