"""What Cully needs from an agent. docs/contributing.md walks through it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol

from cully.base.errors import CullyError
from cully.config.settings import AGENT_VARIABLE

if TYPE_CHECKING:
    from cully.agents.reports import Report

Payload = dict[str, Any]

Purpose = Literal["interactive", "unattended", "utility", "elsewhere"]
"""What a command line asks of an agent. The last two run untouched, and make no session.

A utility is a subcommand or a flag such as `--version`. Work for a daemon or a cloud is elsewhere.
"""


class Wiring(NamedTuple):
    """How an agent reaches Cully, whichever session it is in. The same on every launch."""

    home: Path
    hook: Path
    """The shim: `HOOK AGENT` reads a payload on stdin and prints the reply, if there is one."""
    mcp: Path
    """An executable that serves memory over stdio. It takes no arguments."""
    skills: Path
    rules: Path
    """One Markdown file with the rules of SKILL.md and a line for each other skill."""

    @property
    def always(self) -> Path:
        """The shim of `cully setup --always`."""
        return self.hook.with_name("always")


class LaunchContext(NamedTuple):
    wiring: Wiring
    session: str
    cwd: Path
    environment: Mapping[str, str]
    folder: Path
    """Private to this launch, and removed when it ends."""
    gate: bool = False
    """The reply to a turn's end may send the agent back, and takes up to two seconds."""
    executable: str | None = None
    """The program that is about to run, for `agents/versions.py`."""


class Launch(NamedTuple):
    arguments: Sequence[str]
    environment: Mapping[str, str] = {}
    """Variables to add to the user's."""
    interactive: bool = True
    """False in the agent's print mode, where Cully draws nothing."""
    silenced: bool = False
    """The user's flags or settings turn off the hooks that Cully relies on."""
    prompted: bool = False
    """The arguments run a prompt unattended, so a session that reports no work was not recorded."""
    can_send_back: bool = False
    """In this mode, the agent obeys its decoder's `send_back`."""
    reason: str = ""
    """Why it is `silenced`, for the line at launch."""


class TurnEnd(NamedTuple):
    """The main agent has finished by itself, and waits for the hook's reply."""

    again: bool = False
    """The agent says that a hook, Cully's or another, has sent it back in this turn already."""


class Decoder:
    """Turns one session's payloads into reports. It may be replaced mid-session by a fresh one."""

    def decode(self, payload: Payload) -> Iterable[Report]:
        """An unknown tool is an `OtherCall`; an unknown event gives nothing."""
        raise NotImplementedError

    def reply(self, payload: Payload, nudge: str | None) -> Payload | None:
        """What the hook prints for a decoded payload. `nudge` is a line for the model."""
        return None

    def can_nudge(self, payload: Payload) -> bool:
        """Whether a nudge in the reply to this payload would reach the model."""
        return False

    def turn_end(self, payload: Payload) -> TurnEnd | None:
        """Asked before `decode`. None for an interrupt, an error, a subagent's end and any other event."""
        return None

    def send_back(self, line: str) -> Payload | None:
        """The reply that makes the agent go on with `line`, in place of `reply`.

        The `waiting` that `decode` has just reported is dropped, so the decoder is in its turn again.
        """
        return None

    @property
    def may_go_on(self) -> bool:
        """The turn has ended, but a hook of the user's still runs, and may send the agent back."""
        return False

    @property
    def polling(self) -> bool:
        """Whether `poll` could have news. While this is false the recorder sleeps."""
        return False

    def poll(self) -> Iterable[Report]:
        """What fired no hook. Called about once a second."""
        return ()

    def flush(self) -> Iterable[Report]:
        """Whatever is left when the session ends."""
        return self.poll()


Area = Literal["instructions", "guardrails", "memory", "skills", "subagents", "hooks", "plugins"]


class Places(NamedTuple):
    """Whose files are meant. Installers read nothing from the process, so a scratch home can stand in."""

    user_home: Path
    wiring: Wiring
    environment: Mapping[str, str] = {}
    project: Path | None = None
    """Where the user is working, for settings that a project can override. Nothing is written there."""
    always: bool | None = None
    """Whether setup should record conversations without `cully run`. None leaves that as it is."""


class Change(NamedTuple):
    """One file as it should be. A plan may list files that are right already: `install/` skips them."""

    path: Path
    content: bytes | None
    """None removes the file."""
    purpose: str
    """A few words for the user, such as "hooks"."""
    link: Path | None = None
    """Make `path` a symbolic link to this, and ignore `content`."""


class Finding(NamedTuple):
    """One line of `cully doctor`."""

    topic: Literal["found", "connected", "trusted", "always", "events", "access", "settings"]
    ok: bool | None
    """None when Cully cannot tell, or there is nothing to judge yet."""
    detail: str
    fix: str = ""


