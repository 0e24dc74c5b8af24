"""The live board, on real work trees and journals."""

import contextlib
import os
import shutil
import time

import pytest

from cully.journal import live
from cully.session import following
from cully.views.watch import changes, folders, roster, table, trees
from cully.views.watch.board import LiveBoard, board_now
from cully.views.watch.trees import Trees
from tests.support.running import RunningSession
from tests.support.sandbox import TURN, edit, eventually, read, shell
from tests.support.staged import Stage
from tests.support.story import failing, passing


@pytest.fixture
def stage(sandbox):
    sandbox.write("src/app.py", "x = 1\n")
    sandbox.write("docs/guide.md", "Prose\n")
    sandbox.write(".gitignore", "*.log\nbuild/\nclones/\n")
    sandbox.commit()
    with Stage(sandbox) as stage:
        yield stage


class Watcher:
    def __init__(self, home, trees):
        self._live, self._trees, self.board = LiveBoard(home, trees), trees, None

    def text(self):
        self.board = self._live.step() or self.board
        return "\n".join(line.text.plain for line in table.table(self.board, 200)[1])

    def listens_to(self, folder):
        return str(folder) in self._trees._owners

    def wait(self, words):
        return eventually(lambda: words in (text := self.text()) and "checking" not in text and text)


@pytest.fixture(params=["linux", "macos"])
def watcher(request, sandbox, stage, monkeypatch):
    """macOS watches whole trees, and names each path without its symbolic links."""
    home, watch = sandbox.folder / "linked", changes.watch
    home.symlink_to(sandbox.cully_home)
    if request.param == "macos":
        monkeypatch.setattr(changes, "_BY_TREE", True)
        monkeypatch.setattr(
            changes, "watch", lambda *paths, **how: watch(*map(os.path.realpath, paths), **how)
        )
    with contextlib.closing(Trees(home)) as watched:
        yield Watcher(home, watched)


def lines(sandbox, columns=200):
    return [line.text.plain for line in table.table(board_now(sandbox.cully_home), columns)[1]]


def later_fill(folder):
    def act(project, watcher):
        (project / folder).mkdir(parents=True)
        eventually(lambda: watcher.text() and watcher.listens_to(project / folder))
        watcher.wait(" verified")
        (project / folder / "new.py").write_text("y = 1\n")

    return act


CHANGES = {
    "an edit": lambda project, _: (project / "src/app.py").write_text("x = 2\n"),
    "a removal": lambda project, _: (project / "src/app.py").unlink(),
    "a removed folder": lambda project, _: shutil.rmtree(project / "src"),
    "a name that is not UTF-8": lambda project, _: (project / "src/\udcff.py").write_text("y = 1\n"),
    "such a folder": lambda project, _: shutil.copytree(project / "src", project / "\udcff"),
    "a mode": lambda project, _: (project / "src/app.py").chmod(0o755),
    "code beside prose": lambda project, _: (project / "docs/conf.py").write_text("y = 1\n"),
    "a file in a folder that was made empty": later_fill("a/b"),
    "a stricter project": lambda project, _: (project / ".cully.toml").write_text('require = ["lint"]'),
    "an ignored clone": lambda project, _: (project / "clones/api/api.py").write_text("z = 2\n"),
    "what a link leads to": lambda project, _: (project.parent / "home/shared.py").write_text("w = 2\n"),
}


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("ended", [False, True], ids=["running", "ended"])
def test_a_change_by_hand_takes_the_green_away(sandbox, stage, watcher, change, ended):
    sandbox.write("clones/api/api.py", "z = 1\n")
    sandbox.git("init", "-q", cwd=sandbox.project / "clones/api")
    (sandbox.home / "shared.py").write_text("w = 1\n")
    (sandbox.project / "link.py").symlink_to(sandbox.home / "shared.py")
    session = stage.session(passing(), TURN)
    watcher.wait(" verified")
    if ended:
        session.end()
        watcher.wait("ended")
    CHANGES[change](sandbox.project, watcher)
    watcher.wait("unverified")


@pytest.mark.parametrize("how", ["added by force", "no longer excluded"])
def test_an_ignored_file_that_git_begins_to_count_takes_the_green_away(sandbox, stage, watcher, how):
    folder = stage.worktree("linked")
    sandbox.write(".git/info/exclude", "own.py\n")
    (folder / "own.py").write_text("y = 1\n")
    stage.session(passing(), TURN, root=folder)
    watcher.wait(" verified")
    if how == "added by force":
        sandbox.git("add", "-f", "own.py", cwd=folder)
    else:
        sandbox.write(".git/info/exclude", "")
    watcher.wait("unverified")


