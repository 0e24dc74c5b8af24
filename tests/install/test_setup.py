import json
import os
import re
import shutil
import subprocess

import pytest

from cully import guidance
from cully.agents import jsonc, registry
from cully.agents.cursor.installer import EVENTS
from cully.base.errors import CullyError
from cully.improve.daemon import control
from cully.install.setup import set_up
from cully.install.uninstall import uninstall
from tests.support.programs import require

CURSOR, GEMINI = registry.adapter("cursor"), registry.adapter("gemini")
OWN_HOOKS = {
    "version": 1,
    "hooks": {"stop": [{"command": "./mine.sh"}], "afterFileEdit": [{"command": "fmt"}]},
}
AS_SAVED = {
    "indented": json.dumps(OWN_HOOKS, indent=4) + "\n",
    "one line": json.dumps(OWN_HOOKS, separators=(",", ":")),
    "windows": "\ufeff" + json.dumps(OWN_HOOKS, indent="\t").replace("\n", "\r\n"),
    "comments": '// café\n{\n  "hooks": { /* mine */\n    "stop": [{"command": "a//b"},], // last\n  },\n}\n',
    "no version": '{"hooks": {"stop": [{"command": "mine"}]}}',
    "empty lists": '{\n  "version": 1,\n  "hooks": {\n    "stop": [],\n    "postToolUse": [\n    ]\n  }\n}',
    "empty hooks": '{"version": 1, "hooks": { }, "mcpServers": {}}',
    "only a comment inside": '{"hooks": {"stop": [ /* none */ ]}}',
    "empty object": "{}\n",
    "empty": "",
    "blank": "\ufeff\r\n",
    "only a comment": "// nothing yet",
}


def cursor_file(sandbox, name, text):
    path = sandbox.home / ".cursor" / name
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(text.encode())
    return path


def paths_named(sandbox, output):
    return {sandbox.home / path for path in re.findall(r" ~/(\S+) \(", output)}


def test_a_linked_private_file_with_other_hooks_comes_back_as_it_was(sandbox, snapshot):
    dotfile = sandbox.folder / "dotfiles-hooks.json"
    dotfile.write_text(AS_SAVED["indented"])
    dotfile.chmod(0o600)
    link = sandbox.home / ".cursor/hooks.json"
    link.parent.mkdir()
    link.symlink_to(dotfile)
    cursor_file(sandbox, "mcp.json", '{"mcpServers": {"mine": {"command": "x"}}}').chmod(0o664)
    before = snapshot(sandbox.folder)

    assert "updated ~/.cursor/hooks.json (hooks)" in sandbox.cully("setup", "--agent", "cursor").stdout
    assert link.is_symlink()
    assert dotfile.stat().st_mode & 0o777 == 0o600
    hooks = json.loads(dotfile.read_text())["hooks"]
    assert list(hooks)[:2] == ["stop", "afterFileEdit"]
    assert [entry["command"] == "./mine.sh" for entry in hooks["stop"]] == [True, False]

    once, inode = snapshot(sandbox.folder), dotfile.stat().st_ino
    assert "Nothing changed." in sandbox.cully("setup", "--agent", "cursor").stdout
    assert (snapshot(sandbox.folder), dotfile.stat().st_ino) == (once, inode)

    sandbox.cully("uninstall")
    assert snapshot(sandbox.folder, without=sandbox.cully_home) == before


def test_a_broken_file_is_refused_by_name_and_line_and_nothing_is_written(sandbox, snapshot, on_path):
    on_path("cursor-agent", "gemini")
    path = cursor_file(sandbox, "mcp.json", '{\n  "mcpServers": {\n    "a": oops\n}')
    before = snapshot(sandbox.folder)
    done = sandbox.cully("setup", check=False)
    assert done.returncode == 1
    assert f"{path}, line 3" in done.stderr
    assert snapshot(sandbox.folder) == before
    assert "Nothing was installed" in sandbox.cully("uninstall").stdout


@pytest.mark.parametrize("text", ['{\n"hooks": []}', '{"hooks": {\n"stop": null}}'])
def test_hooks_of_another_shape_are_refused_by_line(sandbox, text):
    cursor_file(sandbox, "hooks.json", text)
    with pytest.raises(CullyError, match=r"hooks\.json, line 2: .* must be"):
        set_up(sandbox.home, sandbox.cully_home, [CURSOR])


