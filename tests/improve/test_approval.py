import codecs
import itertools
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from cully import guidance
from cully.base.errors import CullyError
from cully.improve import approval, history, lifecycle, planner, proposals
from cully.improve.evals.suite import plant, snapshot
from cully.improve.plan import Refused
from cully.install import wiring
from tests.improve.planted import LINE, PLAN, RULE, SKILL, approve, draft, run, states


def restored(home):
    return "check-after-edits" in planner.delivered_rule_ids(home)


@pytest.mark.parametrize(
    "save",
    [
        str.encode,
        lambda text: text.rstrip().encode(),
        lambda text: codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("utf-16"),
        lambda text: f"{text}Café\n".encode("latin-1"),
        lambda text: f"{text}<!-- never closed\n".encode(),
    ],
)
def test_rules_are_added_and_taken_back_however_the_file_was_saved(home, save):
    path = guidance.skill_path(home)
    path.write_bytes(before := save(path.read_text()))
    approve(home)
    assert path.read_bytes().startswith(before)
    assert restored(home)
    assert approval.revert(home, 1) == []
    assert path.read_bytes() == before
    assert not (home / "skills/triage").exists()


def test_agents_get_the_rule_and_the_skill_without_another_setup(home):
    rules = wiring.prepare(home).rules
    approve(home)
    assert LINE in rules.read_text()
    assert "triage: When a check fails." in rules.read_text()
    approval.revert(home, 1)
    assert LINE not in rules.read_text()


def test_approved_rules_survive_setup_and_an_upgrade(sandbox, monkeypatch):
    home = sandbox.cully_home
    run(home, "a")
    approve(home, {"rules": ["Keep commits small."]})
    sandbox.cully("setup")
    newer = guidance.stock_text() + "- [newer] A rule of the next release.\n"
    monkeypatch.setattr(guidance, "stock_text", lambda: newer)
    for path, content in guidance.planned_files(home).items():
        path.write_bytes(content)
    assert "[newer]" in guidance.rules_text(home)
    assert "Keep commits small." in guidance.rules_text(home)
    approval.revert(home, 1)
    assert guidance.skill_path(home).read_text() == newer


def test_revert_keeps_what_the_user_changed_and_other_proposals(home):
    run(home, "b", suite="tasks")
    approve(home, {**PLAN, "rules": [RULE, "Be brief."]})
    approve(home, {"rules": ["Second."]}, number=2)
    path, skill = guidance.skill_path(home), home / "skills/triage/SKILL.md"
    path.write_text(path.read_text().replace("Be brief.", "Be very brief."))
    skill.write_text("Mine now.")
    assert approval.revert(home, 1) == ["- Be very brief.", str(skill)]
    assert guidance.body(path.read_text()).split("\n\n")[-2:] == ["- Be very brief.", "- Second."]
    assert skill.read_text() == "Mine now."
    assert not restored(home)


def test_revert_finds_its_rules_without_the_markers(home):
    approve(home)
    path = guidance.skill_path(home)
    path.write_text("".join(line for line in path.read_text().splitlines(True) if "<!--" not in line))
    approval.revert(home, 1)
    assert not restored(home)
    with pytest.raises(CullyError, match="no change to take back"):
        approval.revert(home, 1)


def test_a_second_plan_may_replace_its_own_skill_and_revert_takes_back_both(home):
    before = snapshot(home / "skills")
    approve(home)
    run(home, *proposals.load(home)[0].checks)
    assert LINE in planner.prompt_for(home, proposals.load(home)[0])
    approve(home, {"rules": [RULE, "More."], "skill": {**SKILL, "body": "Better."}})
    assert guidance.rules_text(home).count(LINE) == 1
    approval.revert(home, 1)
    assert snapshot(home / "skills") == before