def test_going_back_is_green_again_and_another_runs_failure_is_not(sandbox, stage, watcher):
    sandbox.write(".cully.toml", 'checks = [{ command = "false", family = "lint" }]')
    stage.session(passing(), TURN)
    watcher.wait(" verified")
    for content, verdict in (("x = 2\n", "unverified"), ("x = 1\n", " verified")):
        sandbox.write("src/app.py", content)
        watcher.wait(verdict)
    sandbox.cully("check", "--", "false", check=False)
    watcher.wait("failing")


@pytest.mark.parametrize("how", ["lost", "stalled", "killed", "journal removed"])
def test_a_session_that_cannot_record_is_not_green(sandbox, stage, watcher, how):
    session = stage.session(passing(), TURN)
    watcher.wait(" verified")
    if how == "lost":
        live.mark_lost(sandbox.cully_home, session.id)
    elif how == "stalled":
        session.beating = False
    elif how == "killed":
        session.die()
    else:
        session.journal.unlink()
    eventually(lambda: " verified" not in watcher.text())


def test_nothing_is_read_while_nothing_that_counts_happens(sandbox, stage, watcher, monkeypatch):
    sandbox.write("build/out.o", "")
    session = stage.session(passing(), TURN)
    watcher.wait(" verified")
    for module, name in ((trees, "gather"), (trees, "survey_folders"), (following, "OpenJournal")):
        monkeypatch.setattr(module, name, None)
    for noise in ("server.log", "build/out.o", "docs/guide.md", "src/__pycache__/app.pyc"):
        sandbox.write(noise, "noise")
    session.send(read())
    for _ in range(12):  # a quiet second is the scenario: once in each, the board looks more thoroughly
        time.sleep(0.1)
        watcher.text()
    assert " verified" in watcher.wait("working")


@pytest.mark.parametrize("why", ["too many folders", "the system refuses"])
def test_a_tree_that_cannot_be_watched_is_never_shown_as_verified(sandbox, stage, watcher, monkeypatch, why):
    small = stage.worktree("small")
    for number in range(5):
        (sandbox.project / f"folder{number}").mkdir()

    def watch(*paths, real=changes.watch, **options):
        if any("folder0" in path or path == str(sandbox.project) for path in paths):
            raise OSError("OS file watch limit reached")
        return real(*paths, **options)

    monkeypatch.setattr(
        *((folders, "FOLDERS_LIMIT", 4) if why == "too many folders" else (changes, "watch", watch))
    )
    stage.session(passing(), TURN)
    stage.session(passing(), TURN, root=small)
    eventually(
        lambda: (
            [
                table.details(row)[1].plain.split(" ·")[0]
                for row in watcher.wait("small") and watcher.board.rows
            ]
            == ["not watched", "verified"]
        )
    )


def test_what_needs_you_comes_first_and_each_state_has_its_words(sandbox, stage):
    def fails(name):
        return shell("pytest", 1, f"FAILED test_a.py::{name} - assert 0\n1 failed in 0.1s")

    sessions = {
        "asks": ("! ", "permission 9m", [{"tool": "permission"}], 590),
        "wonders": ("! ", "question <1m", [{"tool": "permission", "question": True}], 0),
        "spent": ("! ", "rate limit 5m", [read(), {"tool": "turn", "stop": "limit"}], 310),
        "broken": ("! ", "API error 2m", [read(), {"tool": "turn", "stop": "error"}], 130),
        "stuck": ("! ", "⚠ 3x", [fails("test_one")] * 3, 0),
        "done": ("• ", "finished 1m", [read(), TURN], 70),
        "stopped": ("• ", "interrupted <1m", [read(), {"tool": "turn", "interrupted": True}], 0),
        "moving": ("  ", "   3x", [fails(f"test_{name}") for name in "abc"], 0),
        "fresh": ("  ", "not prompted", [{"tool": "turn", "first": True}], 0),
    }
    for branch, (_, _, payloads, ago) in reversed(sessions.items()):
        stage.session(*payloads, root=stage.worktree(branch), ago=ago)
    for columns in (80, 120):
        _, *rows = lines(sandbox, columns)
        assert max(map(len, rows)) <= columns
        for row, (branch, (mark, words, _, _)) in zip(rows, sessions.items(), strict=True):
            assert (row[2:4], branch in row, words in row) == (mark, True, True), row
    documents = sandbox.json("status", "--all")["sessions"]
    assert {each["branch"]: (each["state"], each["phase"]) for each in documents} == {
        "asks": ("permission", "permission"),
        "wonders": ("permission", "question"),
        "spent": ("waiting", "limit"),
        "broken": ("waiting", "error"),
        "stuck": ("working", "working"),
        "done": ("waiting", "finished"),
        "stopped": ("waiting", "interrupted"),
        "moving": ("working", "working"),
        "fresh": ("waiting", "unprompted"),
    }
    assert "stopped by a rate limit (5m)" in sandbox.cully("status", cwd=sandbox.folder / "tree-spent").stdout


