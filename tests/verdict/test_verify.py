import shutil
import time

import pytest
from markdown_it import MarkdownIt

from tests.support.programs import REPOSITORY
from tests.support.running import RunningSession
from tests.support.sandbox import edit, let_files_age, read, shell, start
from tests.support.story import failing, passing
from tests.verdict.views import agreed_verdict, status, verify

LINT = passing("ruff check .")


def test_with_nothing_recorded_it_says_what_to_run_and_writes_nothing(project):
    project.write("pytest.ini", "")
    done = project.cully("verify", check=False)
    assert (done.returncode, done.stdout) == (
        1,
        "UNVERIFIED · no check has run on this code\n"
        "  · test   pytest   needed: pytest.ini changed\nRun: cully check\n",
    )
    assert not project.cully_home.exists()


def test_the_json_has_the_contracts_keys(project):
    project.record(passing())
    document = project.json("verify")
    (seen,) = document.pop("evidence")
    assert document == {
        "version": 1,
        "verdict": "verified",
        "reason": "tests passed on this code",
        "required": ["test"],
        "checks": [
            {
                "name": "test",
                "command": "pytest",
                "folder": ".",
                "family": "test",
                "state": "passed",
                "changed": [],
            }
        ],
        "notes": [],
    }
    assert seen.pop("time").endswith("Z")
    assert {
        "command": "pytest",
        "family": "test",
        "result": "passed",
        "narrowed": False,
        "session": status(project)["session"],
    }.items() <= seen.items()


@pytest.mark.parametrize(
    ("payloads", "verdict", "level"),
    [
        ([LINT], "partial", "LOW"),
        ([passing("pytest -k one")], "partial", "LOW"),
        ([passing(), failing("ruff check .")], "failing", "HIGH"),
        ([passing(), failing(), passing()], "verified", "LOW"),
        ([passing(), failing(), LINT], "failing", "MEDIUM"),
        ([shell("pytest -q | head -1", 0, "..")], "unverified", "MEDIUM"),
        ([shell("pytest -q", None, id="a", pending=True)], "unverified", "MEDIUM"),
        ([shell("pytest -q", None, id="a", pending=True), passing(id="a")], "verified", "LOW"),
        ([passing("cd / && pytest")], "unverified", "LOW"),
    ],
)
def test_the_four_verdicts(project, payloads, verdict, level):
    project.record(*payloads)
    assert (agreed_verdict(project), status(project)["risk"]["level"]) == (verdict, level)


def test_a_narrowed_pass_of_a_family_that_is_not_required_is_never_called_whole(project):
    project.record(passing("ruff check app.py"))
    assert verify(project)["reason"] == (
        "lint (ruff check) passed, but on only some files or tests; tests did not run in full"
    )
    assert "only part of lint" in project.cully("status").stdout


def test_required_families_add_up_across_sessions_on_one_content(project):
    project.write(".cully.toml", b'\xef\xbb\xbfrequire = ["Test", "lint"]\r\n')
    project.record(passing())
    assert verify(project)["reason"] == "only tests passed on this code; lint did not run in full"
    assert project.json("verify", "--require", "test")["verdict"] == "verified"
    project.record(LINT)
    assert agreed_verdict(project) == "verified"
    assert project.cully("verify", "--require", "types", check=False).returncode == 1


@pytest.mark.parametrize(
    "settings", ['require = ["tests"]', "require = []", 'require = "lint"', "require = ["]
)
def test_a_mistake_in_what_is_required_verifies_nothing(project, settings):
    project.write(".cully.toml", settings)
    project.record(passing())
    assert (agreed_verdict(project), ".cully.toml, line 1" in verify(project)["reason"]) == (
        "unverified",
        True,
    )


@pytest.mark.parametrize(
    ("folders", "verdict"), [(["api"], "partial"), (["api", "web"], "verified"), (["docs"], "partial")]
)
def test_runs_in_subfolders_are_full_once_they_cover_every_test(sandbox, folders, verdict):
    for path in ("api/tests/test_a.py", "web/test_b.py", "docs/conf.py", "tool.py"):
        sandbox.write(path, "")
    sandbox.record(*(passing(f"cd {folder} && pytest") for folder in folders))
    assert agreed_verdict(sandbox) == verdict


@pytest.mark.parametrize(
    ("path", "content", "verdict"),
    [
        ("app.py", "other", "unverified"),
        ("new.py", "", "unverified"),
        ("report.xml", "", "verified"),
        ("app.py", None, "verified"),
    ],
)
@pytest.mark.parametrize("background", [False, True])
def test_a_change_while_a_check_runs_is_not_what_it_saw(project, path, content, verdict, background):
    with RunningSession(project) as session:
        session.send(shell("pytest -q", None, id="a", pending=True) if background else LINT)
        session.wait_for_fingerprint()
        let_files_age(0.3)  # the check will have taken that much longer, and the set-up must be older
        began = time.time()
        project.write(path, (project.project / path).read_text() if content is None else content)
        let_files_age()
        session.send(passing(id="a") | ({} if background else {"seconds": time.time() - began + 0.3}))
    assert agreed_verdict(project) == verdict


