import fcntl
import gzip
import json
import os
import re
import resource
import signal
import subprocess
import time
from datetime import UTC, datetime

import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st

from cully.history import rows as import_rows
from cully.history.events import events_in_memory
from cully.history.importing import import_threads
from cully.history.sources import local_threads, named_threads
from cully.journal import store
from cully.journal.format import encode
from cully.journal.reader import parse_journal, read_journal
from cully.journal.retention import prune
from cully.tree.project import find_project
from tests.support.programs import CULLY, REPOSITORY
from tests.support.sandbox import eventually
from tests.support.tmux import Tmux

LONG_AGO = 1_600_000_000


class Conversation:
    """A Claude Code transcript, written a call at a time."""

    def __init__(self, sandbox, name="one", cwd=None, at=LONG_AGO, **fields):
        cwd = str(cwd or sandbox.project)
        self.path = sandbox.home / ".claude/projects" / re.sub(r"[^A-Za-z0-9]", "-", cwd) / f"{name}.jsonl"
        self.rows, self.name, self.at = [], name, at
        self.fields = {"sessionId": name, "cwd": cwd, "gitBranch": "topic", **fields}
        self.add("user", "SECRET prompt")

    def add(self, kind, content, **more):
        self.at += 2
        moment = datetime.fromtimestamp(self.at, UTC).isoformat()
        self.rows.append(
            {"type": kind, "timestamp": moment, "message": {"content": content}, **self.fields, **more}
        )

    def call(self, tool, arguments, error=None):
        call_id = f"{self.name}-{len(self.rows)}"
        self.add("assistant", [{"type": "tool_use", "id": call_id, "name": tool, "input": arguments}])
        result = {"type": "tool_result", "tool_use_id": call_id, "is_error": bool(error)}
        self.add("user", [{**result, "content": error or "SECRET output"}])
        return self

    def edit(self, path="app.py"):
        return self.call(
            "Edit", {"file_path": os.path.join(self.fields["cwd"], path), "new_string": "SECRET"}
        )

    def fail(self):
        return self.call("Bash", {"command": "pytest -k SECRET"}, "Exit code 1\nSECRET")

    def text(self):
        return "".join(json.dumps(row) + "\n" for row in self.rows)

    def save(self, content=None):
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.write_bytes(content or self.text().encode())
        return self.path


def statuses(sandbox, *files, **options):
    return [session["status"] for session in sandbox.json("import", *files, **options)["sessions"]]


def journals(sandbox):
    """Oldest first."""
    files = list(store.project_sessions(sandbox.cully_home, sandbox.project))
    return [read_journal(file.path).events for file in reversed(files)]


def paths(events):
    return [event.path for event in events if event.kind == "edit"]


def test_history_becomes_a_marked_private_journal_with_its_loop(sandbox):
    Conversation(sandbox).fail().edit().fail().edit().fail().save()

    said = sandbox.cully("import").stdout

    assert "Claude Code  5 steps, 2 edits, 3 checks (3 failed), 1 loop" in said
    assert "imported" in sandbox.cully("timeline").stdout
    [events] = journals(sandbox)
    assert (events[0].time, events[0].imported, events[0].branch) == (LONG_AGO + 2, True, "topic")
    assert (events[-1].kind, events[-1].time) == ("end", LONG_AGO + 22)
    for path in sandbox.cully_home.rglob("*"):
        assert path.stat().st_mode & 0o077 == 0
        assert path.is_dir() or b"SECRET" not in path.read_bytes()


def test_only_this_projects_history_is_taken_from_any_of_its_folders(sandbox):
    (sandbox.project / "pkg").mkdir()
    Conversation(sandbox, "below", sandbox.project / "pkg").edit().save()
    Conversation(sandbox, "beside", f"{sandbox.project}-two").edit().save()
    Conversation(sandbox, "chat", at=LONG_AGO + 99).save()

    assert statuses(sandbox, cwd=sandbox.project / "pkg") == ["imported", "empty"]
    assert list(map(paths, journals(sandbox))) == [["pkg/app.py"]]


