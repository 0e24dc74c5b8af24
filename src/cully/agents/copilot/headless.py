"""One question to Copilot CLI."""

import json

from cully.agents.adapter import Call
from cully.agents.copilot.settings import HOOKS_OFF, PROJECT_SETTINGS
from cully.agents.fields import at, object_at, text_at
from cully.agents.headless import ROLE
from cully.agents.replies import events_by_type, last_json_object
from cully.config.home import write_private
from cully.tree.project import find_project

# An empty list of tools would mean all of them.
_ARGUMENTS = (
    "--available-tools=none", "--no-custom-instructions", "--disable-builtin-mcps", "--no-remote-export",
    "--output-format=json",
)  # fmt: skip
_ENVIRONMENT = {"COPILOT_PLUGIN_DIR_ONLY": "true"}


def _servers(call: Call) -> list[str]:
    """MCP servers can only be turned off by name, so ask Copilot which ones it has."""
    shown = call.run(["mcp", "list", "--json"], environment=_ENVIRONMENT)
    listed = last_json_object(shown.output)
    if shown.status or not listed:
        raise call.failure(shown.errors or "it did not list its MCP servers, so they cannot be turned off")
    return list(object_at(listed, "mcpServers"))


class CopilotHeadless:
    def answer(self, prompt: str, call: Call) -> str:
        # No flag turns hooks off, but a project's settings can.
        write_private(call.folder / PROJECT_SETTINGS, json.dumps({HOOKS_OFF: True}).encode(), durable=False)
        off = [f"--disable-mcp-server={name}" for name in _servers(call)]
        own_project = find_project(call.folder).root == call.folder  # never trust a repository around it
        environment = {**_ENVIRONMENT, "GITHUB_COPILOT_PROMPT_MODE_REPO_HOOKS": str(own_project).lower()}
        done = call.run([*_ARGUMENTS, *off], feed=f"{ROLE}\n\n{prompt}", environment=environment)
        events = events_by_type(done.output)
        if error := at(events, "session.error", "data"):
            raise call.failure(text_at(error, "message"), logged_out=at(error, "statusCode") == 401)
        if done.status:
            raise call.failure(done.errors, logged_out="No authentication information" in done.errors)
        return text_at(events, "assistant.message", "data", "content")
