import json
import re
import shlex

import pytest
from click.testing import CliRunner

from cully.cli.rescue import command
from cully.handoff import rescue
from cully.handoff.rescue_reply import read_reply
from tests.support.sandbox import edit, shell
from tests.support.tmux import Tmux

FAILURE = shell("pytest -k private_argument", 1, "private output")
ANSWER = "Probable cause: The fixture is stale.\nNext steps:\n1. Read it.\n2. Rebuild it."


def install(sandbox, script, name="claude"):
    """A stand-in for the agent, as the only one on PATH. tests/real has the real ones."""
    program = sandbox.home / "bin" / name
    program.parent.mkdir(exist_ok=True)
    program.write_text(f"#!/bin/sh\ncat > {sandbox.home}/asked-{name}\n{script}\n")
    program.chmod(0o755)
    sandbox.env["PATH"] = f"{program.parent}:{sandbox.env['PATH']}"


def says(text):
    return f"printf %s {shlex.quote(json.dumps({'type': 'result', 'result': text}))}"


@pytest.fixture
def stuck(sandbox):
    sandbox.write("src/app.py", "private contents")
    sandbox.record(edit(), *[FAILURE] * 3)
    return sandbox


def test_no_ai_prints_evidence_and_steps_and_asks_nobody(stuck):
    install(stuck, says(ANSWER))
    assert stuck.cully("rescue", "--no-ai").stdout == (
        "Evidence\n"
        "  - Newest session: sh, under 1m long\n"
        "  - 1 edit; 0 checks passed, 3 failed\n"
        "  - Verification: failed · pytest\n"
        "  - Verdict on the work tree: failing (tests failed, with no pass since)\n"
        "  - The same check failed 3 times, with no edits between the failures\n"
        "  - 1 check failed with no pass since (tests)\n"
        "  - Git branch: main (no commits yet)\n"
        "  - 1 uncommitted file\n"
        "\n"
        "Recovery steps\n"
        "  1. Stop editing. Run only the failing check and read the first failure before changing anything.\n"
        "  2. Run the focused check for the code you just edited.\n"
    )
    assert not (stuck.home / "asked-claude").exists()


@pytest.mark.parametrize(
    ("payloads", "fact", "step"),
    [
        ([edit(), FAILURE] * 3, "src/app.py was edited 3 times", "undo those that did not help"),
        ([shell("git push", 1)] * 3, "The same command failed 3 times", "Run the failing command yourself"),
        ([edit(), shell("pytest | tail -1", 0)], "1 unknown", "with no pipe"),
        ([{"tool": "context", "percent": 91}], "Context: 91% used", "cully handoff"),
        ([edit(), shell("pytest")], "Verification: passed", "Nothing recorded looks stuck"),
        ([], "No session has been recorded", "cully run AGENT"),
    ],
)
def test_steps_follow_from_the_evidence(sandbox, payloads, fact, step):
    if payloads:
        sandbox.record(*payloads)
    evidence, steps = sandbox.cully("rescue", "--no-ai").stdout.split("Recovery steps")
    assert fact in evidence
    assert step in steps


def test_the_advisor_gets_the_printed_evidence_and_file_names_and_nothing_else(stuck):
    install(stuck, says(ANSWER))
    install(stuck, "exit 1", "codex")
    printed = stuck.cully("rescue", env={"CULLY_AGENT": "codex"}).stdout
    assert printed.endswith("  Probable cause: The fixture is stale.\n  1. Read it.\n  2. Rebuild it.\n")
    asked = (stuck.home / "asked-claude").read_text()
    evidence = re.findall(r"^  (- .*)", printed, re.MULTILINE)
    assert asked.partition("\nEvidence\n")[2].split("\n") == [
        *evidence, "", "Uncommitted files", "- untracked: src/app.py"
    ]  # fmt: skip
    assert "private" not in asked


