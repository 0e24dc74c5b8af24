"""What a copy must not take from the work tree, or take for granted."""

import pytest

from cully.checks.trial import to_the_end
from tests.support.programs import require

OLD = "def test_old():\n    assert 0\n"


@pytest.fixture
def box(sandbox):
    return sandbox


def on_a_branch(box, path, text):
    box.commit()
    box.git("checkout", "-qb", "topic")
    box.write(path, text)
    box.commit()


def test_a_program_that_was_built_in_the_work_tree_is_built_again_and_the_users_folders_stay(box):
    require("cc")
    box.write(".gitignore", "run_tests\n")
    box.write(".cully.toml", 'checks = ["make test"]')
    box.write("Makefile", "test: run_tests\n\t./run_tests\nrun_tests: main.c\n\tcc -o $@ main.c\n")
    box.write("main.c", "int main() { return 0; }")
    box.cully("check")
    on_a_branch(box, "main.c", "int main() { return 1; }")
    (mine := box.folder / "tmp/cully-copy-of-my-notes").mkdir(0o700)
    box.cully("check", "--commit", "HEAD", check=False)
    assert (box.json("verify", "--commit", "HEAD", check=False)["verdict"], mine.exists()) == (
        "failing",
        True,
    )


def test_a_test_that_fails_on_the_base_only_for_want_of_an_ignored_folder_is_not_old(box):
    box.write(".gitignore", "build\n")
    box.write("build/a.json", "")
    box.write("app.py", "COUNT = 1")
    box.write("test_app.py", "import app, glob\ndef test_c(): assert len(glob.glob('build/*')) == app.COUNT")
    on_a_branch(box, "app.py", "COUNT = 22")
    for words in (["check"], ["check", "--baseline"]):
        box.cully(*words, check=False)
    assert box.json("verify", check=False)["failures"] == {"new": 0, "old": 0, "unknown": 1}


@pytest.mark.parametrize(("rest", "code"), [("", 0), ("\tsh e2e.sh\n", 1)])
def test_an_old_failure_does_not_excuse_the_steps_that_it_kept_from_running(box, rest, code):
    box.write("test_app.py", OLD)
    box.write("e2e.sh", "exit 0")
    box.write("Makefile", f"test:\n\tpython -m pytest -q\n{rest}")
    box.write(".cully.toml", 'checks = ["make test"]')
    on_a_branch(box, "e2e.sh", "exit 1")
    for words in (["check"], ["check", "--baseline"]):
        box.cully(*words, check=False)
    assert box.cully("verify", "--allow-old-failures", check=False).returncode == code


@pytest.mark.parametrize(
    ("command", "added"),
    [
        ("pytest", True),
        ("uv run --frozen pytest -q", True),
        ("python -m pytest", True),
        ("make pytest", False),
    ],
)
def test_only_pytest_itself_gets_pytests_options(command, added):
    assert ("--maxfail=0" in to_the_end(command.split())) == added
