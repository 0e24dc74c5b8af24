"""GitHub Copilot CLI, offline with a provider of the user's own."""

from tests.support.model_apis import chat, merge_json
from tests.support.programs import NODE_MODULES

PROGRAMS = ["copilot", "node"]
READY = "? help"
PERMISSIVE = ["--allow-all"]

prompts, respond = chat.prompts, chat.respond


def prepare(home, project, url):
    merge_json(home / ".copilot/config.json", {"trustedFolders": [str(project)]})
    return {
        "COPILOT_OFFLINE": "true",
        "COPILOT_PKG_CACHE_HOME": str(NODE_MODULES / ".cache/copilot"),  # or it unpacks 240 MB for each test
        "COPILOT_PROVIDER_BASE_URL": f"{url}/v1",
        "COPILOT_PROVIDER_API_KEY": "dummy",
        "COPILOT_PROVIDER_MAX_PROMPT_TOKENS": "200000",
        "COPILOT_MODEL": "model",
    }


def print_mode(prompt, options):
    return ["-p", prompt, *options]


def purpose(path, body):
    if not path.endswith("/chat/completions"):
        return None
    return "turn" if body.get("tools") else "question"


def call(step, body, project):
    match step.kind, *step.values:
        case "read", path:
            return "view", {"path": str(project / path)}
        case "create", path, content:
            return "create", {"path": str(project / path), "file_text": content}
        case "edit", path, old, new:
            return "edit", {"path": str(project / path), "old_str": old, "new_str": new}
        case "shell", command:
            return "bash", {"command": command, "description": "Run a command"}
        case "cully", tool, arguments:
            return f"cully-{tool}", arguments