class Source(NamedTuple):
    """One place where the agent looks for a part of its harness."""

    area: Area
    scope: Literal["project", "config", "home"]
    """What `pattern` is relative to: the project, the agent's own folder, or the user's home."""
    pattern: str
    """A glob for files, such as `skills/*/SKILL.md`. Blank files do not count.

    `{project}` stands for the project's path with a `-` for each character that is no letter or digit.
    """
    key: str = ""
    """In a JSON or TOML file, the dotted key that must hold something, such as `permissions.deny`."""


class Always:
    """The hooks of `cully setup --always`, and what the recorders that they start must know."""

    agent: str
    id_fields = "session_id"
    """The fields that may name a payload's conversation, with commas between. The first with text counts."""
    folder_fields = "cwd"
    runs_in_folder = True
    """A hook's own working folder is the conversation's, which places a payload that cannot be read."""
    foreign_field = ""
    """Marks a payload from another agent that runs this one's hooks."""
    is_parent = True
    """The hook's parent is the agent's own process, so a conversation cannot outlive it."""
    announces = True
    """Each conversation has a hook before its first tool call."""
    hooks_tell_all = True
    """No call is known from `Decoder.poll` alone, so none is missed between two recorders."""
    shadowed = False
    """`cully run` loads its own hooks in place of these, so one that runs is never under it."""
    own_terminal = True
    """The hook's environment is that of the conversation's terminal, and not a shared server's."""
    variable = ""
    """Gives the conversation's id to the commands that the agent runs."""
    note = ""
    """What is left for the user to do after setup."""
    hooks_file = ""
    """The file that holds these hooks, in the agent's folder."""
    elsewhere: tuple[Path, ...] = ()
    """The Cully directories of other machines that share that file."""

    def words(self) -> list[str]:
        """For `capture/conversation_client.py`."""
        unless = [f"unless={self.foreign_field}"] if self.foreign_field else []
        traits = {"parent": self.is_parent, "shadowed": self.shadowed, "here": self.runs_in_folder}
        fields = [f"id={self.id_fields}", f"folder={self.folder_fields}", *unless]
        return [self.agent, *fields, *(word for word, holds in traits.items() if holds)]

    def hook(self, wiring: Wiring, *, start: bool = False, end: bool = False, relay: bool = False) -> str:
        """A shell line that is harmless once Cully is deleted.

        `start` is for the event before a shell call, and `end` for the one that ends a conversation.
        With `relay` it serves `cully run` as well.
        """
        from cully.agents.machines import own_line

        words = [*self.words(), *["start"] * start, *["end"] * end, *["relay"] * relay]
        return own_line(self.everywhere(wiring, wiring.always), *words)

    def everywhere(self, wiring: Wiring, path: Path) -> list[Path]:
        """One of Cully's files on each machine, in the same order on all. A link can only take the first."""
        return [home / path.relative_to(wiring.home) for home in sorted((wiring.home, *self.elsewhere))]

    def server_command(self, wiring: Wiring) -> list[str]:
        from cully.agents.machines import own_line

        programs = self.everywhere(wiring, wiring.mcp)
        return ["/bin/sh", "-c", own_line(programs)] if self.elsewhere else [str(wiring.mcp)]

    def server(self, wiring: Wiring) -> dict[str, object]:
        command, *arguments = self.server_command(wiring)
        return {"command": command, "args": arguments, "env": {AGENT_VARIABLE: self.agent}}

    def is_installed(self, folder: Path) -> bool:
        """`folder` is the agent's own. This is asked at each launch, so it never raises."""
        raise NotImplementedError

    def add(self, folder: Path, places: Places) -> Sequence[Change]:
        """Left out where the installer's own `setup` writes these hooks."""
        return ()

    def remove(self, folder: Path, places: Places) -> Sequence[Change]:
        return ()

    def obstacle(self, places: Places, executable: str) -> Finding | None:
        """For doctor: why the agent will not run these hooks, though they are installed."""
        return None

    def rules_reply(self, payload: Payload, rules: Path) -> Payload | None:
        """For an agent that `cully run` gives the rules in another way than by its decoder's reply."""
        return None


class Installer(Protocol):
    """For setup, doctor and the harness audit. It only plans: `install/` does the writing."""

    @property
    def always(self) -> Always: ...

    @property
    def sources(self) -> Sequence[Source]: ...

    def config_folder(self, user_home: Path, environment: Mapping[str, str]) -> Path:
        """The agent's own folder for this user. It may not exist."""

    def setup(self, places: Places) -> Sequence[Change]:
        """What cannot be injected per launch. Raises CullyError for a file that it cannot safely edit."""

    def uninstall(self, places: Places) -> Sequence[Change]:
        """Cully's parts alone, whichever Cully directory they point to."""

    def needs_setup(self, places: Places) -> bool:
        """Whether nothing would be recorded. Asked at every launch: it must be quick, and never raise."""

    def after_setup(self, places: Places) -> str:
        """What is left for the user to do, as a sentence; usually nothing."""

    def examine(self, places: Places) -> Sequence[Finding]:
        """Whether the agent is connected, and whether it will run Cully's hooks."""

    def examine_launch(self, places: Places, executable: str) -> Finding | None:
        """Whether this version and its policy allow a launch, if that is in doubt."""


