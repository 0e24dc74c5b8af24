"""Every row of the table against its own examples, whole and behind the filters that agents use."""

import json
import os
import random
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from cully.shell.judge.cues import cue_of
from cully.shell.reader import read_or_raise
from cully.shell.runners import RUNNERS
from cully.shell.runners.failure_names import FAILED_TESTS, FINDINGS
from cully.shell.runners.row import LINE_KINDS
from cully.shell.runners.shared import CRASH, LAUNCH, REWORDED
from tests.support.programs import require

ROOT = Path(__file__).parents[3]
FILES = [json.loads(path.read_bytes()) for path in sorted((ROOT / "tests/shell/examples").glob("*.json"))]
EXAMPLES = {file["runner"]: file["runs"] for file in FILES}
GREPS = [
    "passed",
    "pass",
    "ok",
    "0 ",
    "passed|failed",
    "error",
    "fail",
    "test",
    "success",
    "total",
    "result",
    "^$",
]
USUAL_WORDS = ("ok", "pass", "PASS", "fail", "FAIL", "error", "Error", "warning", "^$")
ROUNDS = int(os.environ.get("FILTER_ROUNDS", "15"))
each_runner = pytest.mark.parametrize("name", [runner.name for runner in RUNNERS])


def read(command, exit_code, output):
    return read_or_raise(command, exit_code, output, "/app", "/app")


def filtered(output):
    """Pairs of a filter and what it leaves."""
    lines = output.removesuffix("\n").split("\n")
    for count in (1, 2, 3, 4, 5, 8, 12, 20):
        yield f"tail -{count}", lines[-count:]
        yield f"head -n {count}", lines[:count]
    for pattern in GREPS:
        kept = [line for line in lines if re.search(pattern, line, re.IGNORECASE)]
        yield f"grep -iE '{pattern}'", kept
        yield f"grep -iE '{pattern}' | tail -1", kept[-1:]
        yield f"grep -viE '{pattern}'", [line for line in lines if line not in kept]


@each_runner
def test_a_masked_run_is_read_from_its_output(name):
    assert {run["result"] for run in EXAMPLES[name]} >= {"passed", "failed"}
    for run in EXAMPLES[name]:
        [check] = read(f"{run['command']} 2>&1 || true", 0, run["output"]).checks
        assert check.result == run["result"] or (run.get("translated") and check.result == "unknown"), run
        assert not check.unstarted
        assert check.rule == run.get("why", check.rule), run
        assert check.skipped == run.get("skipped", check.skipped), run
        if "tests" in run:
            assert list(check.tests) == run["tests"], run


@each_runner
def test_a_plain_run_is_read_from_its_exit_code(name):
    for run in EXAMPLES[name]:
        assert read(run["command"], run["exit_code"], run["output"]).result == run["result"], run


@each_runner
def test_no_filter_turns_a_failure_into_a_pass_or_a_pass_into_a_failure(name):
    for run in EXAMPLES[name]:
        if run["result"] == "unknown":
            continue
        for words, lines in filtered(run["output"]):
            exit_code = int(words.startswith("grep") and "tail" not in words and not lines)
            reading = read(f"{run['command']} 2>&1 | {words}", exit_code, "\n".join(lines).strip("\n"))
            assert reading.result in (run["result"], "unknown"), (run["command"], words, lines)


def random_filter(chance, words):
    count = chance.choice((1, 2, 3, 4, 5, 6, 8, 10, 20, 30))
    wanted = shlex.quote("|".join(chance.sample(words, chance.randint(1, 3))))
    return chance.choice(
        (
            f"head -{count}",
            f"tail -n {count}",
            f"grep -E {wanted}",
            f"grep -iE {wanted}",
            f"grep -A{count} -E {wanted}",
            f"grep -vE {shlex.quote(chance.choice(USUAL_WORDS))}",
        )
    )


@each_runner
def test_no_chain_of_real_filters_turns_a_failure_into_a_pass(name, tmp_path):
    require("bash")
    chance = random.Random(name)
    for run in (run for run in EXAMPLES[name] if run["result"] == "failed"):
        (tmp_path / "log").write_text(run["output"])
        words = [*re.findall("[A-Za-z]{2,}", run["output"]), *USUAL_WORDS]
        chains = [
            " | ".join(random_filter(chance, words) for _ in range(chance.randint(1, 3)))
            for _ in range(ROUNDS)
        ]
        script = "".join(f"<log {chain}; printf '\\0%s\\0' $?\n" for chain in chains)
        pieces = subprocess.check_output(["bash"], input=script, cwd=tmp_path, text=True).split("\0")
        for chain, output, exit_code in zip(chains, pieces[:-1:2], pieces[1::2], strict=True):
            reading = read(f"{run['command']} 2>&1 | {chain}", int(exit_code), output.strip("\n"))
            assert reading.result != "passed", (run["command"], chain, output)


def test_every_pattern_has_plain_text_by_which_its_lines_are_found():
    for runner in (*RUNNERS, LAUNCH, CRASH, REWORDED):
        for pattern in (pattern for kind in LINE_KINDS for pattern in getattr(runner, kind)):
            assert len(cue_of(pattern)) >= 2, (runner.name, re.compile(pattern))
    assert [pattern for pattern in (*FAILED_TESTS, *FINDINGS) if len(cue_of(pattern)) < 1] == []


def test_the_table_in_the_docs_is_up_to_date():
    done = subprocess.run([sys.executable, ROOT / "scripts/runner_table.py", "--check"], capture_output=True)
    assert done.returncode == 0, done.stderr
