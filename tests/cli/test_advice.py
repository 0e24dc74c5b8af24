"""`cully suggestions` and `cully apply`."""

import json

import pytest

from cully.advisor.applied import applied_changes
from tests.support.running import RunningSession
from tests.support.sandbox import TURN, edit, read
from tests.support.story import failing, passing


def listed(sandbox):
    return {item["rule"]: item for item in sandbox.json("suggestions")["suggestions"]}


def project_files(sandbox):
    return {path.name: path.read_bytes() for path in sandbox.project.iterdir() if path.is_file()}


@pytest.fixture
def unchecked(sandbox):
    """A project whose suggestion 1 has a lasting fix."""
    sandbox.write("Makefile", "test:\n")
    sandbox.record(edit(), TURN)
    assert listed(sandbox)["turn-unchecked"]["number"] == 1
    return sandbox


def test_session_advice_comes_before_the_harness_gaps_and_all_is_numbered(sandbox):
    sandbox.record(*[edit(), failing()] * 3)
    document = sandbox.json("suggestions")
    first, *gaps = document["suggestions"]
    assert (document["version"], first["rule"], first["source"]) == (1, "loop", "session")
    assert {gap["source"] for gap in gaps} == {"harness"}
    assert [item["number"] for item in (first, *gaps)] == list(range(1, len(gaps) + 2))
    assert (
        "1. Cully noticed something: the same command failed 3 times" in sandbox.cully("suggestions").stdout
    )


def test_without_a_session_it_says_how_to_start_one_and_lists_the_gaps(sandbox):
    text = sandbox.cully("suggestions", "--all").stdout
    assert "cully run" in text
    assert "no instructions" in text


def test_the_workflow_hint_needs_three_earlier_sessions_among_the_last_twenty(sandbox):
    for _ in range(2):
        sandbox.record(edit(), passing())
    with RunningSession(sandbox) as session:
        session.send(edit())
        assert "workflow-hint" not in listed(sandbox)
        session.send(failing())
    sandbox.record(edit())
    assert "3 of 3 earlier sessions" in listed(sandbox)["workflow-hint"]["text"]

    *_, current = sorted(sandbox.cully_home.glob("journals/*/*.jsonl"))
    just_before = int(current.name.partition("-")[0]) - 1
    for number in range(18):
        current.with_name(f"{just_before}-idle{number}.jsonl").write_text('{"cully_journal":1}\n')
        if number >= 16:
            assert ("workflow-hint" in listed(sandbox)) == (number == 16)


def test_two_running_sessions_on_one_file_are_told_until_one_ends(sandbox):
    with RunningSession(sandbox) as first, RunningSession(sandbox) as second:
        first.send(edit("a.py"), read("b.py"))
        second.send(edit("b.py"))
        assert "shared-files" not in listed(sandbox)
        second.send(edit("a.py"))
        assert "also edited a.py." in listed(sandbox)["shared-files"]["text"]
        first.end()
        assert "shared-files" not in listed(sandbox)


@pytest.mark.parametrize(
    ("flags", "typed"), [(["--dry-run"], ""), (["--dry-run", "--yes"], ""), ([], "n\n"), ([], "")]
)
def test_declining_and_a_dry_run_show_the_diff_and_write_nothing(unchecked, flags, typed):
    before = project_files(unchecked)
    assert (
        "+- After editing code, run `make test`"
        in unchecked.cully("apply", 1, *flags, stdin=typed, check=False).stdout
    )
    assert (project_files(unchecked), applied_changes(unchecked.cully_home)) == (before, [])


@pytest.mark.parametrize(
    "original", [None, b"", b"# Rules\n", b"no newline", b"\xef\xbb\xbf# Rules\r\n\r\n", b"caf\xe9\n"]
)
def test_a_rule_is_written_once_and_undo_gives_back_the_same_bytes(unchecked, original):
    file = unchecked.project / "AGENTS.md"
    if original is not None:
        unchecked.write("AGENTS.md", original).chmod(0o640)
    before = project_files(unchecked)
    unchecked.cully("apply", 1, stdin="y\n")
    assert "already" in unchecked.cully("apply", 1, "--yes").stdout
    written = file.read_bytes()
    assert (written.startswith(original or b""), written.count(b"make test")) == (True, 1)
    assert written.count(b"\r\n") in (0, written.count(b"\n"))
    assert original is None or file.stat().st_mode & 0o777 == 0o640
    (record,) = applied_changes(unchecked.cully_home)
    assert (record.fix, record.undone) == ("check-after-edits", None)

    unchecked.cully("apply", "--undo", "--yes")
    assert project_files(unchecked) == before
    assert applied_changes(unchecked.cully_home)[0].undone >= record.time
    assert "nothing to undo" in unchecked.cully("apply", 1, "--undo", "--yes", check=False).stderr


def test_undo_keeps_what_the_user_wrote_since(unchecked):
    file = unchecked.write("AGENTS.md", "first")
    unchecked.cully("apply", 1, "--yes")
    file.write_text(file.read_text() + "later\n")
    unchecked.cully("apply", 1, "--undo", "--yes")
    assert file.read_text() == "first\nlater\n"


def test_the_rule_goes_where_the_sessions_agent_reads_through_a_link_but_never_outside(sandbox):
    payloads = "".join(json.dumps(payload) + "\n" for payload in (edit(), TURN))
    agent = sandbox.write("bin/claude", "#!/bin/sh\nexec cully hook generic\n")
    agent.chmod(0o755)
    sandbox.cully("run", agent, stdin=payloads)
    shared, link = sandbox.write("AGENTS.md", "shared\n"), sandbox.project / "CLAUDE.md"
    assert "+++ b/CLAUDE.md" in sandbox.cully("apply", 1, "--dry-run").stdout

    link.symlink_to(sandbox.home / "elsewhere.md")
    assert "outside the project" in sandbox.cully("apply", 1, "--yes", check=False).stderr
    assert not (sandbox.home / "elsewhere.md").exists()
    link.unlink()
    link.symlink_to("AGENTS.md")
    sandbox.cully("apply", 1, "--yes")
    assert link.is_symlink()
    assert "After editing code" in shared.read_text()


def test_a_number_means_what_was_last_listed(unchecked):
    unchecked.record(*[failing()] * 3)
    assert "After editing code" in unchecked.cully("apply", 1, "--dry-run").stdout
    assert listed(unchecked)["loop"]["number"] == 1
    assert "no lasting fix" in unchecked.cully("apply", 1, "--yes", check=False).stderr
    assert "no suggestion 99" in unchecked.cully("apply", 99, check=False).stderr


def test_half_a_block_is_refused_by_line(unchecked):
    unchecked.write("AGENTS.md", "# Rules\n<!-- cully:begin check-after-edits -->\nmine\n")
    assert "AGENTS.md, line 2" in unchecked.cully("apply", 1, "--yes", check=False).stderr