class Finished(NamedTuple):
    status: int
    output: str
    errors: str


class Call(Protocol):
    """One question's means, which `ask/` supplies: the agent's program and a place to run it."""

    @property
    def executable(self) -> str: ...

    @property
    def scratch(self) -> Path:
        """For files that the agent must be pointed to. Removed afterwards."""

    @property
    def folder(self) -> Path:
        """Where the agent runs."""

    def run(
        self, arguments: Sequence[str], *, feed: str = "", environment: Mapping[str, str] | None = None
    ) -> Finished:
        """Run the agent's program to its end. When this returns or raises, all that it started is gone."""

    def failure(self, words: str, *, logged_out: bool = False) -> CullyError:
        """The error for a run that ended badly, from the agent's own words about it."""


class Headless(Protocol):
    """Puts one question to the agent: without tools, hooks or MCP servers."""

    def answer(self, prompt: str, call: Call) -> str:
        """The model's reply, through `call.run`. Raises `call.failure(...)` when there is none."""


Row = dict[str, Any]


class Transcript(NamedTuple):
    """One file of JSON lines, as its first rows describe it."""

    path: Path
    conversation: str
    """The id that the agent's hooks report for it. A subagent has its parent's."""
    started: float
    """When the file was begun. A fork may go on to copy rows that are older."""
    cwd: str
    actor: str | None = None
    """Set if the file is a subagent's."""
    branch: str | None = None
    head: str | None = None
    size: int = 0
    """In bytes. The importer fills it in."""


class History(Protocol):
    """For `cully import`: the conversations that the agent has kept."""

    def candidates(self, root: Path, user_home: Path, environment: Mapping[str, str]) -> Iterable[Path]:
        """The files that may hold conversations begun in this project, subagents' included."""

    def identify(self, path: Path, rows: Iterable[Row]) -> Transcript | None:
        """Read no more rows than needed. None if the file is not this agent's."""

    def companions(self, *transcripts: Transcript) -> Iterable[Path]:
        """The files that may hold the subagents of the transcripts that the user named."""

    def reports(self, transcript: Transcript, rows: Iterable[Row]) -> Iterator[Report]:
        """What the live decoder would have reported, each with its time."""


class Unconfined(CullyError):
    def __init__(self, title: str, reason: str, next_step: str = "") -> None:
        super().__init__(
            f"{title} is refused for drills: {reason}.", next_step or "Choose another agent with --agent."
        )


class Confined(NamedTuple):
    """How to start the agent under `cully run`, with its task on standard input."""

    arguments: Sequence[str]
    environment: Mapping[str, str] = {}


class Confinement(Protocol):
    """Lets the agent work unattended in a drill, and change nothing else."""

    @property
    def allows(self) -> str:
        """What the agent can do, as the end of "It may ...", for the user who is asked to agree."""

    def confine(self, call: Call, wiring: Wiring, check: str) -> Confined:
        """Allow edits in `call.folder`, the command `check`, and Cully's memory. Asks no model.

        It holds whatever the user's settings allow, keeps their login, and adds nothing to their history.
        """

    def raise_failure(self, done: Finished, call: Call) -> None:
        """Raises `call.failure(...)` if the agent did not get to finish its turn."""


class Adapter(Protocol):
    """A package under `agents/`. Its `__init__` is on the start-up path, so each function imports late.

    The factories are named `make_*` because importing a submodule replaces an attribute of the same name.
    """

    NAME: str
    TITLE: str
    EXECUTABLES: tuple[str, ...]
    USUAL_PLACES: tuple[str, ...]
    """Paths below the user's home where the program may be when it is not on PATH."""
    INSTALL_COMMAND: str
    INSTRUCTION_FILES: tuple[str, ...]
    """Project files that the agent reads as instructions, the preferred one first."""

    def purpose_of(self, arguments: Sequence[str]) -> Purpose:
        """Asked before anything is written."""

    def folder_of(self, arguments: Sequence[str]) -> str:
        """Where they tell the agent to work, which is then the session's project. Usually empty."""

    def launch(self, arguments: Sequence[str], context: LaunchContext) -> Launch: ...

    def first_prompt(self, prompt: str) -> list[str]:
        """Arguments that start an interactive session with this prompt."""

    def make_decoder(self, wiring: Wiring) -> Decoder: ...

    def make_installer(self) -> Installer: ...

    def make_headless(self) -> Headless: ...

    def make_confinement(self) -> Confinement:
        """Raises `Unconfined` for an agent that cannot be kept to a scratch project."""

    def make_history(self) -> History | None: ...

    def find_transcripts(self, root: Path, user_home: Path, environment: Mapping[str, str]) -> Iterable[Path]:
        """The history's candidates, without loading it: `cully status` asks."""
