"""What each release's setup wrote, in the Cully directory and among the user's own files."""

import pytest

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
