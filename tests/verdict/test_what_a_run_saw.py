"""A pass counts only for content that was read before it and after it."""

import gzip
import json
import os
import shutil
import signal
import socket
import subprocess
import threading
import time

import pytest

from cully.verdict import store
from tests.support.programs import CULLY, require
from tests.support.running import RunningSession, recorder_of
from tests.support.sandbox import TURN, edit, let_files_age, shell, start
from tests.support.story import failing, passing
from tests.verdict.views import agreed_verdict, status, verify

BROKEN = "def add(a, b):\n    return 0\n"


def checked_while(sandbox, happening, command="pytest -q", result=passing):
    """One session, in which something happens while a check runs."""
    with RunningSession(sandbox) as session:
        session.send(start(command, id="a"))
        happening(sandbox)
        session.send(result(command, id="a"))
    return verify(sandbox)


def own_check(sandbox, script):
    sandbox.write("ci", f"#!/bin/sh\n{script}\n").chmod(0o755)
    sandbox.write(".cully.toml", 'checks = ["./ci"]')


def swap_folder(sandbox, back=False):
    for _ in range(1 + back):
        subprocess.run(
            "mv pkg ../was; mv ../other pkg; mv ../was ../other", shell=True, cwd=sandbox.project, check=True
        )


def change_and_go_back(sandbox):
    whole = (sandbox.project / "app.py").read_text()
    sandbox.write("app.py", BROKEN)
    sandbox.write("app.py", whole)


HAPPENINGS = {
    "app.py": lambda sandbox: sandbox.write("app.py", BROKEN),
    "test_app.py": lambda sandbox: (sandbox.project / "test_app.py").unlink(),
    "page.html": lambda sandbox: sandbox.write("page.html", "saved"),
    "new.html": lambda sandbox: sandbox.write("new.html", "saved"),
    "notes.json": lambda sandbox: sandbox.write("notes.json", "saved"),
    "pkg/util.py": swap_folder,
    "pkg/": lambda sandbox: swap_folder(sandbox, back=True),
    "app.py ": change_and_go_back,
}


@pytest.mark.parametrize("command", ["pytest -q", "python -V && pytest -q"])
@pytest.mark.parametrize("name", HAPPENINGS)
def test_whatever_changes_during_a_check_voids_its_pass_and_is_named(project, name, command):
    for path in ("pkg/util.py", "../other/util.py", "page.html", "notes.json"):
        project.write(path, path)
    let_files_age()
    found = checked_while(project, HAPPENINGS[name], command)
    assert (found["verdict"], found["cause"], name.strip() in found["reason"]) == (
        "unverified",
        "moved",
        True,
    )


@pytest.mark.parametrize("command", ["pytest -q", "python -V && pytest -q --junitxml report.txt"])
def test_a_check_that_only_makes_a_report_counts(project, command):
    for number in range(2):
        found = checked_while(project, lambda sandbox, n=number: sandbox.write("report.txt", str(n)), command)
        assert found["verdict"] == "verified"


@pytest.mark.parametrize(
    ("command", "verdicts"),
    [
        ("pytest -q 2>&1 | tee out.txt", ["verified", "verified"]),
        ("./generate && pytest -q", ["unverified", "verified"]),
        ("echo {} > out.txt && pytest -q", ["unverified", "unverified"]),
        ("pytest -q && echo {} > out.txt", ["unverified", "unverified"]),
    ],
)
def test_a_file_that_another_command_of_the_line_writes_is_an_edit(project, command, verdicts):
    runs = [
        checked_while(project, lambda box, n=number: box.write("out.txt", str(n)), command)
        for number in (1, 2)
    ]
    assert [found["verdict"] for found in runs] == verdicts


def test_new_source_that_is_saved_during_two_runs_is_not_yet_an_output(project):
    project.write("feature.py", "0")
    runs = [
        checked_while(project, lambda box, n=number: box.write("feature.py", str(n))) for number in (1, 2, 3)
    ]
    assert [found["verdict"] for found in runs] == ["unverified", "unverified", "verified"]


