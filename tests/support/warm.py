"""Cully's commands and recorder, forked from a process that has already imported them.

Imports are most of a command's time, and the tests start thousands. Each is still a process of its own,
with its own environment, folder, streams and exit code. But its parent and its name in `ps` differ, it skips
Python's shutdown, and a recorder is ready at once, with the module state of its `cully run`. A test that
depends on any of that is marked `cold`. `pytest --cold` starts every one anew.
"""

import atexit
import contextlib
import fcntl
import gc
import importlib
import inspect
import json
import os
import pkgutil
import select
import signal
import socket
import subprocess
import sys
import threading
import traceback
import types
from pathlib import Path

CULLY = str(Path(sys.executable).with_name("cully"))
RECORDER = [sys.executable, "-P", "-m", "cully.recorder.main"]
# Python reads these as it starts, so a command with other values is started anew.
READ_AT_START = ("PYTHON", "LANG", "LC_", "LD_", "TZ")
AT_START = {"LANG": "C.UTF-8", "TZ": "UTC"}
LIBRARIES = ("pathspec", "tomllib", "tree_sitter", "tree_sitter_bash")
TOO_LARGE = ("mcp", "psycopg", "textual")  # few commands need them, and every fork would be slower

_PARAMETERS = list(inspect.signature(subprocess.Popen._execute_child).parameters)[1:]


def _starts_differently(env):
    names = {name for name in env if name.startswith(READ_AT_START)} - {"PYTHONDONTWRITEBYTECODE"}
    return {name: env[name] for name in names} != AT_START


class _Forking(subprocess.Popen):
    """Starts whatever is not `PROGRAM` as `Popen` does."""

    def _execute_child(self, *arguments):
        given = types.SimpleNamespace(**dict(zip(_PARAMETERS, arguments, strict=True)))
        env = os.environ if given.env is None else given.env
        unusual = given.executable or given.preexec_fn or max(given.umask, given.process_group) >= 0
        if list(given.args)[: len(self.PROGRAM)] != self.PROGRAM or unusual or _starts_differently(env):
            super()._execute_child(*arguments)
            return
        streams = enumerate((given.p2cread, given.c2pwrite, given.errwrite))
        files = {at: at if file == -1 else file for at, file in streams} | {at: at for at in given.pass_fds}
        order = {
            "argv": list(map(str, given.args[len(self.PROGRAM) - 1 :])),
            "env": {name: str(env[name]) for name in env},
            "cwd": os.path.abspath(given.cwd or "."),
            "places": list(files),
            "leader": given.start_new_session,
        }
        self.pid = self._fork(order, list(files.values()))
        self._close_pipe_fds(
            given.p2cread, given.p2cwrite, given.c2pread, given.c2pwrite, given.errread, given.errwrite
        )


class Warm(_Forking):
    """A `Popen` for the tests, while `serving`."""

    PROGRAM = [CULLY]  # noqa: RUF012
    server = _news = None

    def _fork(self, order, files):
        ours, theirs = socket.socketpair()
        with ours, theirs:
            socket.send_fds(self.server, [b"!"], [theirs.fileno(), *files])
            ours.sendall(json.dumps(order).encode() + b"\n")
            self._news = ours.makefile("rb", buffering=0)
            return int(self._news.readline())

    def poll(self):
        with contextlib.suppress(subprocess.TimeoutExpired):
            return self.wait(0)

    def wait(self, timeout=None):
        if self._news and self.returncode is None:
            (ended := select.poll()).register(self._news, select.POLLIN)
            if not ended.poll(None if timeout is None else max(timeout, 0) * 1000):
                raise subprocess.TimeoutExpired(self.args, timeout)
            with self._news:
                self.returncode = int(self._news.readline())
        return super().wait(timeout)


@contextlib.contextmanager
def serving():
    Warm.server, theirs = socket.socketpair()
    with theirs:
        process = subprocess.Popen([sys.executable, "-P", __file__], stdin=theirs, env=AT_START, cwd="/")
    with process, Warm.server:
        yield


class _WithRecorder(_Forking):
    """The `Popen` of a forked command, which forks its recorder in turn."""

    PROGRAM = RECORDER

    def _fork(self, order, files):
        if not (pid := os.fork()):
            _run("cully.recorder.main", files, **order)
        return pid


def _run(module, files, argv, env, cwd, places, leader):
    """Become what `exec` would make of this process, and never return."""
    status = 1
    try:
        if leader:
            os.setsid()
        atexit._clear()
        signal.set_wakeup_fd(-1)
        for number in signal.valid_signals():
            if callable(signal.getsignal(number)):
                signal.signal(number, signal.SIG_DFL)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        spare = max(*places, *files) + 1
        moved = [fcntl.fcntl(file, fcntl.F_DUPFD, spare) for file in files]
        for file, place in zip(moved, places, strict=True):
            os.dup2(file, place)
        for file in set(map(int, os.listdir("/dev/fd"))).difference(places):
            os.closerange(file, file + 1)
        sys.stdin = open(0, closefd=False, errors="surrogateescape")  # noqa: SIM115
        sys.stdout = open(1, "w", closefd=False, errors="surrogateescape")  # noqa: SIM115
        sys.stderr = open(2, "w", 1, closefd=False, errors="backslashreplace")  # noqa: SIM115
        os.chdir(cwd)
        os.environ.clear()
        os.environ.update(env)
        sys.argv = argv
        sys.modules[module].main()
        status = 0
    except SystemExit as end:
        status = end.code if isinstance(end.code, int) else int(bool(end.code))
    except BaseException:
        traceback.print_exc()
    finally:
        with contextlib.suppress(BaseException):
            threading._shutdown()
            atexit._run_exitfuncs()
            sys.stdout.flush()
        os._exit(status)


def _import_cully():
    import cully

    sys.modules.update(dict.fromkeys(TOO_LARGE))
    for name in (*LIBRARIES, *(module.name for module in pkgutil.walk_packages(cully.__path__, "cully."))):
        with contextlib.suppress(ModuleNotFoundError):
            importlib.import_module(name)
    for name in TOO_LARGE:
        del sys.modules[name]


def _serve():
    """Each caller is told its command's process id, and later its exit code."""
    _import_cully()
    subprocess.Popen = _WithRecorder
    gc.freeze()
    tests, callers = socket.socket(fileno=0), {}

    def tell_endings():
        for pid in list(callers):
            ended, status = os.waitpid(pid, os.WNOHANG)
            if ended:
                with callers.pop(pid) as caller, contextlib.suppress(OSError):
                    caller.sendall(b"%d\n" % os.waitstatus_to_exitcode(status))

    woken, waker = socket.socketpair()
    waker.setblocking(False)
    signal.set_wakeup_fd(waker.fileno())
    signal.signal(signal.SIGCHLD, lambda *_: None)
    while True:
        if woken in select.select([tests, woken], [], [])[0]:
            woken.recv(4096)
            tell_endings()
            continue
        message, files, _, _ = socket.recv_fds(tests, 1, 16)
        if not message:
            return
        caller = socket.socket(fileno=files.pop(0))
        with caller.makefile("rb") as orders:
            line = orders.readline()
        with contextlib.suppress(OSError, ValueError):  # its test was stopped meanwhile
            if (order := json.loads(line))["argv"][1:] == ["mcp"]:
                importlib.import_module("cully.memory.server")
            if not (pid := os.fork()):
                _run("cully.__main__", files, **order)
            callers[pid] = caller
            caller.sendall(b"%d\n" % pid)
        for file in files:
            os.close(file)


if __name__ == "__main__":
    _serve()
