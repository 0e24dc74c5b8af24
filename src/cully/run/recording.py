"""The session that `cully run` starts: its recorder, and the agent that it hosts."""

import contextlib
import os
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from cully.agents.adapter import Adapter, Launch, LaunchContext
from cully.base.errors import CullyError
from cully.base.text import printable
from cully.capture.channel import listen_for_shim, remove_socket
from cully.config import settings
from cully.config.home import cully_home, installation_key
from cully.install.offer import offer_setup
from cully.install.wiring import client_source, equip_session, prepare
from cully.journal import live, store
from cully.recorder.opening import open_journal
from cully.recorder.spec import SILENCED, SessionSpec
from cully.run.prompts import PromptWatch, starts_with_prompt
from cully.run.supervisor import Supervisor
from cully.tree.clock import file_clock
from cully.tree.project import find_project
from cully.views.terminal.host import host
from cully.views.terminal.options import Options
from cully.views.terminal.view import Companion, View

EXIT_CANNOT_RUN = 126
_OPENING_SECONDS = 1.0


class Program(NamedTuple):
    name: str
    title: str
    executable: str
    adapter: Adapter | None


def has_terminal() -> bool:
    return os.isatty(0) and os.isatty(1) and os.environ.get("TERM") != "dumb"


def say(text: str) -> None:
    with contextlib.suppress(OSError):
        print(f"cully: {printable(text)}", file=sys.stderr)


def _say_what_is_off(title: str, launch: Launch, *, gate: bool) -> None:
    if launch.reason:
        say(f"not recording: {launch.reason} (see `cully doctor`).")
    elif launch.silenced:
        say(f"not recording: {title} will not run Cully's hooks here (see `cully doctor`).")
    elif gate and not launch.can_send_back and (launch.interactive or launch.prompted):
        say(f"the gate is off: {title} cannot be sent back here. Use `cully verify`.")


class Recording:
    """One session's resources. `undo` releases them in reverse, once the agent has ended."""

    def __init__(self, program: Program, arguments: Sequence[str], undo: contextlib.ExitStack) -> None:
        named = program.adapter.folder_of(arguments) if program.adapter else ""
        self._cwd = os.path.realpath(named) if os.path.isdir(named) else "."
        self.program, self.project, self.home = program, find_project(self._cwd), cully_home()
        self.session = store.new_session_id()
        self.view = View(program.title, self.project.name, round(time.time(), 3), self.project.branch())
        self.exit_code: int | None = None
        self._undo = undo
        self._handed_over = False

    def record(self, arguments: Sequence[str], *, gate: bool, nudge: bool) -> tuple[Launch, Companion]:
        """Raises OSError if the Cully directory cannot be written."""
        adapter = self.program.adapter
        wiring = prepare(self.home)
        installation_key(self.home)
        connected = adapter is None or offer_setup(adapter, wiring, has_terminal())
        self._undo.callback(self._clear_away)
        journal, claim = open_journal(
            self.home, self.session, self.program.name, self.project, self.view.started
        )
        self._undo.callback(os.close, claim)
        live.beat(self.home, self.session)
        equip_session(self.home, self.session, client_source())
        shim = listen_for_shim(self.session)
        launch = Launch(arguments)
        if adapter:
            folder, executable = live.run_folder(self.home, self.session), self.program.executable
            cwd = Path(self._cwd).absolute()
            context = LaunchContext(wiring, self.session, cwd, os.environ, folder, gate, executable)
            launch = adapter.launch(arguments, context)
            if connected:  # or the offer of setup has said it
                _say_what_is_off(adapter.TITLE, launch, gate=gate)
        spec = SessionSpec(
            home=str(self.home),
            session=self.session,
            agent=self.program.name,
            title=self.program.title,
            root=str(self.project.root),
            journal=str(journal),
            started=self.view.started,
            opening=None if adapter else self._fingerprint(),
            launched=file_clock(),
            shim_socket=shim.fileno(),
            nudge=nudge,
            gate=gate and (adapter is None or launch.can_send_back),
            silenced=launch.silenced or not connected,
            drawing=launch.interactive and has_terminal(),
            claim=claim,
        )
        view = self.view._replace(problem=SILENCED if spec.silenced else None)
        prompts = PromptWatch(starts_with_prompt(arguments, launch)) if adapter else None
        supervisor = Supervisor(spec, view, shim, prompts)
        # Somebody waits for a prompt, unless this is a container's own command: all in it would end with us.
        self._undo.callback(self._finish, supervisor, hurried=has_terminal() and os.getppid() > 1)
        return launch, supervisor

    def _fingerprint(self) -> str | None:
        from cully.tree.snapshot import Snapshot
        from cully.verdict.outputs import read_content

        content = read_content(self.home, self.project.root, _OPENING_SECONDS)
        return content.fingerprint if isinstance(content, Snapshot) else None

    def _finish(self, supervisor: Supervisor, *, hurried: bool) -> None:
        self._handed_over = supervisor.finish(self.exit_code, hurried=hurried)

    def _clear_away(self) -> None:
        if not self._handed_over:
            remove_socket(self.session)
            live.release(self.home, self.session)

    def host(self, launch: Launch, companion: Companion, options: Options | None) -> int:
        argv = [self.program.executable, *launch.arguments]
        marks = {settings.SESSION_VARIABLE: self.session, settings.AGENT_VARIABLE: self.program.name}
        environment = {**settings.users_environment(), **launch.environment, **marks}
        try:
            if options and launch.interactive:
                self.exit_code = host(argv, environment, companion, options)
            else:
                from cully.views.terminal.plain import run_plain

                self.exit_code = run_plain(argv, environment, companion)
        except OSError as error:
            raise CullyError(
                f"Could not start {printable(argv[0])}: {error.strerror}.",
                "Check that it runs by itself.",
                exit_code=EXIT_CANNOT_RUN,
            ) from None
        return self.exit_code
