"""The quick ways through the reader give what the long ways give."""

import json
import re
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from cully.shell import flow, grammar
from cully.shell.cues import candidates
from cully.shell.output import clean
from cully.shell.parsing import parse_plain
from cully.shell.planner import make_plan
from cully.shell.runners import RUNNERS
from cully.shell.runners.row import SIGN_KINDS

COMMANDS = ("pytest", "A='a b' go test", "cd ~/a", "./a.sh", "time ls", "true", "false", "exit 1", "set -e")
WORDS = ("-q", "2", "--a=b,c", "*.py", "''", "'a | $b'", r'"a\|b; c"', "a'b'\"c\"", "'é'", "done")
REDIRECTS = ("", " 2>&1", " >log", " >> a.log 2>&1", " 2>/dev/null", " >&2")
commands = st.builds(
    lambda command, words, redirect: " ".join([command, *words]) + redirect,
    st.sampled_from(COMMANDS),
    st.lists(st.sampled_from(WORDS), max_size=3),
    st.sampled_from(REDIRECTS),
)
lines = st.builds(
    lambda rest, last: "".join(map("".join, rest)) + last,
    st.lists(st.tuples(commands, st.sampled_from([" | ", " && ", " || ", "; "])), max_size=3),
    commands,
)


@settings(max_examples=300)
@given(lines)
def test_a_plain_line_is_parsed_as_the_grammar_parses_it(line):
    assert (parse_plain(line), True) == grammar.parse(line)


def test_any_other_line_is_left_to_the_grammar():
    for line in (
        "a $b",
        'a "$b"',
        "a &",
        "(a)",
        "a\nb",
        "a #b",
        "a 'b",
        "a &&",
        "a <b",
        "! a",
        "if a; then b; fi",
    ):
        assert parse_plain(line) is None, line


@settings(max_examples=300)
@given(lines, st.sampled_from(["%s", "(%s); a", "! %s", "%s &", "set -o pipefail; %s"]), st.booleans())
def test_lines_of_one_shape_go_the_same_ways(line, around, succeeded):
    plan, facts = make_plan(around % line, "/app", "/app", ()), flow.Facts(succeeded)
    assert flow.follow(plan, facts) == flow._follow(plan, facts)


def test_no_pattern_that_matches_a_line_is_passed_over():
    files = [json.loads(path.read_bytes()) for path in Path(__file__).with_name("examples").glob("*.json")]
    sources = {source for runner in RUNNERS for kind in SIGN_KINDS for source in getattr(runner, kind)}
    patterns = {source: re.compile(source, re.ASCII) for source in sources}
    outputs = [clean(run["output"], tasks=True, numbered=False) for file in files for run in file["runs"]]
    for line in {line.lstrip(" \t") for output in outputs for line in output.text.split("\n")}:
        matching = {source for source, pattern in patterns.items() if pattern.match(line)}
        assert matching <= {each.source for each in candidates(line, RUNNERS)}, line