def test_a_refused_call_costs_one_pass_at_most(project):
    with RunningSession(project) as session:
        session.send(start("pytest -q"))
        for number in (1, 2):
            project.write("app.py", str(number))
            session.send(edit("app.py"))
            session.send(start("pytest -q"))
            session.send(passing())
    assert verify(project)["verdict"] == "verified"


@pytest.mark.parametrize(("saved_later", "verdict"), [(False, "verified"), (True, "unverified")])
def test_steps_that_come_together_count_for_the_tree_as_it_was_when_they_were_sent(
    project, saved_later, verdict
):
    with RunningSession(project) as session:
        session.send(TURN)
        project.write("app.py", "mended")
        os.kill(recorder := recorder_of(session.process.pid), signal.SIGSTOP)
        lines = "".join(json.dumps(step) + "\n" for step in (edit("app.py"), passing()))
        with socket.socket(socket.AF_UNIX) as hook:
            hook.connect(f"/tmp/cully-{session.id}.sock")
            hook.sendall(f"generic a@{time.time_ns()}\n{lines}".encode())
            hook.shutdown(socket.SHUT_WR)
            if saved_later:
                let_files_age()
                project.write("app.py", BROKEN)
            os.kill(recorder, signal.SIGCONT)
            while hook.recv(100):
                pass
    assert verify(project)["verdict"] == verdict


def test_an_agents_edit_during_a_background_check_voids_it(project):
    with RunningSession(project) as session:
        session.send(start(line := "python -V && pytest -q", id="a"))
        session.send(shell(line, None, id="a", pending=True))
        project.write("app.py", BROKEN)
        session.send(edit("app.py"))
        session.send(passing(line, id="a"), TURN)
    assert agreed_verdict(project) == "unverified"


def test_a_line_that_edits_and_then_checks_has_to_be_run_again(project):
    line = "cat > test_new.py <<EOF\nEOF\npytest -q"
    for number in range(2):  # and that it does so twice does not make the file an output
        found = checked_while(project, lambda sandbox, n=number: sandbox.write("test_new.py", str(n)), line)
        assert found["reason"] == "the last check does not count: test_new.py changed while it ran"
    assert checked_while(project, bool)["verdict"] == "verified"


@pytest.mark.parametrize("with_start", [False, True])
def test_a_file_saved_before_a_late_recorder_looks_is_not_what_the_check_saw(project, with_start):
    with RunningSession(project) as session:
        session.send(start("pytest -q") if with_start else shell("ls"))
        os.kill(recorder := recorder_of(session.process.pid), signal.SIGSTOP)
        hook = threading.Thread(target=session.send, args=[passing()])
        hook.start()
        project.write("app.py", BROKEN)
        os.kill(recorder, signal.SIGCONT)
        hook.join()
    assert agreed_verdict(project) == "unverified"


def test_a_failure_that_a_save_followed_still_stands_when_the_save_is_undone(project):
    project.record(passing())
    checked_while(project, HAPPENINGS["app.py"], result=failing)
    project.git("checkout", "app.py")
    assert verify(project)["verdict"] == "failing"


def test_a_program_that_changes_files_in_its_first_check_gets_no_credit_from_any_clock(project):
    script = f"echo x >> app.py; echo '{json.dumps(passing())}' | cully hook generic"
    slow_stamps = [require("faketime"), "-f", "+60", CULLY, "run", "sh", "-c", script]
    env = {**project.env, "NO_FAKE_STAT": "1"}
    subprocess.run(slow_stamps, cwd=project.project, env=env, stdin=subprocess.DEVNULL, check=True)
    assert verify(project)["verdict"] == "unverified"


