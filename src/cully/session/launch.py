"""Run an agent, or any program, as a recorded session."""

import contextlib
import os
import shutil
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from cully import settings
from cully.agents import registry
from cully.agents.adapter import Adapter, Launch, LaunchContext
from cully.capture.channel import SECRET_HEADER, listen_for_http, listen_for_shim, remove_socket
from cully.errors import CullyError
from cully.fingerprint import file_clock
from cully.home import cully_home, installation_key
from cully.install.wiring import prepare
from cully.journal import live, store
from cully.journal.event import Event
from cully.journal.writer import JournalWriter
from cully.project import Project, find_project
from cully.session.plan import SILENCED, Plan
from cully.session.supervisor import Supervisor, Unrecorded
from cully.terminal.view import Companion, View
from cully.text import printable

EXIT_CANNOT_RUN = 126
EXIT_NOT_FOUND = 127


class Program(NamedTuple):
    name: str
    title: str
    executable: str
    adapter: Adapter | None


def find_program(command: str) -> Program:
    adapter = registry.adapter_for_command(command)
    if adapter and os.sep not in command:
        executable = registry.find_executable(adapter)
        if executable is None:
            raise CullyError(
                f"{adapter.TITLE} is not installed: `{adapter.EXECUTABLES[0]}` is not on your PATH.",
                f"Install it with: {adapter.INSTALL_COMMAND}",
                exit_code=EXIT_NOT_FOUND,
            )
    else:
        executable = shutil.which(command)
    if executable is None and os.sep in command and os.path.exists(command):
        raise CullyError(
            f"{printable(command)} is not an executable file.",
            "Check it with `ls -l`.",
            exit_code=EXIT_CANNOT_RUN,
        )
    if executable is None:
        raise CullyError(
            f"`{printable(command)}` was not found.",
            f"Install it and put it on your PATH, or name one of: {', '.join(registry.NAMES)}.",
            exit_code=EXIT_NOT_FOUND,
        )
    name = adapter.NAME if adapter else os.path.basename(command)
    return Program(name, adapter.TITLE if adapter else name, executable, adapter)


def _has_terminal() -> bool:
    return os.isatty(0) and os.isatty(1) and os.environ.get("TERM") != "dumb"


def _begin_journal(
    home: Path, project: Project, session: str, view: View, agent: str, undo: contextlib.ExitStack
) -> Path:
    # The newest session is found by its name, so a clock that was set back must not make this one older.
    newest = next(store.project_sessions(home, project.root), None)
    order = max(view.started, newest.started + 0.001) if newest else view.started
    journal = store.session_file(home, project.root, session, order).path
    undo.callback(live.release, home, session)
    undo.callback(os.close, live.claim(home, session, agent, project.root, journal))
    start = Event(view.started, "start", agent, project=str(project.root), branch=view.branch)
    start.nameless = not settings.JOURNAL_PATHS.enabled()
    with contextlib.closing(JournalWriter(journal)) as writer:
        writer.append([start])
    return journal


def _start_recording(
    program: Program,
    arguments: Sequence[str],
    session: str,
    project: Project,
    view: View,
    nudge: bool,
    undo: contextlib.ExitStack,
) -> tuple[Launch, Supervisor]:
    home, adapter, secret = cully_home(), program.adapter, os.urandom(24).hex()
    wiring = prepare(home)
    installation_key(home)
    connected = True
    if adapter:
        from cully.install.offer import offer_setup

        connected = offer_setup(adapter, wiring, _has_terminal())
    journal = _begin_journal(home, project, session, view, program.name, undo)
    shim = listen_for_shim(session)
    undo.callback(remove_socket, session)
    http = listen_for_http() if adapter and adapter.POSTS_HOOKS else None
    launch = Launch(arguments)
    if adapter:
        url = f"http://127.0.0.1:{http.getsockname()[1]}/hook" if http else None
        folder = live.run_folder(home, session)
        context = LaunchContext(wiring, session, Path.cwd(), os.environ, folder, url, {SECRET_HEADER: secret})
        launch = adapter.launch(arguments, context)
    plan = Plan(
        home=str(home),
        session=session,
        agent=program.name,
        title=program.title,
        root=str(project.root),
        journal=str(journal),
        started=view.started,
        launched=file_clock(),
        secret=secret,
        shim_socket=shim.fileno(),
        http_socket=http.fileno() if http else None,
        nudge=nudge,
        silenced=launch.silenced or not connected,
        drawing=launch.interactive and _has_terminal(),
    )
    view = view._replace(problem=SILENCED if plan.silenced else None)
    return launch, Supervisor(plan, view, [shim, http] if http else [shim])


def run_agent(
    command: str, arguments: Sequence[str], *, nudge: bool = False, title: str | None = None
) -> int:
    """Returns the agent's exit code, negative if a signal ended it."""
    program, project = find_program(command), find_project(".")
    options = None
    if _has_terminal():
        from cully.terminal.options import from_environment

        options = from_environment()
    if title:
        program = program._replace(name=title, title=title)
    session = store.new_session_id()
    view = View(program.title, project.name, round(time.time(), 3), project.branch())
    if settings.HOME.name in os.environ:  # a relative path would mean another folder to each process
        os.environ[settings.HOME.name] = str(cully_home())
    exit_code: int | None = None
    with contextlib.ExitStack() as undo:
        companion: Companion
        try:
            launch, companion = _start_recording(program, arguments, session, project, view, nudge, undo)
            supervisor = companion
            undo.callback(lambda: supervisor.finish(exit_code))
        except OSError as error:
            launch, companion = Launch(arguments), Unrecorded(view)
            if sys.stderr.isatty():
                print(
                    f"cully: not recording: {printable(str(cully_home()))}: {error.strerror}", file=sys.stderr
                )
        marks = {settings.SESSION_VARIABLE: session, settings.AGENT_VARIABLE: program.name}
        argv, environment = (
            [program.executable, *launch.arguments],
            {**os.environ, **launch.environment, **marks},
        )
        try:
            if options and launch.interactive:
                from cully.terminal.host import host

                exit_code = host(argv, environment, companion, options)
            else:
                from cully.terminal.plain import run_plain

                exit_code = run_plain(argv, environment, companion)
        except OSError as error:
            raise CullyError(
                f"Could not start {printable(program.executable)}: {error.strerror}.",
                "Check that it runs by itself.",
                exit_code=EXIT_CANNOT_RUN,
            ) from None
    return exit_code
