"""Random plain command lines."""

from hypothesis import strategies as st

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
