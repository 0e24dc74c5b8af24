"""Shell, Perl, and checkers of configuration and prose."""

from cully.shell.runners.row import Runner

ROWS = (
    Runner(
        "bats",
        "shell",
        "test",
        "bats",
        summary=(
            r"(?P<total>\d+) tests?, (?P<failed>\d+) failures?(?:, (?P<skipped>\d+) skipped)?$",
            # Into a pipe it writes TAP, whose plan says how many tests there are.
            r"1\.\.(?P<plan>[1-9]\d*)$",
        ),
        trouble=(r"not ok \d+ (?!- |.*# (?i:todo))",),
        unless="-c --count",
        valued="-j -F",
        narrowing="-f --filter --filter-tags",
        empty=(r"1\.\.0$",),
    ),
    Runner(
        "prove",
        "perl",
        "test",
        "prove",
        summary=(r"Result: (?:PASS|(?P<bad>FAIL))$",),
        empty=(r"Result: NOTESTS$",),
        verbs="t t/",
    ),
    Runner(
        "shellcheck",
        "shell",
        "lint",
        "shellcheck",
        trouble=(
            r".*\^-*\^? SC\d{4}\b",
            r"https://www\.shellcheck\.net/wiki/SC\d+",
            r"\S+:\d+:\d+: .* \[SC\d{4}\]$",
        ),
        silent=True,
        unless="-V",
        valued="-s -S -e -f",
    ),
    Runner(
        "sh -n",
        "shell",
        "lint",
        "bash -n, sh -n, zsh -n",
        trouble=(r"\S+\.(?:ba)?sh: (?:line )?\d+: [Ss]yntax error",),
        silent=True,
    ),
    Runner(
        "terraform",
        None,
        "lint",
        "terraform validate, tofu validate",
        summary=(r"Success! The configuration is valid",),
        trouble=(r"│ Error: \S",),
    ),
    Runner(
        "markdownlint",
        None,
        "lint",
        "markdownlint, markdownlint-cli2",
        summary=(r"Summary: (?:0|(?P<bad>\d+)) error\(s\)",),
        trouble=(r"\S+\.md:\d+(?::\d+)? (?:error )?MD\d+/",),
        silent=True,
    ),
)
