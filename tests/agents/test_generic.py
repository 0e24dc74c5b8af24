"""The generic hook's payloads as people write them, often from a shell script that quotes everything."""

import pytest

from cully.agents.generic import GenericDecoder
from cully.agents.reports import Gap
from tests.support.sandbox import TURN, edit, shell

PASS = shell("pytest -q", 0, "..\n2 passed in 0.1s")
LIMIT = {"percent": 80, "minutes": 300, "resets": 1_800_000_000}
CONTEXT = {"tool": "context", "percent": 71, "limits": [LIMIT]}


def decoded(payload):
    decoder = GenericDecoder()
    return list(decoder.decode(payload)), decoder.turn_end(payload)


@pytest.mark.parametrize(
    ("clean", "field", "spellings"),
    [
        (PASS, "tool", [" shell ", "Shell\r\n", "\ufeffSHELL\xa0"]),
        (PASS, "exit_code", ["0", " 0\n", 0.0, "0.0", "+0"]),
        (shell("pytest", -9), "exit_code", ["-9"]),
        (shell("pytest", None), "exit_code", ["", "null", "None"]),
        (PASS, "command", [["pytest", "-q"]]),
        (PASS, "output", [["..", "2 passed in 0.1s"], ["..\n", "2 passed in 0.1s\n"]]),
        (PASS | {"seconds": 1.5}, "seconds", ["1.5", "1.5s", " 1.5 s", "15e-1"]),
        (PASS | {"pending": True}, "pending", ["true", "True", 1, "1", "yes"]),
        (PASS, "pending", ["false", 0, "", None]),
        (PASS | {"id": 7}, "id", ["7", " 7\n"]),
        (PASS, "actor", ["", " ", None, False]),
        (edit(), "op", [" Edit "]),
        (edit(ok=False), "ok", ["false", "FALSE", 0, "0", "no"]),
        (edit(old="a\nb", new=""), "old", [["a", "b"]]),
        ({"tool": "memory", "op": "save"}, "op", ["save\n"]),
        (CONTEXT, "percent", ["71", "71%", " 71\xa0% ", 71.0]),
        (CONTEXT, "limits", [LIMIT, [{name.title(): str(value) for name, value in LIMIT.items()}]]),
        (TURN, "tool", ["turn "]),
        (TURN, "interrupted", ["false", "0", 0]),
        (TURN | {"interrupted": True}, "interrupted", ["true", 1]),
        (TURN | {"stop": "limit"}, "stop", [" Limit"]),
        (TURN | {"first": True}, "first", ["true"]),
        ({"tool": "permission", "question": True}, "question", ["true"]),
    ],
)
def test_a_value_that_is_nearly_right_reads_like_the_clean_one(clean, field, spellings):
    assert Gap(reason="unreadable") not in decoded(clean)[0]
    for spelling in spellings:
        assert decoded(clean | {field: spelling}) == decoded(clean), spelling


@pytest.mark.parametrize("name", ["exitCode", "Exit-Code", " exit_code", "EXIT_CODE"])
def test_a_field_is_found_under_another_spelling_unless_the_right_one_is_there(name):
    assert decoded({"Tool": "shell", "command": "make", name: 2})[0][0].exit_code == 2
    assert decoded(shell("make", 1) | {name: 2})[0][0].exit_code == 1


@pytest.mark.parametrize(
    "payload",
    [
        *(PASS | {"exit_code": code} for code in ("failed", False, 1.5, [1], "1e999", 10**400)),
        *(PASS | wrong for wrong in ({"seconds": "1,500"}, {"pending": "maybe"}, {"cwd": 3}, {"output": {}})),
        edit(ok="error"),
        edit(op="move", to=["b.py"]),
    ],
)
def test_a_step_with_a_value_that_cannot_be_read_is_kept_with_a_gap(payload):
    step, gap = decoded(payload)[0]
    assert type(step) is type(decoded(PASS if "command" in payload else edit())[0][0])
    assert gap == Gap(reason="unreadable")


def test_a_share_of_the_context_that_cannot_be_read_is_unknown_and_costs_no_evidence():
    [report], _ = decoded({"tool": "context", "percent": "n/a"})
    assert report.percent is None


def test_a_script_that_quotes_everything_is_recorded_and_a_doubtful_pass_is_not_green(sandbox):
    sandbox.write("app.py", "")
    quoted = PASS | {"tool": " shell ", "exit_code": "0", "seconds": "0"}
    sandbox.record(quoted, {"tool": "context", "percent": "71"})
    assert '"percent":71' in next(sandbox.cully_home.glob("journals/*/*")).read_text()
    assert sandbox.cully("verify", check=False).returncode == 0
    sandbox.record(PASS | {"exit_code": "failed"})
    doubted = sandbox.cully("verify", check=False)
    assert doubted.returncode != 0
    assert "an event could not be read" in doubted.stdout
