import json

import pytest

from cully.agents import gemini
from cully.agents.adapter import LaunchContext
from cully.install.wiring import locate


def launch(sandbox, *arguments):
    context = LaunchContext(locate(sandbox.cully_home), "s", sandbox.project, sandbox.env, sandbox.folder)
    return gemini.launch(list(arguments), context)


def write(path, document):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("// mine\n" + json.dumps(document))


@pytest.mark.parametrize(
    ("arguments", "interactive", "silenced"),
    [
        ([], True, False),
        (["fix", "mcp"], True, False),
        (gemini.first_prompt("-p"), True, False),
        (["-yp", "go"], False, False),
        (["--prompt=go"], False, False),
        (["mcp", "list"], False, False),
        (["--", "-p"], True, False),
        (["-e", "none"], True, True),
        (["--extensions=a,Cully"], True, False),
        (["-e", "a", "-e", "cully"], True, False),
    ],
)
def test_arguments_pass_unchanged_and_tell_the_mode(sandbox, arguments, interactive, silenced):
    assert launch(sandbox, *arguments)[:4] == (arguments, {}, interactive, silenced)


@pytest.mark.parametrize(
    "settings",
    [
        {"hooksConfig": {"enabled": False}},
        {"hooksConfig": {"disabled": ["cully"]}},
        {"security": {"allowedExtensions": ["^corp"]}},
    ],
)
def test_settings_that_turn_the_hooks_off_are_noticed(sandbox, settings):
    write(sandbox.home / ".gemini/settings.json", settings)
    assert launch(sandbox).silenced


def test_the_last_rule_for_this_folder_decides_whether_the_extension_is_enabled(sandbox):
    path = sandbox.home / ".gemini/extensions/extension-enablement.json"
    write(path, {"cully": {"overrides": [f"!{sandbox.folder}/*"]}})
    assert launch(sandbox).silenced
    assert not launch(sandbox, "-e", "cully").silenced
    write(path, {"cully": {"overrides": [f"!{sandbox.folder}/*", f"{sandbox.project}/"]}})
    assert not launch(sandbox).silenced
