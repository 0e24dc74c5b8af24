"""`cully replay` in a pipe, and the command's options."""

import os
import re
import stat

import pytest

from cully.insight.tracker import summarise
from cully.journal.writer import JournalWriter
from cully.views.replay.transcript import Span, wrapped
from tests.support.sandbox import edit, read, shell
from tests.views.replay.sessions import HOSTILE_NAMES, Scripted, run_of_tests


def test_piped_output_is_plain_text_that_leads_with_the_verdict(worked):
    text = worked.cully("replay").stdout
    assert text == worked.cully("replay", "--instant").stdout
    assert "\x1b" not in text
    assert text.splitlines()[2].startswith("! 2 edits since the last check   Risk MEDIUM")
    for line in (
        "Read     shop/cart.py",
        "Moved    shop/money.py → shop/prices.py",
        "Ran      pytest  ✕ failed  136 passed, 4 failed · hidden by the exit code",
        "Ran      ruff check  ✓ passed",
        "Read     tests/test_cart.py  6m later",
        "Edited   shop/api.py  unchecked",
    ):
        assert re.search(rf"^\d\d:\d\d  {re.escape(line)}$", text, re.MULTILINE), line


def test_files_shows_activity_hotspots_and_git_but_no_steps(worked):
    text = re.sub(" +", " ", worked.cully("replay", "--files").stdout)
    assert "pytest" not in text
    for part in (
        "Created shop/discounts.py ×2 2 edits unchecked",
        "Moved shop/prices.py ×3 1 edit, 1 read, from shop/money.py",
        "Deleted shop/legacy_tax.py ×1",
        "Read only pyproject.toml ×1 1 read",
        "Hotspots edited 3 or more times\n shop/cart.py ×5\n shop/tax.py ×3\n",
        "never saw it (a shell command, or a person)\n uv.lock modified",
        "Already changed when the session began\n notes.txt",
    ):
        assert part in text


def test_session_and_cwd_choose_what_is_replayed(sandbox):
    Scripted(sandbox, start=1_700_000_000, session_id="aaa1").report(edit("older.py"))
    Scripted(sandbox, session_id="bbb2").report(edit("newer.py"))
    assert "newer.py" in sandbox.cully("replay", "--cwd", sandbox.project, cwd=sandbox.home).stdout
    assert "older.py" in sandbox.cully("replay", "--session", "aa").stdout


def test_names_cannot_act_on_a_terminal(sandbox):
    Scripted(sandbox).report(*(edit(name) for name in HOSTILE_NAMES for _ in range(3)))
    sandbox.write("\x1b[2Junseen", "x")
    text = sandbox.cully("replay").stdout
    assert text.replace("\n", "").isprintable()
    assert "\\x1b[2Junseen" in text
    assert "caf\\xe9.py" in text


def test_without_path_recording_no_view_shows_a_name(sandbox):
    sandbox.write("secret_name.py", "x")
    sandbox.record(edit("secret_name.py"), run_of_tests(1, 1), env={"CULLY_JOURNAL_PATHS": "0"})
    for options in ([], ["--files"], ["--json"], ["--html", "-"]):
        text = sandbox.cully("replay", *options).stdout
        assert "path recording was off" in text
        assert not re.search("secret_name|pytest", text)


def test_a_folded_journal_keeps_true_totals_and_says_that_it_is_partial(sandbox):
    session = Scripted(sandbox)
    session.do(edit("early.py"), *[read()] * 100, edit("late.py"), shell("ls"))
    session.end()
    writer = JournalWriter(session.path, 2000)
    writer.fold(summarise)
    writer.close()
    text = sandbox.cully("replay").stdout
    assert re.search(r"Did +• 2 edits\n", text)
    assert "were folded into the totals" in text
    assert "never saw" not in text


def test_the_page_is_written_for_its_owner_alone(sandbox):
    Scripted(sandbox).report(edit())
    old = sandbox.write("old.html", "<p>old")
    sandbox.cully("replay", "--html")
    sandbox.cully("replay", "--html", old)
    for page in (sandbox.project / "cully-replay-4f9c2ab71e03.html", old):
        assert stat.S_IMODE(page.stat().st_mode) == 0o600
        assert "src/app.py" in page.read_text("utf-8")
        assert str(sandbox.folder) not in page.read_text("utf-8")


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (["--html", "app.py"], "app.py exists and is no HTML file"),
        (["--html", "link.html"], "link.html exists and is no HTML file"),
        (["--html", "pipe"], "pipe is not a regular file"),
        (["--html", "missing/page.html"], "Could not write missing/page.html: No such file"),
        (["--html", "--json"], "cannot be used together"),
        (["--session", "zz"], "No session begins with `zz`"),
    ],
)
def test_a_mistake_is_named_and_costs_nothing(sandbox, options, complaint):
    Scripted(sandbox).report(edit())
    source = sandbox.write("app.py", "work")
    (sandbox.project / "link.html").symlink_to(source)
    os.mkfifo(sandbox.project / "pipe")
    done = sandbox.cully("replay", *options, check=False)
    assert done.returncode
    assert complaint in done.stderr
    assert source.read_text() == "work"


def test_without_a_session_it_says_how_to_start_one(sandbox):
    assert "cully run" in sandbox.cully("replay", check=False).stderr


def test_a_row_too_long_for_the_window_wraps_between_words_under_its_label():
    row = [Span("Broke  ", "strong"), Span("✕ ", "bad"), Span("Tests (pytest) failed, with no pass since")]
    lines = ["".join(text for text, _ in line) for line in wrapped(row, 32)]
    assert lines == ["Broke  ✕ Tests (pytest) failed,", "         with no pass since"]
    assert list(wrapped(row, 80)) == [row]