@pytest.mark.parametrize(
    ("path", "command", "settings", "verdict"),
    [
        ("tests/data/expected.md", "pytest -q", "", "unverified"),
        ("README.rst", "pytest -q", "addopts = --doctest-glob=*.rst", "unverified"),
        ("README.rst", "pytest -q --doctest-glob=*.rst", "", "unverified"),
        ("README.rst", "pytest -q", "", "verified"),
        ("docs/guide.md", "pytest -q", "", "verified"),
    ],
)
def test_prose_counts_where_a_check_may_read_it(project, path, command, settings, verdict):
    project.write("pytest.ini", f"[pytest]\n{settings}")
    project.write(path, "one")
    project.record(passing(command))
    assert verify(project)["verdict"] in ("verified", "partial")
    project.write(path, "two")
    assert verify(project)["verdict"] == verdict


def test_a_folder_of_prose_takes_in_no_file_of_its_name(project):
    project.write(".cully.toml", 'prose = ["docs/"]')
    project.record(passing())
    project.write("bin/docs", "#!/bin/sh")
    assert verify(project)["verdict"] == "unverified"


def test_a_mistake_in_the_settings_verifies_nothing_whatever_is_required(project):
    project.write(".cully.toml", 'chekcs = ["./ci"]')
    project.record(passing())
    assert project.json("verify", "--require", "test", check=False)["cause"] == "settings"


@pytest.mark.parametrize(
    ("path", "counts"),
    [(".env", True), ("api/.env", True), ("gen/a.py", True), ("api/dist/a.js", False), ("other/a.py", False)],
)
def test_an_ignored_file_counts_if_a_check_names_it(project, path, counts):
    project.write(".gitignore", ".env\ngen/\ndist/\nother/\n")
    for name in ("api/a.py", path):
        project.write(name, "one")
    project.write(".cully.toml", '[[checks]]\ncommand = "pytest"\npaths = ["*", "api/**", "gen/**", ".env"]')
    project.record(passing("pytest"))
    project.commit()
    project.write(path, "two")
    assert verify(project)["checks"][0]["changed"] == [path] * counts


def test_committing_on_main_does_not_excuse_source_that_no_check_covers(project):
    project.write(".cully.toml", '[[checks]]\ncommand = "pytest"\npaths = ["*.py"]')
    project.record(passing("pytest"))
    project.write("web/a.js", "broken")
    project.commit()
    assert verify(project)["verdict"] == "partial"


@pytest.mark.parametrize("script", ["date +%N > _version.py", "echo 1 > _version.py", "touch app.py"])
def test_what_a_check_writes_on_run_after_run_is_its_output(project, script):
    own_check(project, script)
    assert "changed while it ran. Run it again." in project.cully("check").stderr
    for _ in range(2):
        project.cully("check", "--all")
        assert verify(project)["verdict"] == "verified"
    project.commit()
    assert verify(project)["verdict"] == "verified"
    project.write("_version.py", "by hand")
    assert verify(project)["verdict"] == "unverified"


def test_two_checks_do_not_void_each_other_with_their_reports(project):
    for name in "ab":
        project.write(name, f"#!/bin/sh\ndate +%N > {name}.xml").chmod(0o755)
    project.write(".cully.toml", 'checks = ["./a", "./b"]')
    for _ in range(2):
        project.cully("check", "--all")
        assert verify(project)["verdict"] == "verified"


@pytest.mark.parametrize("path", ["logs/calls.json", "scratch.txt"])
def test_a_stray_file_is_named_with_the_cure(project, path):
    project.write("logs/calls.json", "one")
    project.record(passing())
    project.write(path, "more")
    shown = " ".join(project.cully("verify", check=False).stdout.split())
    assert f"UNVERIFIED · files changed since the last check: {path}" in shown
    assert (
        f"Git does not track {path}. Remove what is no part of the project, or add it to .gitignore." in shown
    )