@pytest.mark.parametrize("theirs", ["triage/SKILL.md", "Triage/SKILL.md", "triage/notes.txt", "triage"])
def test_the_users_own_skill_is_never_overwritten(home, theirs):
    planned = draft(home)
    plant(home / "skills", {theirs: "Mine."})  # while the plan was being read
    before = snapshot(home)
    with pytest.raises(Refused, match="overwrite"):
        approval.approve(home, planned)
    assert snapshot(home) == before


@pytest.mark.parametrize("linked", ["skills", "skills/cully", "skills/cully/SKILL.md"])
def test_nothing_is_written_through_a_link_out_of_the_folder(home, sandbox, linked):
    (home / linked).rename(outside := sandbox.project / "dotfiles")
    (home / linked).symlink_to(outside)
    with pytest.raises(Refused, match="symbolic link"):
        draft(home)


def test_a_cully_directory_that_is_itself_a_link_works(home, sandbox):
    (link := sandbox.folder / "link").symlink_to(home)
    approve(link)
    assert restored(home)


def test_a_proposal_dropped_meanwhile_is_not_written(home):
    planned = draft(home)
    lifecycle.dismiss(home, 1)
    with pytest.raises(CullyError, match="is dismissed"):
        approval.approve(home, planned)
    assert not restored(home)


def test_the_planner_is_told_the_rule_ids_and_nothing_of_the_users(home):
    path = guidance.skill_path(home)
    path.write_text(path.read_text() + "- [private] Our customer is Initech.\n")
    prompt = planner.prompt_for(home, proposals.load(home)[0])
    assert all(f"- [{rule}] " in prompt for rule in guidance.REQUIRED_RULES)
    assert "lacks now: check-after-edits." in prompt
    assert "Initech" not in prompt
    assert str(home) not in prompt


@pytest.mark.parametrize(
    ("running", "installed", "title"),
    [
        ("codex", ["claude", "codex"], "Codex"),
        ("codex", ["claude", "cursor-agent"], "Claude Code"),
        ("aider", ["codex", "cursor-agent"], "Codex"),
        ("", ["cursor-agent", "gemini"], "Cursor"),
    ],
)
def test_the_planner_is_the_running_agent_or_the_first_installed(
    tmp_path, monkeypatch, running, installed, title
):
    for name in installed:
        (tmp_path / name).touch(0o700)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("CULLY_AGENT", running)
    assert planner.choose_planner().title == title


# Dies at the nth thing that it does to the file system.
_KILLED = """
import os, sys
from pathlib import Path
from tests.improve.planted import *
home, left = Path(sys.argv[1]), int(sys.argv[2])
def count(event, arguments):
    global left
    if event in ("os.rename", "os.mkdir", "os.remove", "os.rmdir", "os.chmod") and (left := left - 1) < 0:
        os.kill(os.getpid(), 9)
sys.addaudithook(count)
approve(home)
print("approved", flush=True)
run(home)
approval.revert(home, 1)
"""


def test_a_kill_at_any_write_leaves_what_can_be_read_and_taken_back(home, sandbox):
    original = guidance.skill_path(home).read_bytes()
    for moment in itertools.count():
        copy = Path(shutil.copytree(home, sandbox.folder / str(moment)))
        done = subprocess.run(
            [sys.executable, "-B", "-c", _KILLED, copy, str(moment)],
            cwd=Path(__file__).parents[2],
            capture_output=True,
        )
        (proposal,) = proposals.load(copy)
        assert history.read(copy)
        assert b"approved" not in done.stdout or proposal.changes[0].written
        assert proposal.state != "applied" or restored(copy)
        if proposal.state == "pending":
            approve(copy)
            assert restored(copy)
        if proposals.load(copy)[0].standing:
            approval.revert(copy, 1)
        assert guidance.skill_path(copy).read_bytes() == original
        assert os.listdir(copy / "skills") == ["cully"]
        if done.returncode != -signal.SIGKILL:
            break
    assert (done.returncode, states(copy)) == (0, ["1 resolved"])
    assert moment > 12
