"""A hooks file of Cully's own in Copilot CLI's folder, and the memory server in `mcp-config.json`."""

from collections.abc import Sequence
from pathlib import Path

from cully import guidance
from cully.agents import jsonc
from cully.agents.adapter import Always, Change, Payload, Places
from cully.agents.copilot.settings import BEFORE_SHELL
from cully.agents.fields import list_at, text_at
from cully.agents.installer import HOOK_SECONDS, is_memory_server, json_file
from cully.agents.machines import is_always_hook
from cully.agents.shared_file import Receipts, SharedFile
from cully.base.errors import CullyError
from cully.config.settings import AGENT_VARIABLE

_EVENTS = (
    "sessionStart", "userPromptSubmitted", "postToolUse", "postToolUseFailure", "notification", "agentStop",
    "sessionEnd",
)  # fmt: skip
_HOOKS, _SERVERS = "hooks/cully.json", "mcp-config.json"
_SERVER = ("mcpServers", "cully")


class CopilotAlways(Always):
    agent = "copilot"
    hooks_file = _HOOKS
    id_fields = "parentAgentId,sessionId"
    variable = "COPILOT_AGENT_SESSION_ID"

    def is_installed(self, folder: Path) -> bool:
        entries = list_at(jsonc.read_settings(folder / _HOOKS), "hooks", _EVENTS[0])
        return any(is_always_hook(text_at(entry, "bash")) for entry in entries)

    def add(self, folder: Path, places: Places) -> Sequence[Change]:
        if (folder / _HOOKS).exists() and not self.is_installed(folder):
            raise CullyError(
                f"{folder / _HOOKS} holds hooks that setup did not write{jsonc.NOTHING_WRITTEN}",
                "Rename or remove it, and try again.",
            )
        lines = {event: self.hook(places.wiring, end=event == "sessionEnd") for event in _EVENTS}
        hooks = {
            event: [{"type": "command", "bash": line, "timeoutSec": HOOK_SECONDS}]
            for event, line in lines.items()
        }
        start = {"bash": self.hook(places.wiring, start=True), **BEFORE_SHELL}
        hooks["preToolUse"] = [hooks["postToolUse"][0] | start]
        receipts = Receipts(places, self.agent)
        servers = SharedFile(folder / _SERVERS, receipts.of(_SERVERS))
        servers.put(_SERVER, {**self.server(places.wiring), "tools": ["*"]}, is_memory_server)
        return [
            receipts.keeping({_SERVERS: servers.receipt}),
            json_file(folder / _HOOKS, {"version": 1, "hooks": hooks}, "hooks"),
            Change(folder / _SERVERS, servers.content(), "memory server"),
        ]

    def remove(self, folder: Path, places: Places) -> Sequence[Change]:
        receipts, changes = Receipts(places, self.agent), []
        if AGENT_VARIABLE in guidance.read_text(folder / _SERVERS):
            servers = SharedFile(folder / _SERVERS, receipts.of(_SERVERS))
            if servers.take(_SERVER, is_memory_server):
                changes.append(Change(folder / _SERVERS, servers.remainder(), "memory server"))
        if self.is_installed(folder):
            changes.append(Change(folder / _HOOKS, None, "hooks"))
        return [*changes, *receipts.removal()]

    def rules_reply(self, payload: Payload, rules: Path) -> Payload | None:
        """An instructions file would give them a second time under `cully run`."""
        text = guidance.read_text(rules) if "source" in payload and not payload.get("agentId") else ""
        return {"additionalContext": text} if text else None
