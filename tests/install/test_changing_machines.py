"""Always-on hooks in a folder that machines share, and after an upgrade of Python."""

import json
import re
import subprocess

import pytest

from cully.agents import registry
from cully.agents.machines import other_homes
from cully.install.setup import set_up
from tests.support.conversations import Claude, ended


@pytest.mark.parametrize("name", ["claude", "codex", "copilot", "cursor", "gemini", "opencode"])
def test_a_second_machines_setup_keeps_the_hooks_of_the_first(sandbox, name):
    agent, first, second = registry.adapter(name), sandbox.home, sandbox.folder / "it's another"
    installer = agent.make_installer()
    folder = installer.config_folder(first, {})
    folder.mkdir(parents=True)
    installer.config_folder(second, {}).parent.mkdir(parents=True)
    installer.config_folder(second, {}).symlink_to(folder)
    hooks, texts = folder / installer.always.hooks_file, []
    for user in (first, second, first, second):
        set_up(user, user / ".cully", [agent], always=True)
        texts.append({path: path.is_file() and path.read_text() for path in folder.rglob("*")})
    assert texts[1] == texts[2] == texts[3]
    assert set(other_homes(hooks, folder, folder)) == {first / ".cully", second / ".cully"}


def test_each_machine_starts_its_own_memory_server_for_cursor(sandbox):
    users = [sandbox.home, sandbox.folder / "it's another"]
    (sandbox.home / ".cursor").mkdir()
    users[1].mkdir()
    (users[1] / ".cursor").symlink_to(sandbox.home / ".cursor")
    for user in users:
        set_up(user, user / ".cully", [registry.adapter("cursor")], always=True)
        (user / ".cully/bin/mcp").write_text('#!/bin/sh\necho "$0"')
    server = json.loads((sandbox.home / ".cursor/mcp.json").read_text())["mcpServers"]["cully"]
    for user in users:
        started = subprocess.check_output([server["command"], *server["args"]], env={"HOME": str(user)})
        assert started.decode() == f"{user}/.cully/bin/mcp\n"


def test_each_machine_records_in_its_own_directory(sandbox):
    other = sandbox.folder / "other"
    other.mkdir()
    sandbox.cully("setup", "--always", "--agent", "claude")
    (other / ".claude").symlink_to(sandbox.home / ".claude")
    sandbox.cully("setup", "--always", "--agent", "claude", env={"HOME": str(other), "CULLY_HOME": ""})
    for user in (sandbox.home, other):
        claude = Claude(sandbox, HOME=str(user))
        claude.begin()
        claude.hook("SessionEnd")
        assert len(list(user.glob(".cully/journals/*/*.jsonl"))) == 1
    ended(sandbox)


@pytest.mark.parametrize("gone", ["interpreter", "interpreter|package"])
def test_recording_goes_on_when_pythons_versioned_folder_is_gone(sandbox, gone):
    sandbox.cully("setup", "--always", "--agent", "claude")
    shim = sandbox.cully_home / "bin/always"
    shim.write_text(re.sub(rf"(?m)^({gone})=.*", r"\1=/opt/homebrew/Cellar/python/gone", shim.read_text()))
    claude = Claude(sandbox)
    claude.begin()
    claude.passes()
    claude.hook("SessionEnd")
    assert len(ended(sandbox)) == 1
    assert sandbox.json("status")["checks"]["passed"] == 1
