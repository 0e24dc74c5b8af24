"""The quick parser and the grammar agree."""

from hypothesis import given, settings

from cully.shell.parse import grammar
from cully.shell.parse.parser import parse_plain
from tests.shell.lines import lines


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
