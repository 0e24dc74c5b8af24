"""A read-only audit of what a project and its user give their agents to work with."""

import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple, get_args

from cully import guidance
from cully.agents import jsonc, registry
from cully.agents.adapter import Area, Source
from cully.agents.fields import at
from cully.agents.installer import is_memory_server
from cully.agents.machines import is_always_hook
from cully.base.errors import CullyError
from cully.base.text import counted
from cully.config import settings
from cully.install import wiring

# What is lacking, and the next step. `{place}` is where the user's agent would look.
# Many a good set-up has no skills, subagents or plugins, so those are only counted.
_GAPS: dict[Area, tuple[str, str]] = {
    "instructions": (
        "the project has no instructions",
        "Write {place} with the commands that build and test the project, and its conventions.",
    ),
    "guardrails": (
        "nothing limits what an agent may do",
        "Deny reading secrets and running destructive commands, in {place}.",
    ),
    "memory": (
        "nothing carries decisions from one session to the next",
        "Run `cully setup`, then start the agent with `cully run`: it can save and recall notes.",
    ),
    "hooks": ("there are no hooks", "Add a hook that formats or lints after an edit, in {place}."),
}
_NONE = "none"
_PERMISSIVE = ("allow", "never", "danger-full-access")


class Evidence(NamedTuple):
    path: Path
    in_project: bool
    agents: tuple[str, ...]
    """Those that read it."""


class AuditResult(NamedTuple):
    key: Area
    gap: bool
    summary: str
    next_step: str
    """Empty unless there is a gap."""
    evidence: tuple[Evidence, ...] = ()
    unreadable: tuple[str, ...] = ()
    """Why a file that might have counted could not be read."""

    @property
    def present(self) -> bool:
        return not self.gap and self.summary != _NONE


def _has_substance(value: object) -> bool:
    """Whether a setting does anything. Empty, disabled, permissive and Cully's own entries do not."""
    if isinstance(value, list):
        return any(map(_has_substance, value))
    if isinstance(value, dict):
        launcher = f"{value.get('command')} {value.get('args')} {value.get('bash')}"
        cullys_own = (
            settings.SESSION_VARIABLE in launcher or is_always_hook(launcher) or is_memory_server(value)
        )
        if cullys_own or value.get("enabled") is False:
            return False
        deciding = [value[key] for key in ("hooks", "decision") if key in value]
        return any(map(_has_substance, deciding or value.values()))
    return value is True or (isinstance(value, str) and value.strip() not in ("", *_PERMISSIVE))


def _settings(path: Path) -> object:
    if path.suffix != ".toml":
        text = jsonc.read_text(path) or ""
        return {} if jsonc.is_blank(text) else jsonc.loads(text)
    try:
        return tomllib.loads(guidance.read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise CullyError(f"{path}: broken TOML: {error}") from None


def _counts(path: Path, source: Source) -> bool:
    if not os.path.isfile(path):
        return False
    if source.key:
        return _has_substance(at(_settings(path), *source.key.split(".")))
    cullys_own = source.scope != "project" and guidance.SKILL_NAME in (path.parent.name, path.stem)
    return not cullys_own and bool(guidance.read_text(path).strip())


class _Lookout(NamedTuple):
    agent: str
    source: Source
    base: Path


def _lookouts(root: Path, user_home: Path, home: Path, environment: Mapping[str, str]) -> Iterator[_Lookout]:
    """Agents that this user has come first, so that a next step names a file which they would read."""
    installers = [(agent.NAME, agent.make_installer()) for agent in registry.adapters()]
    configured = [(name, each, each.config_folder(user_home, environment)) for name, each in installers]
    for name, installer, config in sorted(configured, key=lambda entry: not os.path.isdir(entry[2])):
        bases = {"project": root, "config": config, "home": user_home}
        for source in installer.sources:
            yield _Lookout(name, source, bases[source.scope])
        yield _Lookout(name, Source("skills", "home", "*/SKILL.md"), wiring.locate(home).skills)


def _example(lookouts: list[_Lookout]) -> str:
    source = next((each.source for each in lookouts if each.source.scope == "project"), lookouts[0].source)
    place = re.sub(r"(?<=\w)\*|\*\*/", "", source.pattern).replace("*", "NAME")
    return f"{place} (under {source.key})" if source.key else place


def _survey(area: Area, lookouts: list[_Lookout], root: Path, given: list[str]) -> AuditResult:
    """`given` is what Cully itself supplies in this area."""
    found: dict[Path, Evidence] = {}
    unreadable: dict[Path, str] = {}
    for agent, source, base in lookouts:
        pattern = source.pattern.replace("{project}", re.sub(r"[^A-Za-z0-9]", "-", str(root))[:200])
        for path in sorted(base.glob(pattern)) if os.access(base, os.R_OK | os.X_OK) else ():
            try:
                if _counts(path, source):
                    known = found.get(path) or Evidence(path, source.scope == "project", ())
                    found[path] = known._replace(agents=tuple(sorted({*known.agents, agent})))
            except CullyError as error:
                unreadable[path] = error.message.removesuffix(jsonc.NOTHING_WRITTEN)
            except (OSError, RecursionError):
                unreadable[path] = f"{path}: it cannot be read"
    evidence = tuple(sorted(found.values(), key=lambda each: (not each.in_project, each.path)))
    in_project = sum(each.in_project for each in evidence)
    problems = tuple(unreadable.values())
    # The user's own instructions say nothing about this project.
    if area in _GAPS and not (in_project if area == "instructions" else evidence or given):
        lack, step = _GAPS[area]
        return AuditResult(area, True, lack, step.format(place=_example(lookouts)), evidence, problems)
    counts = ((in_project, "in the project"), (len(evidence) - in_project, "in your home"))
    parts = [*given, *(f"{counted(number, 'file')} {where}" for number, where in counts if number)]
    return AuditResult(area, False, ", ".join(parts) or _NONE, "", evidence, problems)


def audit(
    project_root: Path,
    user_home: Path,
    home: Path | None = None,
    environment: Mapping[str, str] | None = None,
) -> list[AuditResult]:
    """One finding for each area. `home` is the Cully directory, by default the one in `user_home`."""
    home = home or user_home / ".cully"
    lookouts = list(_lookouts(project_root, user_home, home, environment or {}))
    given = {"memory": ["Cully's notes"]} if os.path.exists(wiring.locate(home).mcp) else {}
    return [
        _survey(
            area, [each for each in lookouts if each.source.area == area], project_root, given.get(area, [])
        )
        for area in get_args(Area)
    ]
