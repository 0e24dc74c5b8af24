"""Look through a launcher that is on no list, by the shape of its words: `vault exec dev -- pytest`."""

import re
from typing import NamedTuple

from cully.shell.parse.words import Words, first_operand, names, operands, options, program_of
from cully.shell.roles.checks import is_known_check
from cully.shell.roles.launchers import LAUNCHERS, Invocation, inline_script, unwrap
from cully.shell.roles.programs import NEVER_CHECKS, SUBCOMMANDS, subcommand

MAX_OWN_WORDS = 16
_VERBS = names("exec run x with shell ssh")
_LINE_OPTIONS = names("-c --command --run --cmd -lc")
_DETACHES = names("-d --detach --background -f --fork")
_REMOTE_SHELLS = names("ssh kubectl oc")
_SSH_VALUED = names("-p -i -o -l -F -J -L -R -E")
_NO_LAUNCHERS = (NEVER_CHECKS - _REMOTE_SHELLS) | names("tmux screen watch watchexec nodemon entr man which")
"""They name a command without running it, or return before it ends."""
_INTERPRETERS = names("python node ruby perl php go cargo")
"""What follows is for the project's own program, which may do anything with it."""


class Wrapped(NamedTuple):
    words: Words
    """The command inside. A single word is a whole line, for a shell."""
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
    loose = bool(call.launchers) and call.launchers[-1] in LAUNCHERS and LAUNCHERS[call.launchers[-1]].loose
    for start in range(1, min(len(words), MAX_OWN_WORDS)):
        own, word = words[:start], words[start]
        if word.startswith("-") or (word in _VERBS and start == 1):
            continue
        is_line = (" " in word and "=" not in word.partition(" ")[0]) or own[-1] in _LINE_OPTIONS
        if is_line and (program in _INTERPRETERS or not _names_a_check(word)):
            continue
        inner = unwrap(words[start:])
        if is_line or is_known_check(inner) or inline_script(inner, None):
            by_verb = not _VERBS.isdisjoint(operands(own[1:])[:2])
            shaped = own[-1] in _LINE_OPTIONS if is_line else loose or own[-1] == "--" or by_verb
            return Wrapped(
                (word,) if is_line else words[start:],
                is_line,
                shaped and program not in _INTERPRETERS,
                tuple(each for each in operands(own[1:]) if each not in _VERBS),
                not _DETACHES.isdisjoint(options(own) - {"-f"}),
            )
    return None


def _names_a_check(line: str) -> bool:
    commands = re.split(r"[;&|\n]+", line[:2000])[:12]
    return any(is_known_check(unwrap(tuple(command.split()))) for command in commands)
