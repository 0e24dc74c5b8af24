"""Lines that belong to no runner in particular."""

import re

from cully.shell.runners.row import Runner

LAUNCH = Runner(
    "launch",
    None,
    None,
    # `name` is what could not be found, and has to be the check's own program or launcher.
    unstarted=(
        r"\S+: (?:(?:line )?\d+: )?(?:exec: )?(?P<name>[^\s:]+): (?:command )?not found$",
        # Whatever the language, a shell names a program only when it cannot run it.
        r"(?:\S*/)?(?:ba|da|z)?sh: \S+ \d+ ?: (?P<name>[^\s:]+) ?: \S",
        r"(?:\S+ )?[Cc]ommand not found: (?P<name>\S+)$",
        r"\S+: (?:line \d+: )?['‘]?(?P<name>[^\s:'’]+)['’]?: No such file or directory$",
        r"\S+: (?:line \d+: )?(?P<name>[^\s:]+): Permission denied",
        r"\S+: (?:line \d+: )?(?P<name>[^\s:]+): cannot execute",
        r"\S+: no such file or directory: (?P<name>\S+)$",
        r"\S+ no matches found: (?P<name>\S+)$",  # zsh does not run a command whose pattern fits no file
        r"\S+: permission denied: (?P<name>\S+)$",
        r"\S*python[\d.]*: No module named (?P<name>\S+)$",
        r"\S*python[\d.]*: can't open file '(?P<name>[^']+)'",
        r"timeout: failed to run command ['‘](?P<name>[^'’]+)",
        r"error: Failed to spawn: `(?P<name>[^`]+)`",
        r".*[Cc]ommand \"(?P<name>[^\"]+)\" not found",
        r".*exec: \"(?P<name>[^\"]+)\": executable file not found",
        r"Could not open input file: (?P<name>\S+)",
        r"npm (?:error|ERR!) (?:could not determine executable|npx canceled due to missing)",
        r"service \"\S+\" is not running",
        r"(?:docker: )?Cannot connect to the Docker daemon",
        r"(?:docker: )?Error response from daemon: ",
        r"Could not locate Gemfile",
        r"Run `bundle install` to install missing gems",
        r"Your Ruby version is .*, but your Gemfile specified",
    ),
)

CRASH = Runner(
    "crash",
    None,
    None,
    # Only as the last words of the output.
    trouble=(
        r"[\w.]*[a-zS]Error: .*\n*\Z",
        r"Node\.js v\d+\.\d+\.\d+\n*\Z",
        r".*\.rb:\d+:in [`']<main>'.*\n*\Z",
        r"thrown in \S+\.php on line \d+\n*\Z",
        r"FATAL ERROR: .* JavaScript heap out of memory",
        r".*Segmentation fault.*\n*\Z",
        r".*\(core dumped\).*\n*\Z",
    ),
)

_NAMED = r"(?:[^\w\s]{1,4} |\[\w+\] )?(?P<name>[A-Za-z][\w -]{1,20})"
REWORDED = Runner(
    "reworded",
    None,
    None,
    # An output compressor puts a runner's name before its own summary. The line counts as that runner's.
    summary=(
        rf"{_NAMED}: (?=(?P<tally>[^(\n]*))\d+ passed\b",
        rf"{_NAMED}: No (?:issues|errors) found\b",
        rf"{_NAMED}: Success$",
    ),
    failure=(
        rf"{_NAMED}: [1-9]\d* errors?\b",
        rf"{_NAMED}: [1-9]\d* issues?\b",
        rf"{_NAMED}: [1-9]\d* failed\b",
    ),
    empty=(rf"{_NAMED}: No tests (?:collected|found)",),
)

_MISUSE = (
    r"(?:unknown|unrecognized|unexpected|invalid|no such) "
    r"(?:shorthand )?(?:flag|option|(?:sub)?command|argument)"
)
USAGE = re.compile(
    rf"(?i)(?:[\w.-]+: )?(?:error:? )?{_MISUSE}|(?:For more information, try|Try|Run|See) .*--help"
)
"""The first or the last line of a program that was called wrongly."""

NO_WAY_TO_RUN = re.compile(
    rf"(?i)\bE(?:PERM|ACCES|ROFS|NOSPC)\b|operation not permitted|permission denied|read-only file system"
    rf"|command not found|no space left|unsupported engine|engines\.node|(?-i:MISSING DEPENDENCY)|{_MISUSE}"
    r"|could not resolve host|dial tcp|ssh: "
)
"""In the output of a failed check that names no failed test and no finding."""

SANDBOXED = re.compile(r"(?i)\b(?:listen|bind|connect|cache)\b.{0,200}(?:EPERM|operation not permitted)")
"""Even a test that fails by name could not run, if it was refused a port or a cache."""
