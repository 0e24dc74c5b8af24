import pytest

from cully.agents import copilot
from cully.agents.adapter import LaunchContext, Places
from cully.install.wiring import prepare
from tests.support.model_apis import merge_json


def install(folder, version="1.0.102"):
    (program := folder / "copilot").write_text(f"#!/bin/sh\necho GitHub Copilot CLI {version}.\n")
    program.chmod(0o755)
    return {"HOME": str(folder), "PATH": str(folder)}


def launch(folder, *arguments, **options):
    context = LaunchContext(prepare(folder / "cully"), "s", folder, install(folder, **options), folder)
    return copilot.launch(list(arguments), context._replace(executable=str(folder / "copilot")))


def problems(folder, **options):
    places = Places(folder, prepare(folder / "cully"), install(folder, **options), folder)
    return [finding.detail for finding in copilot.make_installer().examine(places) if not finding.ok]


@pytest.mark.parametrize(
    ("arguments", "interactive"),
    [([], True), (copilot.first_prompt("--help"), True), (["--name", "mcp"], True), (["-p", "go"], False)],
)
def test_a_session_gets_one_more_argument(tmp_path, arguments, interactive):
    planned = launch(tmp_path, *arguments)
    assert planned.arguments == [f"--plugin-dir={tmp_path}/plugin", *arguments]
    assert (planned.interactive, planned.silenced, problems(tmp_path)) == (interactive, False, [])


@pytest.mark.parametrize("arguments", [["--version"], ["mcp", "list"], ["login"]])
def test_a_utility_call_is_untouched(tmp_path, arguments):
    planned = launch(tmp_path, *arguments)
    assert (planned.arguments, planned.environment, planned.interactive) == (arguments, {}, False)


@pytest.mark.parametrize(("version", "said"), [("0.0.420", "this is 0.0.420"), ("dev", "names none")])
def test_an_old_or_unknown_version_is_untouched_and_doctor_says_why(tmp_path, version, said):
    planned = launch(tmp_path, version=version)
    assert (planned.arguments, planned.environment, planned.silenced) == ([], {}, True)
    [problem] = problems(tmp_path, version=version)
    assert "1.0.73 or newer" in problem
    assert said in problem


@pytest.mark.parametrize("file", [".copilot/settings.json", ".github/copilot/settings.json"])
def test_hooks_that_are_turned_off_are_named(tmp_path, file):
    merge_json(tmp_path / file, {"disableAllHooks": True})
    assert launch(tmp_path).silenced
    assert problems(tmp_path) == ["the setting disableAllHooks turns Cully's hooks off"]