def test_a_file_edited_in_sibling_worktrees_is_pointed_out(sandbox, stage):
    elsewhere = sandbox.folder / "elsewhere"
    elsewhere.mkdir()
    stage.session(edit(), edit("own.py"))
    stage.session(edit("own.py"))
    stage.session(edit(), root=elsewhere)
    assert not [line for line in lines(sandbox) if "≠" in line]
    stage.session(edit(), root=stage.worktree("other"))
    assert [line for line in lines(sandbox) if "≠" in line] == [
        "  ≠ src/app.py edited in both main and other"
    ]


def ended(session, *, minutes_ago):
    session.end()
    os.utime(session.journal, (time.time() - minutes_ago * 60,) * 2)
    return session.id


@pytest.mark.parametrize("endings", [(40, 30, 20, 10), (10, 20, 30, 40), (10, 40, 30, 20)])
def test_only_the_sessions_that_ended_last_within_the_hour_are_kept(sandbox, stage, endings):
    ended(stage.session(read(), root=stage.worktree("old"), ago=7200), minutes_ago=61)
    ids = {
        ending: ended(stage.session(read(), ago=(90 - number) * 60), minutes_ago=ending)
        for number, ending in enumerate(endings)
    }
    assert [row.id for row in board_now(sandbox.cully_home).rows] == [ids[10], ids[20]]


def test_a_removed_worktree_stays_with_its_repository(sandbox, stage):
    folder = stage.worktree("merged")
    with RunningSession(sandbox, cwd=folder):
        sandbox.git("worktree", "remove", folder)
        (row,) = board_now(sandbox.cully_home).rows
    assert (row.repository, row.worktree) == (sandbox.project, folder)


def test_a_session_whose_recorder_is_replaced_long_after_it_died_comes_back(
    sandbox, stage, watcher, monkeypatch
):
    session = stage.session(read())
    watcher.wait("working")
    monkeypatch.setattr(roster, "RECENT_SECONDS", -1)
    session.die()
    eventually(lambda: not watcher.text())
    claim = live.claim(sandbox.cully_home, session.id, "claude", sandbox.project, session.journal)
    with os.fdopen(claim, "wb"):
        watcher.wait("working")


def test_the_usage_limit_is_the_agents_own_figure_until_it_resets(sandbox, stage):
    def used(percent, minutes, left):
        return {"percent": percent, "minutes": minutes, "resets": time.time() + left}

    stage.session({"tool": "context", "limits": [used(40, 300, 4000), used(99, 60, -5)]})
    stage.session(
        {"tool": "context", "limits": [used(12, 10080, 90_000), used(86.9, 300, 4000)]},
        {"tool": "context", "percent": 5},
    )
    assert "Limits used: Claude Code 5h 86%, 7d 12%\n" in sandbox.cully("watch").stdout
    assert "86% of the 5h limit used, resets in 1h 06m" in sandbox.cully("status").stdout
    assert [(each["percent"], each["minutes"]) for each in sandbox.json("status")["usage_limits"]] == [
        (86, 300),
        (12, 10080),
    ]


def test_without_a_terminal_it_prints_once_and_names_stay_text(sandbox, stage):
    assert "No session is running" in sandbox.cully("watch").stdout
    odd = sandbox.folder / "[bold]\x1b[31m\udcff"
    odd.mkdir()
    stage.session(edit(), failing(), root=odd)
    stage.session(read()).journal.write_text('{"cully_journal":99}\n')
    printed = sandbox.cully("watch").stdout
    assert "\x1b" not in printed
    assert "[bold]\\x1b[31m\\xff" in printed
    assert "·✕" in printed
    assert "written by a newer Cully" in printed


@pytest.mark.parametrize("what", ["the global ignore file", "the setting that names it", "a network drive"])
def test_a_change_that_cannot_be_heard_takes_the_green_away(sandbox, stage, monkeypatch, what):
    ignore = sandbox.home / "ignored"
    ignore.write_text("own.py\n")
    sandbox.git("config", "core.excludesFile", "~/ignored")
    sandbox.write("own.py", "y = 1\n")
    stage.session(passing(), TURN)
    monkeypatch.setattr(trees, "_POLL_SECONDS", 0.2)
    if what == "a network drive":
        monkeypatch.setattr(folders, "_is_remote", lambda root: True)
        monkeypatch.setattr(changes.Changes, "take", lambda self: set())
    with contextlib.closing(Trees(sandbox.cully_home)) as watched:
        (watcher := Watcher(sandbox.cully_home, watched)).wait(" verified")
        if what == "a network drive":
            sandbox.write("src/app.py", "x = 2\n")
        elif what == "the global ignore file":
            ignore.write_text("")
        else:
            sandbox.git("config", "--unset", "core.excludesFile")
        watcher.wait("unverified")
