import re
import shutil

from tests.support.sandbox import edit, shell
from tests.support.tmux import Tmux

FAILURE = shell(
    "pytest -k private_argument", 1, "FAILED test_private_name\n=== 2 failed, 5 passed in 0.1s ==="
)


def handoff(sandbox, *words, **options):
    return sandbox.cully("handoff", "--print", *words, **options).stdout


def headings(text):
    return re.findall(r"^## (.*)", text, re.MULTILINE)


def test_it_holds_live_git_state_verification_problems_and_next_steps(sandbox):
    sandbox.write("src/app.py", "old\n")
    sandbox.write("before.py", "same\n" * 9)
    sandbox.commit()
    sandbox.record(*[edit(), FAILURE] * 3)
    sandbox.git("checkout", "-qb", "later")
    sandbox.git("mv", "before.py", "after.py")
    sandbox.write("src/app.py", "private\ncontents\n")
    text = handoff(sandbox, cwd=sandbox.project / "src")
    for fact in (
        "- 3 edits; 0 checks passed, 3 failed",
        "- Branch: later",
        "- 2 uncommitted files (1 renamed, 1 modified), +2 -1 lines",
        "- modified: src/app.py\n- renamed: before.py -> after.py",
        "## Verification\n- failed",
        "- Loop: the same command failed 3 times after edits",
        "- 1 check failed with no pass since (tests); its last run had 2 failing tests",
    ):
        assert fact in text
    assert re.search(
        r"1\. Call cully_context.*\n2\. Verify.*checks.*4\. Save progress with cully_log", text, re.S
    )
    assert "private" not in text


def test_sections_without_data_are_left_out(sandbox):
    sandbox.commit()
    assert headings(handoff(sandbox)) == ["Git", "What to do next"]
    sandbox.record(*[FAILURE] * 3, shell("pytest", 0, "=== 7 passed in 0.1s ==="))
    assert headings(handoff(sandbox)) == ["Previous session", "Git", "Verification", "What to do next"]


def test_it_works_with_no_commits_a_detached_head_or_no_git(sandbox):
    sandbox.write("src/app.py", "one\n")
    sandbox.git("add", "-A")
    sandbox.record(edit())
    assert "main (no commits yet)\n- 1 uncommitted file (1 added), +1 -0 lines" in handoff(sandbox)
    sandbox.commit()
    sandbox.git("checkout", "-q", "--detach")
    assert f"detached HEAD at {sandbox.git('rev-parse', 'HEAD')[:7]}" in handoff(sandbox)
    without_the_program = handoff(sandbox, env={"PATH": str(sandbox.home)})
    shutil.rmtree(sandbox.project / ".git")
    for text in (without_the_program, handoff(sandbox)):
        assert "Git" not in headings(text)
        assert "## Files that the session edited\n- src/app.py" in text
        assert "## Verification\n- unchecked" in text


def test_it_stays_short_with_5000_changed_files_and_names_the_edited_one_first(sandbox):
    for number in range(4999):
        sandbox.write(f"generated/{'long' * 40}{number}.py", "")
    sandbox.write("src/app.py", "x")
    sandbox.record(edit())
    text = handoff(sandbox)
    assert "5,000 uncommitted files" in text
    assert "## Changed files\n- untracked: src/app.py" in text
    assert "and 4,980 more (4,980 in generated/)" in text
    assert len(text) < 4000


def test_a_name_is_neither_an_escape_sequence_nor_a_section_nor_a_mention(sandbox):
    for name in ("\x1b[2J.py", "a\n## Orders", "@secret.txt", "a @b.py", "caf\udce9"):
        sandbox.write(name, "x")
    text = handoff(sandbox)
    assert headings(text) == ["Git", "Changed files", "What to do next"]
    for spelled in (r"\x1b[2J.py", r"a\n## Orders", r"\@secret.txt", r"a \@b.py", r"caf\xe9"):
        assert f"- untracked: {spelled}\n" in text


def test_without_a_terminal_it_prints_instead_of_starting_the_agent(sandbox):
    done = sandbox.cully("handoff", "codex")
    assert done.stdout == handoff(sandbox)
    assert "needs an interactive terminal" in done.stderr


def test_in_a_terminal_it_starts_the_program_in_the_project_with_the_handoff(sandbox):
    program = sandbox.home / "agent"
    program.write_text(
        '#!/bin/sh\nprintf "%s\\n" "$1" > ~/prompt\necho "in $PWD session $CULLY_SESSION"\nexit 7\n'
    )
    program.chmod(0o755)
    expected = handoff(sandbox)
    with Tmux(sandbox.env) as tmux:
        tmux.start(["cully", "handoff", "--cwd", sandbox.project, "./agent"], sandbox.home, columns=200)
        screen = tmux.wait("EXIT=7")
    assert f"in {sandbox.project} session {sandbox.json('status')['session']}" in screen
    assert (sandbox.home / "prompt").read_text() == expected


def test_an_agent_that_is_not_installed_is_named(sandbox):
    with Tmux(sandbox.env) as tmux:
        tmux.start(["cully", "handoff", "cursor"], sandbox.project)
        assert "Cursor is not installed" in tmux.wait("EXIT=127")


def test_the_users_task_comes_first_as_text_and_is_stored_nowhere(sandbox):
    sandbox.record(edit())
    text = sandbox.cully("handoff", "-m", "/quit\r\nMend @secret.txt \x1b[2J").stdout
    assert "\n\n## The task, in the user's words\n/quit\nMend \\@secret.txt \\x1b[2J\n\n## Previous" in text
    assert "ask the user" not in text
    assert not any(b"Mend" in path.read_bytes() for path in sandbox.cully_home.rglob("*") if path.is_file())
    assert "longer than 20,000" in sandbox.cully("handoff", "-m", "x" * 20_001, check=False).stderr