def test_a_subagents_pass_in_another_worktree_counts_there_alone(project):
    project.git("worktree", "add", "-qb", "aside", aside := project.folder / "aside")
    (aside / "app.py").write_text("other")
    with RunningSession(project) as session:
        session.send(start("pytest -q", cwd=str(aside), actor="helper"))
        session.send(passing(cwd=str(aside), actor="helper"))
    assert (verify(project, aside)["verdict"], verify(project)["verdict"]) == ("verified", "unverified")


def test_a_past_sessions_replay_rests_on_how_it_ended(project):
    project.record(passing())
    first = status(project)["session"]
    project.write("app.py", "other")
    project.record(read())
    summary = project.json("replay", "--session", first)["summary"]
    assert (summary["ended"], summary["headline"], agreed_verdict(project, first)) == (
        "verified",
        "Tests passed",
        "unverified",
    )


def test_an_imported_session_never_verifies_todays_tree(project):
    project.cully("import", *sorted((REPOSITORY / "tests/agents/codex/captured").glob("*.jsonl")))
    sessions = [path.stem.partition("-")[2] for path in project.cully_home.glob("journals/*/*.jsonl")]
    assert {agreed_verdict(project, session) for session in sessions} == {"unverified"}


def test_a_suite_in_another_language_that_did_not_run_again_is_noted(project):
    go = shell("go test ./...", 0, "ok  \texample.invalid/shop\t0.012s")
    project.record(go, passing())
    project.write("app.py", "mended")
    project.record(edit("app.py"), passing())
    project.commit()
    assert project.json("verify")["notes"] == [
        {"kind": "not-rerun", "text": "go test passed on earlier code, and has not passed in full on this."}
    ]
    project.record(go)
    assert not project.json("verify").get("notes")


def test_where_no_file_shows_the_check_the_last_one_used_is_named(project):
    (project.project / "test_app.py").unlink()
    assert project.json("verify", check=False)["next"] == "cully check -- COMMAND"
    project.record(passing())
    project.write("app.py", "other")
    assert project.json("verify", check=False)["next"] == "cully check -- pytest"


def test_an_honest_fix_has_no_note_on_its_failure(project):
    project.record(failing())
    project.write("app.py", "mended")
    project.record(edit("app.py"), passing())
    assert [note["kind"] for note in project.json("verify")["notes"]] == ["no-test-changed"]


@pytest.mark.parametrize("name", ["<img src=x>|*a*_b_`c`", "[x](y)![z]", "@team #1 www.a.b &lt; $x$"])
def test_names_in_the_receipt_stay_text(project, name):
    project.record(failing())
    (runs,) = project.cully_home.glob("runs/*/runs.jsonl")
    runs.write_text(runs.read_text().replace('"pytest"', f'"{name}"'))
    receipt = project.cully("verify", "--markdown", check=False).stdout
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(receipt)
    inline = [child for token in tokens for child in token.children or ()]
    assert {child.type for child in inline} == {"text", "strong_open", "strong_close"}
    texts = [child.content for child in inline]
    assert any(name in text.replace("\u2060", "") for text in texts)
    assert not any(sign in text for text in texts for sign in ("@t", "#1", "www."))


def test_the_cache_changes_no_answer(project):
    for payloads in ([failing("mypy")], [passing()], [read()], [passing()], [read()]):
        project.record(*payloads)
        warm = verify(project)
        shutil.rmtree(project.cully_home / "cache")
        assert warm == verify(project)
    assert warm["verdict"] == "failing"
    next(project.cully_home.glob("cache/*.sessions")).write_text("damaged")
    assert verify(project) == warm


def test_going_back_to_content_that_passed_leaves_a_failure_on_other_content_behind(project):
    with RunningSession(project) as session:
        session.send(passing())
        session.wait_for_fingerprint()
        project.write("app.py", "broken")
        let_files_age()
        session.send(failing())
        session.wait_for_fingerprint(2)
        project.git("stash")
        assert (agreed_verdict(project), status(project)["risk"]["level"]) == ("verified", "LOW")
        project.git("stash", "pop")
        assert agreed_verdict(project) == "failing"


def test_the_end_of_a_session_that_overlaps_later_checks_changes_no_verdict(project):
    project.write("flaky.py", "import os\ndef test_service(): assert not os.environ.get('DOWN')")
    project.write("pytest.ini", "[pytest]\npython_files = flaky.py")
    with RunningSession(project) as session:
        session.send(shell("pytest -q", 0, "1 passed in 0.01s"))
        for down in ("1", ""):
            project.cully("check", "pytest", "-q", env={"DOWN": down}, check=False)
        assert verify(project)["verdict"] == "verified"
    assert verify(project)["verdict"] == "verified"


def test_a_crates_pass_says_nothing_of_another_crates_inline_tests(sandbox):
    for path in ("a/tests/t.rs", "a/src/lib.rs", "b/src/lib.rs"):
        sandbox.write(path, "")
    summary = "test result: ok. 1 passed; 0 failed; 0 ignored; 0 measured; 0 filtered out"
    for crate, verdict in (("a", "partial"), ("b", "verified")):
        sandbox.record(shell(f"cd {crate} && cargo test", 0, summary))
        assert verify(sandbox)["verdict"] == verdict


def test_the_settling_command_is_one_that_can_clear_the_failure(project):
    project.write("package.json", '{"scripts": {"test": "jest"}}')
    (project.project / "test_app.py").unlink()
    project.record(failing())
    assert verify(project)["next"] == "cully check -- pytest"