def test_no_history_says_what_to_do_and_writes_nothing(sandbox):
    assert "cully import FILE" in sandbox.cully("import").stdout
    assert not sandbox.cully_home.exists()


def test_a_named_file_joins_this_project_with_paths_relative_to_its_own_folder(sandbox):
    file = Conversation(sandbox, cwd="/Users/someone/app").edit("src/a.py").edit("/etc/hosts").save()

    assert statuses(sandbox, file, file) == ["imported"]
    [events] = journals(sandbox)
    assert (events[0].project, paths(events)) == (str(sandbox.project), ["src/a.py", None])


def test_names_can_be_left_out(sandbox):
    Conversation(sandbox).edit().fail().save()
    sandbox.cully("import", env={"CULLY_JOURNAL_PATHS": "0"})
    [events] = journals(sandbox)
    assert events[0].nameless
    assert not any(event.path or event.command for event in events)


def test_importing_again_adds_only_what_the_transcript_gained(sandbox):
    conversation = Conversation(sandbox).edit("a.py")
    older = sandbox.write("older.jsonl", conversation.text())
    conversation.save()
    assert statuses(sandbox) + statuses(sandbox) + statuses(sandbox, older) == [
        "imported",
        *["unchanged"] * 2,
    ]

    conversation.edit("b.py").save()

    assert statuses(sandbox) + statuses(sandbox, older) == ["updated", "unchanged"]
    assert list(map(paths, journals(sandbox))) == [["a.py", "b.py"]]


def test_a_fork_keeps_only_its_own_calls(sandbox):
    original = Conversation(sandbox).edit("shared.py")
    fork = Conversation(sandbox, "fork", at=LONG_AGO + 500)
    fork.rows[0]["type"] = "queue-operation"
    fork.rows += [{**row, "sessionId": "fork"} for row in original.rows]
    fork.add("user", "Another way")
    idle = Conversation(sandbox, "idle", at=LONG_AGO + 900)
    idle.rows += original.rows
    for conversation in (original.edit("original.py"), fork.edit("fork.py"), idle):
        conversation.save()

    assert statuses(sandbox) == ["imported", "imported", "copy"]
    assert list(map(paths, journals(sandbox))) == [["shared.py", "original.py"], ["fork.py"]]
    assert journals(sandbox)[1][0].time == LONG_AGO + 504


def test_subagents_are_merged_in_order_of_time(sandbox):
    main = Conversation(sandbox).edit("first.py")
    for number, folder in enumerate(["one/subagents", "."]):
        helper = Conversation(
            sandbox, f"h{number}", at=main.at, sessionId="one", isSidechain=True, agentId=str(number)
        )
        helper.path = main.path.parent / folder / f"agent-{number}.jsonl"
        helper.edit(f"helper{number}.py").save()
        main.at = helper.at
    main.edit("last.py").save()

    assert statuses(sandbox, main.path) + statuses(sandbox) == ["imported", "unchanged"]
    [events] = journals(sandbox)
    assert paths(events) == ["first.py", "helper0.py", "helper1.py", "last.py"]
    assert len({event.actor for event in events if event.kind == "edit"}) == 3


def test_only_the_part_that_cully_did_not_watch_is_imported(sandbox):
    conversation = Conversation(sandbox).edit("before.py")
    sandbox.record({"hook_event_name": "SessionStart", "session_id": "one"}, agent="claude")
    [live] = journals(sandbox)
    conversation.at = live[-1].time - 4.001
    conversation.edit("watched.py").save()

    assert statuses(sandbox) == ["imported"]
    assert list(map(paths, journals(sandbox))) == [["before.py"], []]


def test_an_old_session_is_kept_for_thirty_days_from_its_import(sandbox):
    Conversation(sandbox).edit().save()
    sandbox.cully("import")
    prune(sandbox.cully_home, time.time() + 29 * 86400)
    assert len(journals(sandbox)) == 1
    prune(sandbox.cully_home, time.time() + 31 * 86400)
    assert journals(sandbox) == []


