"""The real coding agents, run against scripted models where they can reach nothing else.

    from tests.support.lab import Lab
    from tests.support.model_apis import steps

    def test_a_fix_is_recorded(sandbox):
        sandbox.write("app.py", "x = 1\\n")
        with Lab(sandbox) as lab:
            claude = lab.agent("claude")  # or another name in APIS; several may share a lab
            claude.script([
                steps.read("app.py"),
                steps.edit("app.py", "x = 1", "x = 2"),
                steps.shell("pytest -q", tokens=140_000),
                steps.cully("cully_context"),
                steps.say("Fixed."),
            ])
            lab.cully("run", "claude", *claude.print_mode("Fix it"))
            assert "x = 1" in claude.heard()

            tmux = lab.tmux().start(["cully", "run", "claude"], sandbox.project)
            tmux.wait(claude.ready)
            tmux.say("Carry on")

`lab.agent(name)` writes the agent's own configuration under the sandbox's HOME (past its first-run
dialogs, trusting the project), puts it on `lab.env`'s PATH and returns its `Agent`. Call it before
`tmux().start`. The steps are listed in model_apis/steps.py.

Whatever runs through `lab.run`, `lab.cully`, `lab.start` or `lab.tmux()` gets `lab.env` and is in a
loopback-only network namespace, and ends with the lab. Files, Unix sockets and process ids are shared
with the test, so `sandbox.json("status")` works from outside. For TCP there is `lab.socket()`.
Without a namespace or an agent the test skips.
"""

import contextlib
import functools
import shutil
import subprocess
import tempfile
from pathlib import Path

from tests.support.model_apis import claude, codex, copilot, gemini, opencode, opencode2
from tests.support.model_apis.server import ScriptedModel
from tests.support.namespace import Namespace
from tests.support.programs import CULLY, NODE_MODULES, require
from tests.support.tmux import Tmux

APIS = {
    "claude": claude,
    "codex": codex,
    "gemini": gemini,
    "opencode": opencode,
    "opencode2": opencode2,
    "copilot": copilot,
}


class Agent(ScriptedModel):
    """One agent and its model: see `ScriptedModel` for `script`, `answer`, `requests` and `heard`."""

    @property
    def name(self):
        """Its program, and Cully's name for it. Two versions of an agent share one, but not a lab."""
        return self.api.PROGRAMS[0]

    @property
    def ready(self):
        """Text on the interactive screen once a prompt can be typed."""
        return self.api.READY

    @property
    def permissive(self):
        """The arguments under which every scripted step runs without a question."""
        return list(self.api.PERMISSIVE)

    def print_mode(self, prompt="go", *options):
        """The arguments for one unattended turn, permissive ones included."""
        return self.api.print_mode(prompt, [*self.permissive, *options])


class Lab:
    def __init__(self, sandbox):
        self.sandbox = sandbox
        self._agents = {}

    def __enter__(self):
        self._cleanup = contextlib.ExitStack()
        # Short, for socket paths, and not above HOME: Codex will not unpack its helpers there.
        folder = Path(tempfile.mkdtemp(prefix="lab-"))
        self._cleanup.callback(shutil.rmtree, folder, ignore_errors=True)
        self._bin = folder / "bin"
        self._bin.mkdir()
        (folder / "tmp").mkdir()
        path = f"{self._bin}:{self.sandbox.env['PATH']}"
        self.env = {**self.sandbox.env, "PATH": path, "TMPDIR": str(folder / "tmp"), "SHELL": "/bin/bash"}
        # Agents run commands in a login shell, where /etc/profile resets PATH.
        (self.sandbox.home / ".profile").write_text(f'export PATH="{path}"\n')
        return self

    def __exit__(self, *error):
        self._cleanup.close()

    @functools.cached_property
    def _namespace(self):
        return self._cleanup.enter_context(contextlib.closing(Namespace()))

    @property
    def prefix(self):
        return self._namespace.prefix

    def agent(self, name, *, old=False):
        """With `old`, the oldest version that Cully supports."""
        if name not in self._agents:
            api = APIS[name]
            for program in api.PROGRAMS:
                if not (self._bin / program).exists():
                    pinned = (api.OLD if old else getattr(api, "PINNED", {})).get(program)
                    (self._bin / program).symlink_to(require(NODE_MODULES / pinned if pinned else program))
            agent = self._cleanup.enter_context(Agent(api, self.socket(), self.sandbox.project))
            self.env.update(api.prepare(self.sandbox.home, self.sandbox.project, agent.url))
            self._agents[name] = agent
        return self._agents[name]

    def run(self, argv, *, cwd=None, env=None, stdin="", check=True, timeout=180):
        """Run a command to its end, by default in the project. Returns the `CompletedProcess`."""
        done = subprocess.run(
            **self._inside(argv, cwd, env),
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            errors="surrogateescape",
            timeout=timeout,
        )
        if check:
            assert done.returncode == 0, f"exit {done.returncode}\n{done.stdout}{done.stderr}"
        return done

    def cully(self, *words, **options):
        return self.run([CULLY, *words], **options)

    def start(self, argv, *, cwd=None, env=None, **options):
        """Start a command and return its `Popen`. The pid is the command's own."""
        process = subprocess.Popen(**self._inside(argv, cwd, env), **{"stdin": subprocess.DEVNULL, **options})
        self._cleanup.enter_context(process)
        self._cleanup.callback(process.kill)
        return process

    def tmux(self):
        """A new terminal, not yet started."""
        return self._cleanup.enter_context(Tmux(self.env, prefix=self.prefix))

    def socket(self):
        """A TCP socket on the lab's loopback, to listen or connect with."""
        return self._namespace.socket()

    def _inside(self, argv, cwd, env):
        return {
            "args": [*self.prefix, *map(str, argv)],
            "cwd": cwd or self.sandbox.project,
            "env": {**self.env, **(env or {})},
        }
