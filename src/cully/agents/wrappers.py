"""Tell an agent's own program from a wrapper, which may pass it flags that Cully cannot see."""

import os
import re
import shlex
import shutil
from collections.abc import Mapping
from pathlib import Path

from cully.agents import jsonc

_LARGEST_SCRIPT = 64 << 10
_SMALLEST_AGENT = 50 << 20
"""A native agent is larger than this, and a compiled wrapper is far smaller."""
_AGENT_PACKAGES = (
    "@anthropic-ai/claude-code", "@openai/codex", "@google/gemini-cli", "@github/copilot", "opencode-ai",
    "@opencode/cli",
)  # fmt: skip
_LONGEST_CHAIN = 4
_ONE_COMMAND = r"""(?:exec )?([^$`;&|<>()*?~\\\n]+?) "\$@\""""
_CULLY_RUN = r"""(?m)^[^#\n]*\bcully["', \]\[]+run\b"""


def text_of(executable: str) -> str:
    """A script, or the strings of a small program. Empty for anything larger."""
    try:
        small = os.path.getsize(executable) <= _LARGEST_SCRIPT
        return Path(executable).read_text(encoding="utf-8", errors="replace") if small else ""
    except OSError:
        return ""


def _only_command(executable: str) -> list[str]:
    """The words before `"$@"`, if that command is all that a shell script holds."""
    first, *lines = text_of(executable).split("\n")
    code = "\n".join(line.strip() for line in lines if line.strip() and not line.lstrip().startswith("#"))
    found = re.fullmatch(r"#!.*[/ ](?:ba|da|z)?sh(?: -\w+)?\s*", first) and re.fullmatch(_ONE_COMMAND, code)
    try:
        return shlex.split(found[1]) if found else []
    except ValueError:
        return []


def _in_agents_package(real: Path) -> bool:
    """Wrappers are published on npm too. A package's folder may have another name than the package."""
    folder = re.match(r".*/node_modules/(?:@[^/]+/)?[^./][^/]*/", str(real))
    if folder is None or real.parent.name == ".bin":
        return False
    return jsonc.read_settings(Path(folder[0], "package.json")).get("name") in (None, *_AGENT_PACKAGES)


def _wrapper(executable: str | None, environment: Mapping[str, str]) -> str | None:
    """A script that only passes its arguments on is judged by what it runs."""
    if executable is None:
        return None
    for _ in range(_LONGEST_CHAIN):
        real = Path(os.path.realpath(executable))
        if _in_agents_package(real) or (os.path.isfile(real) and real.stat().st_size > _SMALLEST_AGENT):
            return None
        words = _only_command(executable)
        words = words[1:] if words and os.path.basename(words[0]) == "node" else words
        if len(words) != 1:
            break
        executable = shutil.which(words[0], path=environment.get("PATH")) or words[0]
    return executable


def is_wrapper(executable: str | None, environment: Mapping[str, str]) -> bool:
    return _wrapper(executable, environment) is not None


def mentions(executable: str | None, word: str, environment: Mapping[str, str]) -> bool:
    """Whether this is a wrapper, and the word is in it."""
    wrapper = _wrapper(executable, environment)
    return wrapper is not None and word in text_of(wrapper)


def runs_cully(executable: str) -> bool:
    return re.search(_CULLY_RUN, text_of(executable)) is not None


def is_alias_for_cully(executable: str) -> bool:
    """It is `cully run AGENT "$@"` and no more, so nothing is lost by passing over it."""
    words = [os.path.basename(word) for word in _only_command(executable) if not word.startswith("-")]
    same_name = [os.path.basename(executable)]
    return words == ["cully", "run", *same_name] and _only_command(executable)[-1:] == same_name
