import os
from unittest import mock

import pytest

from cully.checks import cached
from cully.checks.finding import find_checks
from cully.config.home import installation_key
from cully.verdict.outputs import read_content
from tests.checks.projects import NPM, manifest

SECRET = "hunter2"


@pytest.fixture
def look(sandbox):
    """As a new process would. It returns the files that were read, once the answer is known to be right."""
    for path, text in NPM.items():
        sandbox.write(path, text)

    def look(meanwhile=lambda: None, **variables):
        cached._latest.clear()
        with mock.patch.dict(os.environ, sandbox.env | variables, clear=True):
            content = read_content(sandbox.cully_home, sandbox.project)
            meanwhile()
            expected = find_checks(content.files.keys(), content.read, content.config)
            with mock.patch.object(content, "read", wraps=content.read) as read:
                assert cached.checks_of(sandbox.cully_home, content) == expected
        return {call.args[0] for call in read.call_args_list}

    return look


@pytest.fixture
def home(sandbox):
    installation_key(sandbox.cully_home)
    return sandbox.cully_home


def test_only_what_was_edited_is_read_again(sandbox, home, look):
    assert "package.json" in look()
    assert look() == set()
    sandbox.write("packages/core/index.js", "export const a = 1")
    assert (look(), look()) == ({"packages/core/index.js"}, set())


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("packages/web/package.json", manifest("@shop/web", "jest", ["@shop/core"])),
        ("packages/web/index.js", "import '@shop/core'"),
        ("packages/web/test_new.py", ""),
        (".cully.toml", 'checks = ["./other"]'),
    ],
)
def test_what_may_change_the_checks_has_them_found_again(sandbox, home, look, path, text):
    sandbox.write(".cully.toml", "")
    look()
    sandbox.write(path, text)
    assert "package.json" in look()


def test_a_file_that_changed_after_its_digest_was_taken_leaves_nothing_behind(sandbox, home, look):
    look(lambda: sandbox.write("packages/web/index.js", "import '@shop/core'"))
    assert not list(home.glob("cache/*.found"))


def test_no_text_of_a_file_is_kept(sandbox, home, look):
    sandbox.write("packages/web/package.json", manifest("web", f"jest --token {SECRET} && mocha"))
    sandbox.write("packages/web/index.js", f"import '{SECRET}'; open('../../{SECRET}/a.txt')")
    look()
    (path,) = home.glob("cache/*.found")
    assert SECRET.encode() not in path.read_bytes()


def test_nothing_is_stored_unasked(sandbox, look):
    look()
    assert not sandbox.cully_home.exists()
    installation_key(sandbox.cully_home)
    look(CULLY_JOURNAL_PATHS="0")
    assert not list(sandbox.cully_home.glob("cache/*.found"))
