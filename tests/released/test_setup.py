"""What each release's setup wrote, in the Cully directory and among the user's own files."""

import pytest

import cully
from cully.agents import registry
from cully.agents.adapter import Places
from cully.install import wiring
from tests.released import kept


@pytest.mark.parametrize("upgraded", [False, True], ids=["as it was", "set up again"])
@pytest.mark.parametrize("path", kept.each("setup.json"), ids=kept.label)
def test_uninstall_gives_the_user_back_exactly_their_files(sandbox, path, upgraded):
    stored = kept.load(path, sandbox)
    kept.plant(sandbox.home, stored["after"])
    if upgraded:
        sandbox.cully("setup", "--agent", "cursor", "--agent", "gemini")
    sandbox.cully("uninstall")
    left = {
        name: text for name, text in kept.files_in(sandbox.home).items() if not name.startswith(".cully/")
    }
    assert left == stored["before"]


@pytest.mark.parametrize("name", ["cursor", "gemini"])
@pytest.mark.parametrize("path", kept.each("setup.json"), ids=kept.label)
def test_installed_hooks_still_connect_a_launch_and_doctor_says_to_run_setup(sandbox, path, name):
    kept.plant(sandbox.home, kept.load(path, sandbox)["after"])
    installer = registry.adapter(name).make_installer()
    places = Places(sandbox.home, wiring.locate(sandbox.cully_home))
    assert not installer.needs_setup(places)
    fixes = [finding.fix for finding in installer.examine(places) if not finding.ok]
    assert fixes == [f"Run `cully setup --agent {name}`."] * (path.parent.name != cully.__version__)
    sandbox.cully("setup", "--agent", name)
    assert all(finding.ok for finding in installer.examine(places))


@pytest.mark.parametrize("shim", kept.each("always.sh"), ids=kept.label)
def test_setup_leaves_the_hooks_that_codex_trusts_as_they_are(sandbox, shim):
    kept.plant_always(sandbox, shim)
    trusted = (hooks := sandbox.home / ".codex/hooks.json").read_text()
    sandbox.cully("setup", "--agent", "codex")
    assert hooks.read_text() == trusted
