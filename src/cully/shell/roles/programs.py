"""Programs that are not checks: what each does in a line, and the label that may be stored for it."""

import re
from itertools import pairwise
from typing import Literal

from cully.shell.parse.words import base_name, first_operand, names, operands, options
from cully.shell.roles.filters import FILTERS
from cully.shell.roles.launchers import LAUNCHERS, SHELLS, Invocation
from cully.shell.runners import BY_PROGRAM

Role = Literal["check", "search", "filter", "setup", "other"]

SETUP = names(
    "cd pushd popd export unset set setopt shopt source . true : false echo printf exit return sleep wait "
    "local declare readonly ulimit umask trap break continue clear"
)
"""They prepare or narrate, and are no part of what a line is."""
_IDLE = r"""(?:true|:|exit 0|echo(?: +(?:"[^"$`]*"|'[^']*'|[^\s"'$`;&|<>]+))*)"""
PLACEHOLDER = re.compile(rf"{_IDLE}(?: *(?:&&|;) *{_IDLE})*\s*")
"""A task's command that only stands in for one, as `echo "no tests yet"` does."""
SILENT = (SETUP - {"echo", "printf", "pushd", "popd"}) | names("mkdir rm cp mv touch chmod ln rmdir [ test")
COMPLAINING = (SILENT | FILTERS | names("echo printf pushd popd pwd date")) - names("[ test false wait")
"""They succeed unless the output has a complaint that starts with their name."""

_MATCHERS = names("grep egrep fgrep rg ag ack ast-grep")
_PROBES = _MATCHERS | names(
    "ls fd test [ which type command hash whereis diff cmp pgrep pidof lsof locate stat"
)
_SEARCHES = (
    _MATCHERS | names("ls fd find tree locate which whereis cat bat head tail less more nl wc stat file")
) | names("sed awk jq yq")
GIT_VALUED = names("-C -c --git-dir --work-tree")
_VALUED = GIT_VALUED | names("--filter --prefix -R")

_PACKAGES = (
    "install i ci add remove uninstall update upgrade run exec init publish pack audit list ls view outdated"
)
SUBCOMMANDS = {
    "git": names(
        "add am apply bisect blame branch checkout cherry-pick clean clone commit config describe diff fetch "
        "grep init log ls-files ls-remote ls-tree merge merge-base mv pull push rebase reflog remote reset "
        "restore rev-list rev-parse revert rm show stash status submodule switch tag worktree"
    ),
    "cully": names("check prove status verify"),
    "jj": names("commit describe diff git log new show squash status"),
    "gh": names("api auth issue pr release repo run search workflow"),
    "go": names("build clean doc env fmt generate get install list mod run test tool version vet work"),
    "cargo": names(
        "add bench build check clean clippy doc fmt init install new publish run test tree update"
    ),
    "docker": names("build compose exec images inspect logs ps pull push rm run start stop"),
    "kubectl": names("apply delete describe exec get logs rollout"),
    "terraform": names("apply destroy fmt init plan validate"),
    "dotnet": names("add build clean format new publish restore run test"),
    "uv": names("add build init lock pip python remove run sync tool venv"),
    "pip": names("download freeze install list show uninstall"),
    "ruff": names("check format"),
    "mix": names("compile deps.get format run test"),
    "composer": names(f"{_PACKAGES} require show dump-autoload"),
    "swift": names("build package run test"),
    **dict.fromkeys(("dart", "flutter"), names("analyze build format pub run test")),
    "mise": names("exec install run tasks trust use"),
    **dict.fromkeys(names("npm pnpm yarn bun deno poetry bundle gem brew apt apt-get"), names(_PACKAGES)),
}
NEVER_CHECKS = (SETUP | SILENT | FILTERS | _PROBES | _SEARCHES) | names(
    "git jj gh glab docker kubectl curl wget cully"
)
"""They may show a test run's log, but run none. `cully check` records its own result."""
_KNOWN = (
    frozenset((*SUBCOMMANDS, *BY_PROGRAM, *(name.split()[0] for name in LAUNCHERS)))
    | (SETUP | SILENT | FILTERS | SHELLS | _PROBES | _SEARCHES)
    | names("python node ruby php java perl curl wget tsx ts-node psql sqlite3 tar ssh")
)
_GIT_CHORES = names("add branch diff fetch log rev-parse show status")
_EDITORS = names("sed awk yq")
_IN_PLACE = re.compile(r"-[a-zA-Z]?i|--in-?place")
_RANDOM = re.compile(r"[A-Za-z0-9]{20}|(?:[A-Za-z]+\d+){3}|\d{6}")
"""More like a token than a name."""
_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.+-]{0,39}")


