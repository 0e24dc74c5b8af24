"""Parse a command line. Most are plain words, pipes and lists, which need no grammar and no time."""

import re

from cully.shell.parse.syntax import Pipeline, Redirect, Script, SimpleCommand
from cully.shell.parse.words import names

MAX_PLAIN = 600

_BARE = r"[\w./:,@%+*~^=-]++"
_WORD = rf"""(?:{_BARE}|'[^'\0\r]*+'|"(?:[^"$`\\\0\r]|\\[|.(){{}}bdsw])*+")++"""
_TOKEN = re.compile(
    rf" *+(?:(&&|\|\||[|;])|([12]?)(>&(?=[12](?: |;|\Z))|>>?) *+({_BARE})|({_WORD})(?![<>])|(.))",
    re.ASCII | re.DOTALL,
)
_QUOTED = re.compile(r"""'([^']*)'|"([^"]*)\"""")
_KEYWORDS = names("if then elif else fi for while until do done case esac in select function coproc")


def parse(line: str) -> tuple[Script, bool]:
    """The line's tree, and whether all of the line was understood."""
    if script := parse_plain(line):
        return script, True
    from cully.shell.parse import grammar

    return grammar.parse(line)


def parse_plain(line: str) -> Script | None:
    """None for a line with anything more: an expansion, an escape, a keyword, a bracket, a second line."""
    if len(line) > MAX_PLAIN:
        return None
    command = SimpleCommand([], [])
    script = [Pipeline([command])]
    for joint, descriptor, operator, target, word, other in _TOKEN.findall(line.rstrip(" ")):
        if word:
            if not command.words and word in _KEYWORDS:
                return None
            command.words.append(_QUOTED.sub(_inside, word) if "'" in word or '"' in word else word)
        elif other or not command.words:
            return None
        elif operator:
            command.redirects.append(Redirect(descriptor, operator, target))
        else:
            command = SimpleCommand([], [])
            if joint == "|":
                script[-1].stages.append(command)
            else:
                script.append(Pipeline([command], joint))
    return script if command.words else None


def _inside(quoted: re.Match[str]) -> str:
    return quoted[1] or quoted[2] or ""