@pytest.mark.parametrize("form", AS_SAVED)
def test_however_a_file_was_saved_it_gains_the_entries_and_comes_back_byte_for_byte(sandbox, form):
    paths = [cursor_file(sandbox, name, AS_SAVED[form]) for name in ("hooks.json", "mcp.json")]
    set_up(sandbox.home, sandbox.cully_home, [CURSOR])
    hooks, servers = map(jsonc.read_settings, paths)
    assert hooks["version"] == 1
    assert all("CULLY_SESSION" in hooks["hooks"][event][-1]["command"] for event in EVENTS)
    assert "cully" in servers["mcpServers"]
    assert set_up(sandbox.home, sandbox.cully_home, [CURSOR]) == []
    uninstall(sandbox.home, sandbox.cully_home, CURSOR)
    assert [path.read_bytes() for path in paths] == [AS_SAVED[form].encode()] * 2


def test_what_the_user_adds_after_setup_survives_uninstall(sandbox):
    set_up(sandbox.home, sandbox.cully_home, [CURSOR])
    path = sandbox.home / ".cursor/hooks.json"
    document = json.loads(path.read_text())
    document["hooks"]["stop"].append({"command": "cully status"})
    path.write_text(json.dumps(document))
    uninstall(sandbox.home, sandbox.cully_home)
    assert json.loads(path.read_text()) == {"version": 1, "hooks": {"stop": [{"command": "cully status"}]}}


def test_what_the_user_named_cully_stays_theirs(sandbox, snapshot):
    cursor_file(sandbox, "mcp.json", '{"mcpServers": {"cully": {"command": "cully", "args": ["mcp"]}}}')
    manifest = sandbox.home / ".gemini/extensions/cully/gemini-extension.json"
    manifest.parent.mkdir(parents=True)
    manifest.write_text('{"name": "cully"}')
    before = snapshot(sandbox.home)
    with pytest.raises(CullyError, match="not Cully's"):
        set_up(sandbox.home, sandbox.cully_home, [GEMINI])
    set_up(sandbox.home, sandbox.cully_home, [CURSOR])
    uninstall(sandbox.home, sandbox.cully_home)
    assert snapshot(sandbox.home, without=sandbox.cully_home) == before


def test_a_moved_cully_directory_replaces_the_old_entries(sandbox):
    path = cursor_file(sandbox, "hooks.json", AS_SAVED["indented"])
    for home in (sandbox.folder / "old", sandbox.folder / "new"):
        set_up(sandbox.home, home, [CURSOR, GEMINI])
    written = "".join(file.read_text() for file in sandbox.home.rglob("*.json"))
    assert str(sandbox.folder / "old") not in written
    assert path.read_text().count(str(sandbox.folder / "new")) == len(EVENTS)
    uninstall(sandbox.home, sandbox.folder / "new")
    assert path.read_text() == AS_SAVED["indented"]


def test_a_dry_run_names_exactly_what_setup_then_writes(sandbox, snapshot, on_path):
    on_path("claude", "cursor-agent", "gemini", "opencode")
    before = snapshot(sandbox.folder)
    promised = sandbox.cully("setup", "--dry-run").stdout
    assert snapshot(sandbox.folder) == before
    said = sandbox.cully("setup").stdout
    written = {
        path for path in snapshot(sandbox.folder).keys() - before if path.is_symlink() or path.is_file()
    }
    assert paths_named(sandbox, promised) == paths_named(sandbox, said) == written
    assert "Claude Code\n  nothing to install" in said
    assert "Codex" not in said


def test_without_an_agent_setup_writes_the_guidance_and_says_so(sandbox, on_path):
    assert "No coding agent was found" in sandbox.cully("setup").stdout
    assert os.listdir(sandbox.home) == [".cully"]
    assert guidance.is_untouched(sandbox.cully_home)


@pytest.mark.parametrize(
    "existing", [[], [".cursor", ".gemini/extensions"]], ids=["no folders", "empty folders"]
)
def test_uninstall_removes_only_the_folders_that_setup_made(sandbox, snapshot, existing):
    for folder in existing:
        (sandbox.home / folder).mkdir(parents=True)
    before = snapshot(sandbox.home)
    set_up(sandbox.home, sandbox.cully_home, [CURSOR, GEMINI])
    uninstall(sandbox.home, sandbox.cully_home)
    assert snapshot(sandbox.home, without=sandbox.cully_home) == before


def test_one_agent_can_be_removed_and_the_other_stays(sandbox):
    sandbox.cully("setup", "--agent", "cursor", "--agent", "gemini")
    sandbox.cully("uninstall", "gemini")
    assert sorted(os.listdir(sandbox.home)) == [".cully", ".cursor"]
    assert "Nothing changed." in sandbox.cully("setup", "--agent", "cursor").stdout