def read_only_home(sandbox, script, *options, env=None):
    """As in an agent's sandbox: only the project can be written."""
    walls = [
        require("bwrap"),
        "--ro-bind",
        "/",
        "/",
        "--dev",
        "/dev",
        "--bind",
        sandbox.project,
        sandbox.project,
    ]
    if subprocess.run([*walls, "true"], capture_output=True).returncode:
        pytest.skip("needs user namespaces")
    return subprocess.run(
        [*walls, *options, "sh", "-c", script],
        cwd=sandbox.project,
        env=sandbox.env | (env or {}),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )


def test_the_placeholders_of_an_agents_sandbox_are_no_change(project):
    guards = [
        word
        for name in (".bashrc", ".claude/commands")
        for word in ("--ro-bind", "/dev/null", project.project / name)
    ]
    with RunningSession(project) as session:
        session.send(passing())
        assert read_only_home(project, "cully verify", *guards).stdout.startswith("VERIFIED")
        assert ((project.project / ".bashrc").exists(), verify(project)["verdict"]) == (True, "verified")


def test_where_a_failure_could_not_be_recorded_nothing_is_verified(project):
    own_check(project, 'exit "${OUTCOME:-0}"')
    project.cully("check")
    walls = ("--bind", "/tmp", "/tmp", "--ro-bind", project.cully_home, project.cully_home)
    done = read_only_home(project, "OUTCOME=1 cully check --all; cully verify", *walls)
    assert "nothing was recorded" in done.stderr
    assert done.stdout.startswith("UNVERIFIED · the Cully directory cannot be written")
    assert verify(project)["cause"] == "lost"
    project.cully("check")
    assert verify(project)["verdict"] == "verified"
    store.unrecorded_mark(store.folder_of(project.cully_home, project.project)).unlink()


@pytest.mark.parametrize(("outcome", "verdict"), [("0", "verified"), ("1", "failing")])
def test_cully_check_counts_from_a_sandbox_by_its_output(project, outcome, verdict):
    own_check(project, 'for n in $(seq 60); do date +%N > $n.txt; done; exit "$OUTCOME"')
    with RunningSession(project) as session:
        env = {"CULLY_SESSION": session.id, "OUTCOME": outcome}
        done = read_only_home(project, line := "cully check 2>&1 | tail -3", env=env)
        assert verify(project)["verdict"] == "unverified"
        session.send(shell(line, 0, done.stdout), shell("cat log", 0, done.stdout))
    assert (agreed_verdict(project), sum(status(project)["checks"].values())) == (verdict, 1)
    project.write("app.py", BROKEN)
    assert verify(project)["verdict"] == "unverified"


@pytest.mark.parametrize("parent_is_a_repository", [False, True])
@pytest.mark.parametrize(("result", "verdict"), [(passing, "verified"), (failing, "failing")])
def test_a_run_is_filed_where_it_ran(project, parent_is_a_repository, result, verdict):
    parent = project.folder / "code"
    parent.mkdir()
    project.project = project.project.rename(parent / "shop")
    if parent_is_a_repository:
        project.git("init", "-q", cwd=parent)
    with RunningSession(project, cwd=parent) as session:
        session.send(start(line := "cd shop && pytest -q"))
        session.send(result(line))
        assert verify(project)["verdict"] == verdict
        session.send_bytes(b"{damaged\n")
        assert verify(project)["verdict"] != "verified"


def test_with_no_start_a_second_run_in_a_repository_below_counts(project):
    (parent := project.folder / "code").mkdir()
    project.project = project.project.rename(parent / "shop")
    with RunningSession(project, cwd=parent) as session:
        for verdict in ("unverified", "verified"):
            session.send(passing("cd shop && pytest -q"))
            assert verify(project)["verdict"] == verdict


def test_worktrees_share_their_runs_and_their_losses(project):
    project.git("worktree", "add", "-qb", "aside", aside := project.folder / "aside")
    with RunningSession(project) as session:
        session.send(passing())
        assert verify(project, aside)["verdict"] == "verified"
        session.send_bytes(b"{damaged\n")
    assert verify(project, aside)["verdict"] == "unverified"