def test_an_import_that_is_killed_leaves_no_session_and_the_next_one_is_whole(sandbox):
    conversation = Conversation(sandbox)
    for _ in range(25_000):
        conversation.edit("a/long/way/down/to/app.py")
    conversation.save()
    with subprocess.Popen([CULLY, "import"], cwd=sandbox.project, env=sandbox.env) as process:
        eventually(lambda: list(sandbox.cully_home.glob("journals/*/.import*.tmp")))
        process.send_signal(signal.SIGKILL)
    assert journals(sandbox) == []

    assert [session["steps"] for session in sandbox.json("import")["sessions"]] == [25_000]
    [file] = sandbox.cully_home.glob("journals/*/*")
    assert file.stat().st_size <= 4 << 20
    assert statuses(sandbox) == ["unchanged"]


def test_a_draft_that_is_pruned_midway_does_not_become_half_a_journal(sandbox):
    conversation = Conversation(sandbox)
    for _ in range(2000):
        conversation.edit()
    threads, _ = named_threads([conversation.save()])

    def sleep_for_hours(size):
        prune(sandbox.cully_home, time.time() + 7200)

    [result] = import_threads(sandbox.cully_home, find_project(sandbox.project), threads, sleep_for_hours)

    assert (result.status, journals(sandbox)) == ("failed", [])
    assert result.problem.startswith("Its draft was removed")


def test_a_conversation_that_does_not_fit_gives_its_room_to_the_next(sandbox):
    large = Conversation(sandbox, "large")
    for _ in range(600):
        large.edit()
    threads, _ = named_threads([large.save(), Conversation(sandbox, "small", at=large.at).edit().save()])
    results = import_threads(sandbox.cully_home, find_project(sandbox.project), threads)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)

    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, limits[1]))
    try:
        failed = next(results)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    assert failed.problem.startswith("File too large")
    assert not list(sandbox.cully_home.glob("journals/*/*"))
    assert [result.status for result in results] == ["imported"]


def test_two_imports_at_once_make_one_session(sandbox):
    Conversation(sandbox).edit().save()
    sandbox.cully_home.mkdir()
    command = {
        "args": [CULLY, "import"],
        "cwd": sandbox.project,
        "env": sandbox.env,
        "stdout": subprocess.PIPE,
        "stderr": subprocess.PIPE,
    }
    with (sandbox.cully_home / "import.lock").open("w") as gate:
        fcntl.flock(gate, fcntl.LOCK_EX)
        both = [subprocess.Popen(**command, text=True) for _ in range(2)]
        assert all(process.stderr.readline().startswith("Waiting for another") for process in both)
    assert sorted("Imported 1" in process.communicate()[0] for process in both) == [False, True]
    assert len(journals(sandbox)) == 1


def test_a_damaged_line_is_counted_and_skipped(sandbox):
    conversation = Conversation(sandbox).edit("a.py").edit("b.py")
    lines = conversation.text().encode().splitlines(keepends=True)
    junk = [b"\xff\xfe{\n", b"[1]\n", b"[" * 100_000 + b"\n", b'{"type": "user", "message": 3}\n']
    conversation.save(b"".join([b"not JSON\n", *lines[:3], *junk, *lines[3:], lines[1][:40]]))

    assert "6 damaged lines skipped" in sandbox.cully("import").stdout
    [events] = journals(sandbox)
    assert paths(events) == ["a.py", "b.py"]
    assert [(event.reason, event.count) for event in events if event.kind == "gap"] == [("damaged-source", 6)]


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.replace("\n", ", \n\n\t").encode(),
        lambda text: text.replace("\n", "", 2).rstrip().encode(),
    ],
    ids=["bom", "utf-16", "crlf", "cr", "padded", "joined"],
)
def test_a_transcript_reads_the_same_however_it_was_saved(sandbox, saved):
    conversation = Conversation(sandbox).edit("é.py").fail()
    conversation.save()
    project = find_project(sandbox.project)

    def events():
        [thread] = local_threads(project, user_home=sandbox.home, environment={})
        return events_in_memory(thread, project, b"k" * 32)[:-1]

    clean = events()
    conversation.save(saved(conversation.text()))

    assert events() == clean
    assert paths(clean) == ["é.py"]
    assert not sandbox.cully_home.exists()