def test_data_and_edited_guidance_stay_until_purged(sandbox):
    sandbox.cully("setup", "--agent", "gemini")
    skill = guidance.skill_path(sandbox.cully_home)
    skill.write_text("My rules")
    sandbox.record()
    sandbox.cully("setup", "--agent", "gemini")
    assert "Kept your data" in sandbox.cully("uninstall").stdout
    sandbox.cully("uninstall", "--purge", "--dry-run")
    assert sandbox.cully("uninstall", "gemini", "--purge", check=False).returncode == 2
    assert skill.read_text() == "My rules"
    assert sandbox.json("status")["running"] is False
    sandbox.cully("uninstall", "--purge")
    assert os.listdir(sandbox.home) == []


def test_purge_spares_the_users_files_when_the_cully_directory_has_other_uses(sandbox):
    shared = {"CULLY_HOME": str(sandbox.home)}
    (sandbox.home / "thesis.txt").write_text("Years of work")
    sandbox.cully("setup", "--agent", "cursor", env=shared)
    sandbox.record(env=shared)
    sandbox.cully("memory", "search", "anything", env=shared, check=False)
    assert "thesis.txt" in sandbox.cully("uninstall", "--purge", env=shared).stdout
    assert os.listdir(sandbox.home) == ["thesis.txt"]


def test_purge_waits_for_running_sessions(sandbox):
    done = sandbox.cully("run", "cully", "uninstall", "--purge", check=False)
    assert "recording 1 session" in done.stderr
    assert sandbox.json("status")["running"] is False


@pytest.mark.parametrize("session", ["", "abc123"], ids=["outside a session", "inside one"])
def test_installed_hooks_are_harmless_once_cully_is_deleted(sandbox, session):
    home = sandbox.folder / "it's a $home"
    set_up(sandbox.home, home, [CURSOR, GEMINI])
    shutil.rmtree(home)
    cursor = jsonc.read_settings(sandbox.home / ".cursor/hooks.json")["hooks"]["stop"][0]
    gemini = jsonc.read_settings(sandbox.home / ".gemini/extensions/cully/hooks/hooks.json")["hooks"]
    for hook in (cursor, gemini["AfterTool"][0]["hooks"][0]):
        environment = {"CULLY_SESSION": session}
        done = subprocess.run(hook["command"], shell=True, env=environment, input=b"{}", capture_output=True)
        assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
    uninstall(sandbox.home, home)
    assert [path for path in sandbox.home.rglob("*") if not path.is_dir() or "cully" in path.name] == []


def test_setup_starts_the_daemon_and_only_a_full_uninstall_stops_it(sandbox):
    scheduled = {"CULLY_EVAL_INTERVAL": "5h"}
    try:
        sandbox.cully("setup", "--agent", "gemini", "--dry-run", env=scheduled)
        assert not control.running_pid(sandbox.cully_home)
        sandbox.cully("setup", "--agent", "gemini", env=scheduled)
        sandbox.cully("uninstall", "gemini")
        assert control.running_pid(sandbox.cully_home)
        assert "Stopped the daemon." in sandbox.cully("uninstall", "--purge").stdout
        assert not sandbox.cully_home.exists()
    finally:
        control.stop(sandbox.cully_home)


def test_a_user_named_cully_keeps_their_home_and_folders(tmp_path):
    user_home = tmp_path / "cully"
    (user_home / ".cursor").mkdir(parents=True)
    set_up(user_home, tmp_path / "data", [CURSOR, GEMINI])
    uninstall(user_home, tmp_path / "data")
    assert os.listdir(user_home) == [".cursor"]


@pytest.mark.parametrize("locked", [".cursor/mcp.json", ".cursor"])
def test_what_is_read_only_is_refused_by_name_and_nothing_is_written(sandbox, snapshot, locked):
    cursor_file(sandbox, "mcp.json", "{}")
    (sandbox.home / locked).chmod(0o500)
    before = snapshot(sandbox.home)
    # Root may write anything, unless it gives that power up.
    powerless = [require("setpriv"), "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    command = [*powerless, "cully", "setup", "--agent", "gemini", "--agent", "cursor"]
    done = subprocess.run(command, env=sandbox.env, capture_output=True, text=True, check=False)
    assert done.returncode == 1
    assert f"{sandbox.home / locked} is read-only" in done.stderr
    assert snapshot(sandbox.home) == before


@pytest.mark.parametrize("own", [None, "# mine\n"])
def test_geminis_policy_comes_and_goes_unless_it_is_the_users_own(sandbox, own):
    policy = sandbox.home / ".gemini/policies/cully.toml"
    if own:
        policy.parent.mkdir(parents=True)
        policy.write_text(own)
    sandbox.cully("setup", "--agent", "gemini")
    assert ("cully_log" in policy.read_text()) == (own is None)
    sandbox.cully("uninstall", "gemini")
    assert policy.read_text() == own if own else not (sandbox.home / ".gemini").exists()
