"""Look through a launcher that is on no list, by the shape of its words: `vault exec dev -- pytest`."""

import re
from typing import NamedTuple

from cully.shell.parse.words import ASSIGNMENT, Words, first_operand, names, operands, options, program_of
from cully.shell.roles.checks import is_known_check
from cully.shell.roles.launchers import LAUNCHERS, Invocation, inline_script, unwrap
from cully.shell.roles.programs import NEVER_CHECKS, SUBCOMMANDS, subcommand

MAX_OWN_WORDS = 16
_VERBS = names("exec run x with shell ssh")
_LINE_OPTIONS = names("-c --command --run --cmd -lc")
_DETACHES = names("-d --detach --background --fork")
_MANAGES = names("add install remove uninstall update upgrade info show search help")
_REMOTE_SHELLS = names("ssh kubectl oc")
_SSH_VALUED = names("-p -i -o -l -F -J -L -R -E")
_NO_LAUNCHERS = (NEVER_CHECKS - _REMOTE_SHELLS) | names(
    "tmux screen watch watchexec nodemon entr man pkill killall"
)
"""They name a command without running it, or return before it ends."""
_INTERPRETERS = names("python node ruby perl php go cargo")
"""What follows is for the project's own program, which may do anything with it."""


class Wrapped(NamedTuple):
    words: Words
    """The command inside. With `is_line`, its one word is a line for a shell."""
    is_line: bool
    sure: bool
    """The shape leaves no doubt. Otherwise it is a check only if the output shows its runner."""
    scope: Words
    detached: bool


def look_inside(call: Invocation) -> Wrapped | None:
    program, words = call.program, call.words
    if len(words) < 2 or program in _NO_LAUNCHERS or "cully" in map(program_of, words[:MAX_OWN_WORDS]):
        return None
    if program in SUBCOMMANDS and subcommand(call) not in ("", *_VERBS):
        return None
    if program == "ssh":
        start = 2 + first_operand(call.arguments, _SSH_VALUED)
        line = " ".join(word for word in words[start:] if word not in ("-t", "-tt"))
        return Wrapped((line,), True, True, words[start - 1 : start], "-f" in words[:start]) if line else None
    found = [
        each for start in range(1, min(len(words), MAX_OWN_WORDS)) if (each := _starting_at(call, start))
    ]
    return next((each for each in found if each.sure), found[0]) if found else None


def _starting_at(call: Invocation, start: int) -> Wrapped | None:
    own, word = call.words[1:start], call.words[start]
    before = own[-1] if own else ""
    if word.startswith("-") or word in _VERBS:
        return None
    is_line = before in _LINE_OPTIONS or (" " in word and not ASSIGNMENT.match(word))
    if is_line:
        if call.program in _INTERPRETERS or not _names_a_check(word):
            return None
        sure = before in _LINE_OPTIONS
    else:
        if not (is_known_check(inner := unwrap(call.words[start:])) or inline_script(inner, None)):
            return None
        listed = LAUNCHERS.get("".join(call.launchers[-1:]))
        runs = bool(listed and listed.loose) or not _VERBS.isdisjoint(operands(own)[:2])
        may_be_a_value = before.startswith("-") and "=" not in before
        sure = before == "--" or (runs and not may_be_a_value)
    return Wrapped(
        (word,) if is_line else call.words[start:],
        is_line,
        sure and call.program not in _INTERPRETERS and _MANAGES.isdisjoint(own),
        tuple(each for each in operands(own) if each not in _VERBS),
        not _DETACHES.isdisjoint(options(own)),
    )


def _names_a_check(line: str) -> bool:
    commands = re.split(r"[;&|\n]+", line[:2000])[:12]
    return any(is_known_check(unwrap(tuple(command.split()))) for command in commands)