def subcommand(call: Invocation) -> str:
    """The call's subcommand, if it is on the fixed list."""
    if call.program not in SUBCOMMANDS:
        return ""
    index = first_operand(call.arguments, _VALUED)
    word = "".join(call.arguments[index : index + 1])
    return word if word in SUBCOMMANDS[call.program] else ""


def name_of(call: Invocation, *, trusted: bool = True) -> str | None:
    """The program's base name. Where the word might be an argument, it has to be a name that Cully knows."""
    if call.program in _KNOWN:
        name = base_name(call.words[0])
        return name if name in ("python3", "pip3") else "test" if name == "[" else call.program
    if not call.certain:
        return (
            call.launchers[-1] if call.launchers[-1].count(" ") < 2 else call.launchers[-1].rpartition(" ")[0]
        )
    name = base_name(call.words[0]) if call.words else ""
    return name if trusted and _NAME.fullmatch(name) and not _RANDOM.search(name) else None


def label_of(call: Invocation, *, trusted: bool = True) -> str | None:
    name = name_of(call, trusted=trusted)
    return f"{name} {subcommand(call)}".rstrip() if name else None


def is_chore(call: Invocation) -> bool:
    """It prepares for other commands, or looks at what they did."""
    return call.program in SILENT or (call.program == "git" and subcommand(call) in _GIT_CHORES)


def shipment(call: Invocation) -> str:
    """`commit` or `push`, if that is what the call does."""
    if call.program == "jj":
        verb = " ".join(operands(call.arguments, _VALUED)[:2])
        verb = "push" if verb == "git push" else verb.partition(" ")[0]
    else:
        verb = subcommand(call) if call.program == "git" else ""
    if verb not in ("commit", "push"):
        return ""
    rehearses = {"--dry-run", "--help", "-h", *(["-n"] if verb == "push" else [])}
    return verb if rehearses.isdisjoint(call.arguments) else ""


def is_search(call: Invocation) -> bool:
    program, arguments = call.program, call.arguments
    if program == "git":
        return subcommand(call) in ("grep", "ls-files")
    if program == "find":
        runs = [after for word, after in pairwise(arguments) if word.startswith("-exec")]
        edits = not _EDITORS.isdisjoint(runs) and any(
            _IN_PLACE.match(word) for word in arguments[arguments.index(runs[0]) :]
        )
        return "-delete" not in arguments and _SEARCHES.issuperset(runs) and not edits
    if program in _EDITORS:
        return not any(map(_IN_PLACE.match, arguments))
    return program in _SEARCHES


def is_probe(call: Invocation, exit_code: int = 1) -> bool:
    """Whether this exit code from it is an answer, such as "no match", and not a failure."""
    if exit_code != 1:
        # GNU ls exits 2 for a missing file, and xargs passes an exit code 1 on as 123.
        return (exit_code, call.program) == (2, "ls") or (exit_code == 123 and call.program in _MATCHERS)
    if call.program == "git":
        asks = bool(
            options(call.arguments) & {"--quiet", "--exit-code", "--is-ancestor", "--no-index", "--get"}
        )
        verb = "".join(operands(call.arguments, GIT_VALUED)[:1])
        return verb in ("grep", "check-ignore") or (asks and verb not in ("commit", "push", "pull", "fetch"))
    return call.program in _PROBES
