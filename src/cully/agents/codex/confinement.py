"""Codex in a drill: its own sandbox, and a scratch CODEX_HOME that has only the user's login and model.

Codex has no list of allowed commands, and reads files through its shell. A home of its own keeps the user's
rules, hooks, servers and history out of the drill, and can approve Cully's hooks without waiving review.
"""

import json
import os
import tomllib
from pathlib import Path
from typing import Any

from cully.agents.adapter import Call, Confined, Finished, Unconfined, Wiring
from cully.agents.codex import TITLE, WAIT_FOR_MEMORY, hooks
from cully.agents.codex.headless import SYSTEM_FOLDER, only_the_shell, raise_failure, users_folder
from cully.agents.codex.trust import listed_hooks
from cully.config.home import private_folder, write_private

_SANDBOX = {
    "sandbox_mode": "workspace-write",
    "approval_policy": "never",
    "sandbox_workspace_write": {
        "writable_roots": [],
        "network_access": False,
        "exclude_slash_tmp": True,
        "exclude_tmpdir_env_var": True,
    },
}
_EXEC = ("exec", "--sandbox", "workspace-write", "--ignore-rules", "--color", "never")
_KEPT = (
    *("model", "model_provider", "model_providers", "model_reasoning_effort", "model_context_window"),
    *("oss_provider", "openai_base_url", "chatgpt_base_url", "service_tier", "analytics"),
    *("forced_login_method", "forced_chatgpt_workspace_id"),
)
# Linked and not copied: a token that is refreshed in a drill must not leave the user with a spent one.
_LOGIN_FILES = ("auth.json", ".env")


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return f"{{{', '.join(f'{_toml(key)} = {_toml(each)}' for key, each in value.items())}}}"
    if isinstance(value, list):
        return f"[{', '.join(map(_toml, value))}]"
    return json.dumps(value, ensure_ascii=False, default=str)


def _write_config(home: Path, config: dict[str, Any]) -> None:
    lines = (f"{key} = {_toml(value)}\n" for key, value in config.items())
    write_private(home / "config.toml", "".join(lines).encode(), durable=False)


def _users_config() -> dict[str, Any]:
    path = users_folder() / "config.toml"
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        return {}
    except ValueError:
        raise Unconfined(TITLE, f"{path} is not valid TOML", "Mend it, and try again.") from None


def _prove_sandbox(call: Call, environment: dict[str, str]) -> None:
    """Where the sandbox cannot start, every command fails, which would pass for a bad agent."""
    inside, outside = call.folder / "probe", call.scratch / "probe"
    mode = ("-c", 'sandbox_mode="workspace-write"')  # this command does not take it from the config
    call.run(["sandbox", *mode, "--", "touch", str(inside), str(outside)], environment=environment)
    if outside.exists() or not inside.exists():
        raise Unconfined(TITLE, "its sandbox does not work on this machine")
    inside.unlink()


def _approvals(call: Call, wiring: Wiring, environment: dict[str, str]) -> dict[str, Any]:
    command = [call.executable, *hooks.overrides(wiring)]
    listed = listed_hooks(command, {**os.environ, **environment}, call.folder) or []
    ours = [hook for hook in listed if hook.get("command") == hooks.command(wiring) and "currentHash" in hook]
    if not ours:
        raise call.failure("it did not list Cully's hooks, so a drill would go unrecorded")
    return {hook["key"]: {"trusted_hash": hook["currentHash"]} for hook in ours}


class CodexConfinement:
    allows = (
        "run any command in Codex's sandbox, which can read your files, "
        "but writes only to a scratch project and has no network"
    )

    def __init__(self) -> None:
        self._theirs = _users_config()
        for name in ("managed_config.toml", "rules"):
            if (path := Path(SYSTEM_FOLDER, name)).exists():
                raise Unconfined(TITLE, f"{path} can override its sandbox")
        in_keyring = self._theirs.get("cli_auth_credentials_store") in ("keyring", "auto")
        if in_keyring and not (users_folder() / "auth.json").exists():
            raise Unconfined(TITLE, "its login is in the keyring, where a scratch CODEX_HOME cannot find it")

    def confine(self, call: Call, wiring: Wiring, check: str) -> Confined:
        home = private_folder(call.scratch / "codex")
        for name in _LOGIN_FILES:
            if (users_folder() / name).exists():
                (home / name).symlink_to(users_folder().absolute() / name)
        config = {key: self._theirs[key] for key in _KEPT if key in self._theirs} | _SANDBOX
        _write_config(home, config)
        environment = {"CODEX_HOME": str(home), "CODEX_SQLITE_HOME": str(home)}
        _prove_sandbox(call, environment)
        _write_config(home, {**config, "hooks": {"state": _approvals(call, wiring, environment)}})
        return Confined([*_EXEC, *only_the_shell(), "-c", WAIT_FOR_MEMORY, "-"], environment)

    def raise_failure(self, done: Finished, call: Call) -> None:
        raise_failure(done, call)
