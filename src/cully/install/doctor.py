"""Whether each agent is found, connected and trusted, and whether its events arrive."""

import itertools
import os
import time
from pathlib import Path
from typing import NamedTuple

from cully import guidance
from cully.agents import registry
from cully.agents.adapter import Adapter, Finding, Places
from cully.agents.installer import holds
from cully.base.errors import CullyError
from cully.base.text import counted, duration
from cully.capture.lost_hooks import lost_in
from cully.config import settings
from cully.config.home import how_to_regain
from cully.insight.tracker import track
from cully.install.access import closed_under
from cully.install.setup import always_agents
from cully.install.uninstall import OWN_ENTRIES
from cully.install.wiring import always_is_current
from cully.journal.live import find_running
from cully.journal.reader import read_backwards, read_journal
from cully.journal.store import SessionFile, all_sessions, project_folder

SESSIONS_SEARCHED = 200
# Each entry in these is one project's or one session's.
_COLLECTIONS = ("journals", "checks", "run", "cache", "checkpoints", "conversations", "lost")


class Checkup(NamedTuple):
    agent: str
    title: str
    found: bool
    findings: list[Finding]

    @property
    def problems(self) -> list[Finding]:
        """An agent that is not installed is not a problem."""
        return [finding for finding in self.findings if self.found and finding.ok is False]


def _newest_sessions(home: Path, agents: set[str]) -> dict[str, SessionFile]:
    newest: dict[str, SessionFile] = {}
    for session in itertools.islice(all_sessions(home), SESSIONS_SEARCHED):
        if agents <= newest.keys():
            break
        try:
            start = next(read_backwards(session.path, "start"), None)
        except (CullyError, OSError):
            continue
        if start and not start.imported:
            newest.setdefault(start.agent, session)
    return newest


def _delivery(home: Path, agent: Adapter, session: SessionFile | None) -> Finding:
    again = f"`cully run {agent.NAME}`"
    if session is None:
        return Finding("events", None, "no session yet", f"Start one with {again}.")
    events = read_journal(session.path).events
    tracker = track(events)
    which = f"last session ({session.id}, {duration(time.time() - session.started)} ago)"
    if tracker.silenced:
        fix = f"Fix any problem above, and start {again} without flags that turn hooks or plugins off."
        return Finding("events", False, f"{which} ran with Cully's hooks off", fix)
    if tracker.heard or any(event.kind == "conversation" for event in events):
        return Finding("events", True, f"{which} delivered {counted(tracker.totals.steps, 'tool call')}")
    if find_running(home, session.id):
        return Finding("events", None, f"{which} is running and has delivered nothing yet")
    fix = f"Fix any problem above, then give {again} a task. A session without a prompt may deliver nothing."
    return Finding("events", False, f"{which} delivered no events", fix)


def _connection(agent: Adapter, executable: str, places: Places) -> list[Finding]:
    """What is installed, and what this version and its policy make of a launch. A problem of either shows."""
    installer = agent.make_installer()
    findings, launch = list(installer.examine(places)), installer.examine_launch(places, executable)
    if launch is None:
        return findings
    if not launch.ok:
        return [launch, *(finding for finding in findings if finding.ok is False)]
    return [
        finding._replace(detail=f"{finding.detail}; {launch.detail}")
        if finding.topic == launch.topic and finding.ok
        else finding
        for finding in findings
    ]


def _always(agent: Adapter, executable: str, places: Places, last_began: float) -> Finding:
    """For an agent that `cully setup --always` has connected. A loss before the newest session is past."""
    try:
        stale = not (
            always_is_current(places.wiring.home) and all(map(holds, agent.make_installer().setup(places)))
        )
    except CullyError as error:
        return Finding("always", False, error.message, "Correct that, and run `cully setup`.")
    if stale:
        return Finding("always", False, "the hooks of --always are out of date", "Run `cully setup`.")
    if obstacle := agent.make_installer().always.obstacle(places, executable):
        return obstacle
    if places.project and (lost := lost_in(places.wiring.home, places.project)) and lost > last_began:
        detail = f"a hook could reach no recorder {duration(time.time() - lost)} ago"
        return Finding("always", False, detail, "Run `cully setup`, and your checks in a new conversation.")
    if not settings.ALWAYS.enabled():
        if not settings.ALWAYS.variable():
            return Finding("always", None, f"`{settings.ALWAYS.key}` in {settings.FILE_NAME} turns it off")
        return Finding("always", None, f"{settings.ALWAYS.name} turns it off in this shell")
    return Finding("always", True, "also recorded without `cully run`")


def examine(places: Places) -> list[Checkup]:
    executables = {agent.NAME: registry.find_executable(agent) for agent in registry.adapters()}
    sessions = _newest_sessions(places.wiring.home, {name for name, path in executables.items() if path})
    last_began = max((session.started for session in sessions.values()), default=0)
    checkups, always_on = [], always_agents(places)
    for agent in registry.adapters():
        if executable := executables[agent.NAME]:
            findings = [
                Finding("found", True, executable),
                *_connection(agent, executable, places),
                *([_always(agent, executable, places, last_began)] if agent in always_on else []),
                _delivery(places.wiring.home, agent, sessions.get(agent.NAME)),
            ]
        else:
            fix = f"To use it: {agent.INSTALL_COMMAND}"
            findings = [Finding("found", False, f"{agent.EXECUTABLES[0]} is not on PATH", fix)]
        checkups.append(Checkup(agent.NAME, agent.TITLE, bool(executable), findings))
    return checkups


def own_settings(places: Places) -> list[Finding]:
    """Mistakes in the user's file, and variables that agents started without `cully run` do not go by."""
    findings = [Finding("settings", False, str(mistake)) for mistake in settings.mistakes()]
    file = places.wiring.home / settings.FILE_NAME
    for setting in (settings.NOTIFY_COMMAND, settings.MEMORY_URL):
        if setting.variable() not in ("", setting.in_file()) and places.wiring.always.exists():
            detail = f"{setting.name} is ignored by agents that are started without `cully run`"
            fix = f"Set `{setting.key}` in {file}."
            findings.append(Finding("settings", None if setting.in_file() else False, detail, fix))
    return findings


def _closed(home: Path) -> list[Path]:
    if os.path.isdir(home) and not os.access(home, os.R_OK | os.W_OK | os.X_OK):
        return [home]
    own = {path for pattern in (*OWN_ENTRIES, "bin", "skills", "rules.md") for path in home.glob(pattern)}
    return [path for entry in sorted(own) for path in closed_under(entry)]


def access(home: Path, root: Path) -> list[Finding]:
    """What cannot be read or removed. It is a problem only if work in this project needs it."""
    findings = []
    for path in _closed(home):
        apart = any(home / name in path.parents for name in _COLLECTIONS)
        if apart and path.name != project_folder(home, root).name:
            finding = Finding("access", None, f"{path} cannot be used, and is left out")
        else:
            finding = Finding("access", False, f"{path} cannot be used")
        findings.append(finding._replace(fix=how_to_regain(path)))
    return findings


def missing_rules(home: Path) -> list[str]:
    """Stock rules that the user's guidance no longer has. Without a file, the next launch writes them all."""
    path = guidance.skill_path(home)
    present = guidance.rule_ids(guidance.read_text(path))
    return [rule for rule in guidance.REQUIRED_RULES if os.path.exists(path) and rule not in present]