@pytest.mark.parametrize(
    ("agent", "script", "reason"),
    [
        ("cursor", "", "Cursor is not installed"),
        ("claude", "echo 'Not logged in · Please run /login'; exit 1", "Claude Code is not logged in"),
        ("claude", "echo 'out of credit' >&2; exit 1", "Claude Code failed: out of credit"),
        ("claude", says("}{ 0x7f ###"), "it was nonsense"),
        ("claude", says(""), "it was empty"),
        ("claude", says("I like turtles very much"), "may be nonsense"),
    ],
)
def test_when_the_advisor_is_of_no_use_it_says_why_and_the_evidence_stands(stuck, agent, script, reason):
    install(stuck, script)
    printed = stuck.cully("rescue", "--agent", agent).stdout
    assert printed.startswith(stuck.cully("rescue", "--no-ai").stdout)
    assert reason in printed


def test_an_advisor_that_hangs_times_out(stuck, monkeypatch):
    install(stuck, "sleep 600 & wait")
    assert rescue.TIME_LIMIT == 90
    monkeypatch.setattr(rescue, "TIME_LIMIT", 0.5)
    result = CliRunner().invoke(command, ["--cwd", str(stuck.project)], env={"PATH": stuck.env["PATH"]})
    assert result.exit_code == 0
    assert re.search("Recovery steps.*Claude Code timed out after 0.5 seconds", result.stdout, re.DOTALL)


def test_in_a_terminal_the_evidence_comes_at_once_and_progress_gives_way_to_the_answer(stuck):
    install(stuck, f"until [ -e ~/go ]; do sleep 0.05; done; {says(ANSWER)}")
    with Tmux(stuck.env) as tmux:
        tmux.start(["cully", "rescue"], stuck.project)
        assert "Recovery steps" in tmux.wait("s of 90s")
        (stuck.home / "go").touch()
        screen = tmux.wait("EXIT=0")
    assert "Probable cause: The fixture is stale." in screen
    assert "Asking" not in screen


@pytest.mark.parametrize(
    ("said", "shown"),
    [
        ("A stale fixture (85% confident).", "A stale fixture."),
        ("A stale fixture. Confidence: 85%.", "A stale fixture."),
        ("A stale fixture.\n**Confidence:** 0.85", "A stale fixture."),
        ("A stale fixture, with about 80-90 % confidence.", "A stale fixture."),
        ("I'm 90% sure that it is stale.", "I think it is stale."),
        ("It is ninety-five percent likely to be stale.", "It is likely to be stale."),
        ("There is a ８５％ chance that it is stale.", "There is a chance that it is stale."),
        ("It is stale (85\u200b%).", "It is stale."),
        ("Context is 91% used, so 91% likely it forgot.", "Context is 91% used, so likely it forgot."),
        ("Two of 3 tests fail in ../a.py... \x1b[2J", "Two of 3 tests fail in ../a.py... \\x1b[2J"),
    ],
)
def test_a_confidence_is_never_shown(said, shown):
    advice = read_reply(
        f"Probable cause: {said}\nNext steps:\n1. {said}\n\nConfidence: 70%", context_percent=91
    )
    assert (advice.cause, advice.steps) == (shown, [shown])


@pytest.mark.parametrize(
    "reply",
    [
        "## Probable cause\nA stale\nfixture\n\n## Next steps\n- Read it\n- Rebuild it",
        "Sure!\r\n**Probable cause (80%):** A stale fixture\r\n"
        "**Next steps:**\r\n1) Read it\r\n2) Rebuild it",
        '```json\n{"cause": "A stale fixture", "confidence": 80, "steps": ["Read it", "Rebuild it"]}\n```',
        'Here it is: {"diagnosis": "A stale fixture", "actions": [{"do": "Read it"}, {"do": "Rebuild it"}]}',
        "Probable cause: A stale fixture\n- Read it\n- Rebuild it",
        json.dumps({"answer": "Cause: A stale fixture\nSteps:\nRead it\nRebuild it"}),
    ],
)
def test_the_forms_that_models_answer_in_read_alike(reply):
    assert read_reply(reply) == ("A stale fixture", ["Read it", "Rebuild it"], True)


def test_a_diagnosis_without_labels_is_advice():
    advice = read_reply("The test reads a stale fixture.\n1. Read it\n2. Rebuild it")
    assert advice == ("The test reads a stale fixture.", ["Read it", "Rebuild it"], True)