def test_an_imported_failure_that_is_dated_ahead_is_cleared_by_a_pass_after_the_import(project):
    project.record(failing())
    (journal,) = project.cully_home.glob("journals/*/*")
    header, *events = map(json.loads, journal.read_text().splitlines())
    ahead = [event | {"time": event["time"] + 9 * 3600} for event in events if event["kind"] != "tree"]
    journal.write_text(
        "".join(json.dumps(line) + "\n" for line in (header, ahead[0] | {"imported": True}, *ahead[1:]))
    )
    shutil.rmtree(project.cully_home / "runs")
    assert verify(project)["verdict"] == "failing"
    project.write("app.py", "mended")
    project.record(edit("app.py"), passing())
    assert agreed_verdict(project) == "verified"


def test_a_pass_from_a_clock_that_was_ahead_does_not_outrank_a_later_failure(project):
    own_check(project, 'exit "${OUTCOME:-0}"')
    ahead = [require("faketime"), "-f", "+9h", CULLY, "check"]
    subprocess.run(ahead, cwd=project.project, env=project.env | {"NO_FAKE_STAT": "1"}, check=True)
    project.cully("check", "--all", env={"OUTCOME": "1"}, check=False)
    assert verify(project)["verdict"] == "failing"


@pytest.mark.parametrize(
    ("old", "new", "file"), [("app.py", "App.py", "App.py"), ("pkg", "Pkg", "Pkg/util.py")]
)
def test_a_new_letter_case_is_a_change_and_the_file_stays_in_sight(project, old, new, file):
    project.write("pkg/util.py", "")
    project.commit()
    project.git("config", "core.ignoreCase", "true")
    project.record(passing())
    (project.project / old).rename(project.project / new)
    assert file in verify(project)["reason"]
    project.record(passing())
    project.write(file, BROKEN)
    assert verify(project)["verdict"] == "unverified"


def test_without_names_the_store_holds_none_and_changes_are_still_named(project):
    project.env["CULLY_JOURNAL_PATHS"] = "0"
    project.write("secret_folder/secret_name.py", "one")
    checked_while(
        project,
        lambda sandbox: sandbox.write("secret_folder/secret_name.py", "two"),
        "cd secret_folder && pytest",
    )
    project.record(passing())
    files = [path for path in project.cully_home.rglob("*") if path.is_file()]
    stored = b"".join(
        gzip.decompress(p.read_bytes()) if p.suffix in (".whole", ".diff") else p.read_bytes() for p in files
    )
    assert [word for word in (b"secret_", b"app.py", b'"pytest') if word in stored] == []
    project.write("app.py", BROKEN)
    (project.project / "secret_folder/secret_name.py").unlink()
    assert verify(project)["reason"] == "files changed since the last check: a removed file, app.py"


@pytest.mark.parametrize("damage", [b'{"check": {"ha\n', b'{"check": {"ha'])
def test_a_damaged_run_voids_the_passes_before_it_and_the_next_one_verifies(project, damage):
    project.record(passing())
    (runs,) = project.cully_home.glob("runs/*/runs.jsonl")
    with runs.open("ab") as file:
        file.write(damage)
    assert verify(project)["cause"] == "lost"
    project.record(passing())
    assert verify(project)["verdict"] == "verified"


def test_the_store_keeps_its_newest_runs(project):
    project.record(passing())
    (runs,) = project.cully_home.glob("runs/*/runs.jsonl")
    header, line = runs.read_bytes().splitlines(keepends=True)
    runs.write_bytes(header + line * 2 * store.RUNS_KEPT)
    project.record(failing())
    assert (len(runs.read_bytes().splitlines()), verify(project)["verdict"]) == (
        store.RUNS_KEPT + 2,
        "failing",
    )
