"""What `cully setup --always` writes, and that uninstall takes out exactly that."""

import tomllib

import pytest

from cully.agents import registry
from cully.agents.adapter import Places
from cully.base.errors import CullyError
from cully.install import wiring
from cully.install.harness import audit
from cully.install.setup import always_agents, set_up
from cully.install.uninstall import uninstall

THEIR_HOOK = '{"hooks": [{"type": "command", "command": "say done"}]}'
THEIRS = [
    {},
    {".codex/config.toml": "", ".codex/hooks.json": "{}", ".copilot/mcp-config.json": ""},
    {".codex/config.toml": 'model = "x"', ".cursor/hooks.json": '{"version": 1, "hooks": {"stop": []}}'},
    {
        ".codex/config.toml": '\ufeff# mine\r\n[mcp_servers.other]\r\ncommand = "x"\r\n\r\n',
        ".codex/hooks.json": f'{{\r\n\t"hooks": {{"Stop": [{THEIR_HOOK}]}}\r\n}}\r\n',
        ".copilot/mcp-config.json": '{"mcpServers": {"other": {"command": "x"}}}\n',
        ".claude/skills/mine/SKILL.md": "Mine",
    },
    {".codex/config.toml": '[mcp_servers.cully]\ncommand = "theirs"\n'},
    {".codex/config.toml": '[mcp_servers.cully]\ncommand = "cully"\nenv = { CULLY_AGENT = "codex" }\n'},
]


def write(sandbox, files):
    for name, text in files.items():
        (sandbox.home / name).parent.mkdir(parents=True, exist_ok=True)
        (sandbox.home / name).write_bytes(text.encode())


def contents(sandbox):
    paths = (path for path in sandbox.home.rglob("*") if not path.is_relative_to(sandbox.cully_home))
    return {path: path.is_file() and path.read_bytes() for path in paths}


def without_spaces(files):
    return {path: data and data.split() for path, data in files.items()}


def setup(sandbox, **options):
    return set_up(sandbox.home, sandbox.cully_home, registry.adapters(), **options)


@pytest.mark.parametrize("files", THEIRS)
def test_setup_is_repeatable_and_each_way_back_restores_every_byte(sandbox, files):
    write(sandbox, files)
    untouched = contents(sandbox)
    setup(sandbox)
    ordinary, places = contents(sandbox), Places(sandbox.home, wiring.locate(sandbox.cully_home))
    planned = setup(sandbox, always=True, dry_run=True)
    assert contents(sandbox) == ordinary
    assert setup(sandbox, always=True) == planned
    assert setup(sandbox, always=True) == setup(sandbox) == []
    assert always_agents(places) == registry.adapters()
    assert not any(agent.make_installer().needs_setup(places) for agent in registry.adapters())
    assert tomllib.loads((sandbox.home / ".codex/config.toml").read_text("utf-8-sig"))["mcp_servers"]["cully"]

    setup(sandbox, always=False)
    assert without_spaces(contents(sandbox)) == without_spaces(ordinary)  # Cully's own may be indented anew
    assert not (sandbox.cully_home / "bin/always").exists()
    setup(sandbox, always=True)
    uninstall(sandbox.home, sandbox.cully_home)
    assert contents(sandbox) == untouched


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        (".codex/config.toml", "model = ", "broken TOML"),
        (".codex/config.toml", "mcp_servers = {}", "cannot add to"),
        (".codex/hooks.json", '{"hooks": []}', "must be an object"),
        (".claude/skills/cully/SKILL.md", "Mine", "did not write"),
        (".copilot/hooks/cully.json", "{}", "did not write"),
        (".config/opencode/plugins/cully.js", "// mine", "did not write"),
    ],
)
def test_a_file_that_cannot_be_shared_is_named_and_nothing_is_written(sandbox, name, text, cause):
    write(sandbox, {name: text})
    before = contents(sandbox)
    with pytest.raises(CullyError, match=cause):
        setup(sandbox, always=True)
    uninstall(sandbox.home, sandbox.cully_home)
    assert contents(sandbox) == before


def test_what_codex_adds_after_setup_stays(sandbox):
    setup(sandbox, always=True)
    config = sandbox.home / ".codex/config.toml"
    added = '\n\n[mcp_servers.cully.tools.cully_log]\napproval_mode = "approve"\n\n[tui]\nseen = true\n'
    config.write_text(config.read_text() + added)
    uninstall(sandbox.home, sandbox.cully_home, registry.adapter("codex"))
    assert tomllib.loads(config.read_text()) == {"tui": {"seen": True}}


def test_a_server_that_an_older_codex_has_rewritten_is_moved_as_it_is_and_taken_out(sandbox):
    setup(sandbox, always=True)
    config = sandbox.home / ".codex/config.toml"
    names = next(line for line in config.read_text().splitlines() if line.startswith("env_vars"))
    config.write_text(
        f'[mcp_servers.cully]\ncommand = "/old/bin/mcp"\nenabled = false\n{names}\n\n'
        '[mcp_servers.cully.env]\nCULLY_AGENT = "codex"\n\n[mcp_servers.x]\ncommand = "x"\n'
    )
    setup(sandbox, always=True)
    server = tomllib.loads(config.read_text())["mcp_servers"]["cully"]
    assert (server["command"], server["enabled"]) == (str(sandbox.cully_home / "bin/mcp"), False)
    uninstall(sandbox.home, sandbox.cully_home)
    assert tomllib.loads(config.read_text()) == {"mcp_servers": {"x": {"command": "x"}}}


@pytest.mark.parametrize("added", ['sandbox_mode = "read-only"\n', "\nenabled = false\n"])
def test_a_line_that_was_appended_to_cullys_table_is_neither_deleted_nor_given_to_another(sandbox, added):
    write(sandbox, {".codex/config.toml": '[mcp_servers.x]\ncommand = "x"\n'})
    setup(sandbox, always=True)
    config = sandbox.home / ".codex/config.toml"
    config.write_text(config.read_text() + added)
    before = contents(sandbox)
    with pytest.raises(CullyError, match="lines that Cully did not write"):
        uninstall(sandbox.home, sandbox.cully_home)
    assert contents(sandbox) == before


def test_copilots_server_is_taken_out_although_its_hooks_were_deleted(sandbox):
    setup(sandbox, always=True)
    (sandbox.home / ".copilot/hooks/cully.json").unlink()
    uninstall(sandbox.home, sandbox.cully_home)
    assert not (sandbox.home / ".copilot/mcp-config.json").exists()


def test_a_plain_setup_keeps_recording_a_folder_that_its_shell_does_not_name(sandbox):
    places = (sandbox.home, sandbox.cully_home, [registry.adapter("claude")])
    set_up(*places, {"CLAUDE_CONFIG_DIR": str(sandbox.home / "work")}, always=True)
    assert set_up(*places) == []


def test_a_second_cully_directory_with_an_awkward_name_takes_the_firsts_place(sandbox):
    setup(sandbox, always=True)
    other = sandbox.folder / 'it\'s $a "cully"'
    set_up(sandbox.home, other, registry.adapters(), always=True)
    assert not any(str(sandbox.cully_home).encode() in (data or b"") for data in contents(sandbox).values())
    assert set_up(sandbox.home, other, registry.adapters()) == []
    uninstall(sandbox.home, other)
    assert not any(b"cully" in (data or b"") for data in contents(sandbox).values())


def test_the_harness_audit_does_not_count_cullys_own_parts(sandbox):
    setup(sandbox, always=True)
    areas = audit(sandbox.project, sandbox.home, sandbox.cully_home, {})
    assert [area.key for area in areas if area.present] == ["memory"]