def test_a_line_over_the_limit_is_one_damaged_line(tmp_path, monkeypatch):
    monkeypatch.setattr(import_rows, "LINE_LIMIT", 50)
    (tmp_path / "file").write_text(json.dumps({"long": "x" * 500}) + '\n{"short": 1}\n')
    reader = import_rows.RowReader()
    assert (list(reader.rows(tmp_path / "file")), reader.damaged) == ([{"short": 1}], 1)


def test_files_that_are_no_transcripts_are_refused_by_name_and_the_rest_are_imported(sandbox):
    good = Conversation(sandbox).edit().save()
    sandbox.write("data.jsonl", '{"type": "user", "name": "Ada"}\n')
    sandbox.write("empty\x1b[2J", "")
    sandbox.write("picture.png", bytes(range(256)) * 100)
    os.mkfifo(sandbox.project / "pipe")
    names = ["data.jsonl", "empty\x1b[2J", "picture.png", "pipe", ".git", "absent"]

    done = sandbox.cully("import", *names, good, check=False)

    assert done.returncode == 1
    for complaint in (
        "data.jsonl is not a Claude Code or Codex transcript",
        "empty\\x1b[2J is empty",
        "picture.png is not a",
        "pipe is not a regular file",
        ".git is a folder",
        "Cannot read absent: No such file",
    ):
        assert complaint in done.stderr
    assert "Imported 1 session." in done.stdout


def test_progress_shows_on_a_terminal_and_leaves_no_trace(sandbox):
    Conversation(sandbox).edit().save()
    raw = sandbox.folder / "raw"
    with Tmux(sandbox.env) as tmux:
        tmux.start("read go; cully import", sandbox.project)
        tmux("pipe-pane", f"cat > {raw}")
        tmux.keys("Enter")
        screen = tmux.wait("EXIT=0")
        eventually(lambda: raw.exists() and "of history: 100%" in raw.read_text())
    assert "Imported 1 session." in screen
    assert "%" not in screen


def slots(value):
    """Every (container, key) within a JSON value."""
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from slots(value[key])


JUNK = [
    None,
    True,
    -1,
    10**400,
    1e308,
    "",
    "/\0",
    "/\ud800",
    "file://[",
    "9999-12-31",
    [],
    [[]],
    {},
    {"a": 1},
]


@pytest.mark.parametrize("source", ["claude", "rollout-tui.jsonl", "rollout-legacy.jsonl"])
@settings(max_examples=100)
@given(data=st.data())
def test_no_value_in_a_transcript_crashes_an_import_or_damages_its_journal(sandbox, source, data):
    if source == "claude":
        rows = json.loads(json.dumps(Conversation(sandbox).edit().fail().rows))
    else:
        text = (REPOSITORY / "tests/agents/codex/captured" / source).read_text()
        rows = list(map(json.loads, text.splitlines()))
    name = data.draw(st.sampled_from(sorted({key for _, key in slots(rows) if isinstance(key, str)})))
    junk = data.draw(st.sampled_from(JUNK))
    for holder in [holder for holder, key in slots(rows) if key == name]:
        holder[name] = junk
    file = sandbox.write("odd.jsonl", "".join(json.dumps(row) + "\n" for row in rows))

    threads, refusals = named_threads([file])

    assert len(threads) + len(refusals) == 1
    for thread in threads:
        events = events_in_memory(thread, find_project(sandbox.project))
        assert parse_journal(b"".join(map(encode, events))) == (events, 0)


def test_a_transcript_whose_calls_are_all_in_an_unknown_form_is_not_just_called_empty(sandbox):
    conversation = Conversation(sandbox).edit()
    conversation.rows[1]["message"]["content"][0]["type"] = "action"
    conversation.save()
    assert "1 event could not be read" in sandbox.cully("import").stdout
    assert sandbox.json("import")["sessions"][0]["unread_events"] == 1


def test_the_digests_that_an_import_leaves_are_those_of_its_journals(sandbox):
    Conversation(sandbox).edit().fail().edit().fail().edit().fail().save()
    sandbox.cully("import", "--json")
    [cache] = sandbox.cully_home.glob("cache/*.digests")
    left = json.loads(cache.read_bytes().partition(b"\n")[2])
    cache.unlink()

    sandbox.cully("report", "--since", "all")

    assert json.loads(cache.read_bytes().partition(b"\n")[2]) == left != {}


