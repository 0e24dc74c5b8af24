"""The quick ways through the reader give what the long ways give."""

import json
import re
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from cully.shell.judge import flow
from cully.shell.judge.cues import cue_of
from cully.shell.judge.output import clean
from cully.shell.roles.planner import make_plan
from cully.shell.runners import RUNNERS
from cully.shell.runners.row import LINE_KINDS
from tests.shell.lines import lines


@settings(max_examples=300)
@given(lines, st.sampled_from(["%s", "(%s); a", "! %s", "%s &", "set -o pipefail; %s"]), st.booleans())
def test_lines_of_one_shape_go_the_same_ways(line, around, succeeded):
    plan, facts = make_plan(around % line, "/app", "/app", ()), flow.Observed(succeeded)
    assert flow.follow(plan, facts) == flow._follow(plan, facts)


def test_no_pattern_that_matches_a_line_is_passed_over():
    files = [
        json.loads(path.read_bytes()) for path in (Path(__file__).parents[1] / "examples").glob("*.json")
    ]
    sources = {source for runner in RUNNERS for kind in LINE_KINDS for source in getattr(runner, kind)}
    patterns = {source: re.compile(source, re.ASCII) for source in sources}
    outputs = [clean(run["output"], tasks=True, numbered=False) for file in files for run in file["runs"]]
    for line in {line.lstrip(" \t") for output in outputs for line in output.text.split("\n")}:
        matching = [source for source, pattern in patterns.items() if pattern.match(line)]
        assert all(cue_of(source) in line for source in matching), line
