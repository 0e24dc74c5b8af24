"""A result belongs to the code that it ran on."""

import pytest

from cully.shell.reader import read_or_raise


def checks(line, output="3 passed in 0.1s"):
    return read_or_raise(line, 0, output, "/app", "/app").checks


@pytest.mark.parametrize(
    "line",
    [
        "git stash && pytest; git stash pop",
        "git stash push -m wip -- a.py && pytest | tail",
        "pytest | tail; git stash pop",
        "git checkout main && pytest; git checkout -",
        "git switch --detach abc1234; pytest",
        "git checkout HEAD~1 -- src && pytest",
        "git restore --source main src; pytest",
        "sed -i s/a/b/ a.py; pytest; git checkout a.py",
        "cp a.py /tmp/a; sed -i s/a/b/ a.py; pytest; mv /tmp/a a.py",
        "git worktree add /tmp/old main && (cd /tmp/old && pytest); git worktree remove /tmp/old",
    ],
)
@pytest.mark.parametrize("output", ["3 passed in 0.1s", "1 failed in 0.1s"])
def test_a_run_on_other_code_says_nothing_of_the_work_tree(line, output):
    assert [(check.result, check.rule, check.tests) for check in checks(line, output)] == [
        ("unknown", "other-code", None)
    ]


@pytest.mark.parametrize(
    "before",
    [
        "git stash pop",
        "git stash list",
        "git stash; git pull; git stash pop",
        "git checkout -b topic",
        "git switch -c topic",
        "git checkout -- a.py",
        "git checkout main; ls; git checkout -",
    ],
)
def test_a_run_on_the_work_tree_counts(before):
    assert [check.result for check in checks(f"{before} && pytest")] == ["passed"]


@pytest.mark.parametrize(
    ("line", "before", "after"),
    [
        ("cd api && pytest 2>&1 | tee /tmp/out | tail; echo done", False, False),
        ("pytest && git add -A && git commit -m x && git push && gh pr create", False, False),
        ("pytest && jj describe -m x && jj git push", False, False),
        ("pytest && ruff check && cat a.py > /tmp/a && rm /tmp/a", False, False),
        ("pytest && sed -i s/a/b/ a.py", False, True),
        ("pytest; git checkout other", False, True),
        ("pytest && echo x >> a.py", False, True),
        ("pytest && ruff format .", False, True),
        ("pytest && ruff check --fix", False, True),
        ("pytest && npm run lint:fix", False, True),
        ("./generate && pytest", True, False),
        ("pytest --snapshot-update", True, False),
        ("for v in a b; do ./patch $v; pytest; done", True, True),
    ],
)
def test_a_check_tells_whether_its_line_may_have_changed_files_around_it(line, before, after):
    assert (checks(line)[0].after_changes, checks(line)[0].then_changed) == (before, after)
