"""OpenCode 2, which reads the configuration of OpenCode 1."""

from tests.support.model_apis import opencode

PROGRAMS = opencode.PROGRAMS
PINNED = {"opencode": "@opencode/cli/bin/opencode.exe"}
READY = "model scripted"  # its prompt shows earlier, but takes no Enter yet
PERMISSIVE = []

prepare, print_mode = opencode.prepare, opencode.print_mode
purpose, prompts, respond = opencode.purpose, opencode.prompts, opencode.respond


def call(step, body, project):
    tool, arguments = opencode.call(step, body, project)
    if step.kind == "shell":
        return "shell", {"command": arguments["command"]}
    return tool, {"path" if key == "filePath" else key: value for key, value in arguments.items()}
