"""Tool calls that the model wrapped in JavaScript ("code mode").

The script is not run or parsed: this finds the calls whose command or patch is written out as a string.
"""

import contextlib
import json
import re
from typing import NamedTuple

STRING = r""""(?:[^"\\\n]++|\\.)*+"|'(?:[^'\\\n]++|\\.)*+'|`(?:[^`\\]++|\\.)*+`"""
# Strings and comments are matched too, so that what they hold is not taken for code.
_TOKEN = re.compile(
    rf"""//[^\n]*+|/\*.*?(?:\*/|\Z)|\btools\.(?P<tool>\w++)\s*+\("""
    rf"""|(?:["']?\b(?P<key>cmd|command|workdir)["']?\s*+:\s*+)?(?P<string>{STRING})"""
    r"""|\bsession_id\s*+:\s*+(?P<process>\d++)|(?<="session_id"):\s*+(?P<quoted_process>\d++)""",
    re.DOTALL,
)
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|.)", re.DOTALL)
_LETTERS = {"n": "\n", "t": "\t", "r": "\r", "\n": ""}
_PATCH_START = "*** Begin Patch"


class Command(NamedTuple):
    text: str
    workdir: str | None


class Script(NamedTuple):
    tools: list[str]
    commands: list[Command]
    patches: list[str]
    polled: list[str]
    """The running processes that it asks about."""


def read_script(source: str) -> Script:
    script = Script([], [], [], [])
    fields: dict[str, str] = {}
    for token in _TOKEN.finditer(source):
        if token["tool"]:
            _close_call(script, fields)
            script.tools.append(token["tool"])
        elif process := token["process"] or token["quoted_process"]:
            script.polled.append(process)
        elif token["string"]:
            key = "workdir" if token["key"] == "workdir" else "cmd"
            if _PATCH_START in token["string"]:
                script.patches.append(unquoted(token["string"]))
            elif token["key"]:
                if key in fields:
                    _close_call(script, fields)
                fields[key] = unquoted(token["string"])
    _close_call(script, fields)
    if not {"exec_command", "shell_command"}.intersection(script.tools):
        script.commands.clear()
    return script


def _close_call(script: Script, fields: dict[str, str]) -> None:
    if "cmd" in fields:
        script.commands.append(Command(fields["cmd"], fields.get("workdir")))
    fields.clear()


def unquoted(literal: str) -> str:
    with contextlib.suppress(ValueError):
        return str(json.loads(literal))
    return _ESCAPE.sub(_unescape, literal[1:-1])


def _unescape(escape: re.Match[str]) -> str:
    code = escape[1]
    return chr(int(code[1:], 16)) if len(code) > 1 else _LETTERS.get(code, code)
