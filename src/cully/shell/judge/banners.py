"""The commands that a task runner echoes before it runs them."""

import re

from cully.shell.roles.arguments import CheckCall
from cully.shell.roles.checks import runner_of
from cully.shell.roles.programs import PLACEHOLDER
from cully.shell.runners.row import Runner

BANNER = re.compile(
    r"^[ \t]*(?:> |\$ |task: \[[^]\n]{1,60}\] |[\w.-]{1,40}: commands\[\d+\]> )(.{1,300})", re.MULTILINE
)
_HEADING = re.compile(r"\S+@\S* |\w+$")
"""It names the package or the task, and not a command."""
_CHATTER = re.compile(
    r"yarn run v|Done\b|Finished in |Scope: |npm (?:warn|WARN|notice) |\s*\[?WARN\]?\s+Unsupported engine"
    r"|g?make(?:\[\d+\])?: (?:Enter|Leav|Nothing to be done)"
)


def is_narration(line: str, check: CheckCall) -> bool:
    """A line that says what is being run, and nothing of how it went."""
    chatter = check.runner.chatter
    return bool(
        not line.strip()
        or BANNER.match(line)
        or _CHATTER.match(line)
        or (chatter and re.match(chatter, line))
        or (check.runner.name == "make" and runner_of(line[:300]))
    )


def announces_placeholder(text: str) -> bool:
    """Every command that a task runner echoes only prints."""
    banners = BANNER.findall(text[:20_000])
    commands = [banner for banner in banners if not _HEADING.match(banner) or runner_of(banner)]
    return any(map(PLACEHOLDER.fullmatch, banners)) and all(map(PLACEHOLDER.fullmatch, commands))


def announced(text: str) -> list[Runner | None]:
    """The runners of the commands that a task runner echoes, such as `> tsc --noEmit`."""
    commands = [banner[1] for banner in BANNER.finditer(text[:20_000]) if not _HEADING.match(banner[1])]
    commands += [
        banner[1] for banner in BANNER.finditer(text[:20_000]) if banner[1].isalnum() and runner_of(banner[1])
    ]
    runners = [runner_of(part) for command in commands[:20] for part in re.split(r" && |; ", command)[:8]]
    return [runner for runner in runners if not runner or runner.family]