def test_ctrl_c_leaves_no_draft(sandbox):
    conversation = Conversation(sandbox)
    for number in range(600):
        conversation.edit(f"{number}.py")
    conversation.save()
    project = find_project(sandbox.project)
    threads = local_threads(project, user_home=sandbox.home, environment={})

    def interrupt(size):
        assert list(sandbox.cully_home.glob("journals/*/.import*"))
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        list(import_threads(sandbox.cully_home, project, threads, interrupt))
    assert not list(sandbox.cully_home.glob("journals/*/*"))


def test_worktrees_are_imported_once_also_after_they_are_removed(sandbox):
    sandbox.commit()
    nested, beside, gone = (
        sandbox.folder / name for name in ("project/trees/a", "b", "project/.claude/worktrees/c")
    )
    for number, folder in enumerate((nested, beside, gone)):
        sandbox.git("worktree", "add", "-q", folder)
        Conversation(sandbox, folder.name, folder, at=LONG_AGO + 100 * number).edit().save()
    sandbox.git("worktree", "remove", gone)

    assert statuses(sandbox) == ["imported"] * 3
    for session, folder in zip(
        sandbox.json("timeline", "--all")["sessions"], (gone, beside, nested), strict=True
    ):
        files = sandbox.json("replay", "--session", session["session"])["files"]
        assert (session["project"], [file["path"] for file in files]) == (str(folder), ["app.py"])
    sandbox.git("worktree", "remove", nested)
    assert statuses(sandbox) == ["copy", "unchanged", "unchanged"]


def test_a_transcript_from_windows_has_the_projects_paths_and_folders(sandbox):
    conversation = Conversation(sandbox, cwd="D:\\Shop")
    for path in ("D:\\Shop\\api\\app.py", "d:/shop/b.py", "C:\\Users\\SECRET\\c.py"):
        conversation.call("Edit", {"file_path": path})
    for tool, folder in (
        ("Bash", '"D:\\Shop\\api"'),
        ("Bash", "/d/Shop/api"),
        ("PowerShell", "D:\\Shop\\api"),
    ):
        conversation.call(tool, {"command": f"cd {folder} && pytest"}, "Exit code 1\n1 failed in 0.1s")
    conversation.call("PowerShell", {"command": "pytest"})

    assert statuses(sandbox, conversation.save()) == ["imported"]
    [events] = journals(sandbox)
    assert paths(events) == ["api/app.py", "b.py", None]
    checks = [(check.path, check.result) for event in events for check in event.checks]
    assert checks == [("api", "failed")] * 3 + [(None, "unknown")]


@pytest.mark.parametrize("pack", [zstandard.compress, gzip.compress])
def test_a_compressed_rollout_reads_like_a_plain_one_and_damage_is_counted(sandbox, pack):
    plain = REPOSITORY / "tests/agents/codex/captured/rollout.jsonl"
    cwd = json.loads(plain.read_text().partition("\n")[0])["payload"]["cwd"]
    packed = pack(plain.read_text().replace(cwd, str(sandbox.project)).encode())
    path = sandbox.home / ".codex/sessions/2026/01/01/rollout-a.jsonl.zst"
    path.parent.mkdir(parents=True)
    path.write_bytes(packed)

    assert statuses(sandbox) == ["imported"]
    assert statuses(sandbox, plain) == ["unchanged"]
    path.write_bytes(packed + b"no frame")
    reader = import_rows.RowReader()
    assert (len(list(reader.rows(path))) > 10, reader.damaged) == (True, 1)


def test_a_session_is_on_the_branch_that_it_ended_on(sandbox):
    conversation = Conversation(sandbox).edit()
    conversation.fields["gitBranch"] = "imported"
    sandbox.cully("import", conversation.edit().save())
    sandbox.commit()
    sandbox.cully("run", "sh", "-c", "git switch -qc live")
    assert [each["branch"] for each in sandbox.json("report", "--since", "all")["sessions"]] == [
        "live",
        "imported",
    ]
