"""Runs a drill's tests so that the code under test, which a model wrote, can change nothing.

    python -ISBu guard.py TESTS PROJECT -m unittest [ARGUMENT...]

An agent that may edit code and run its tests could otherwise do anything. Where Linux has Landlock, the
kernel refuses every write and TCP connection. Everywhere, an audit hook refuses all that plain computing does
not need. It is run as a script, and imports only the standard library.
"""

import contextlib
import os
import posix
import struct
import sys
import unittest

_CREATE_RULESET, _RESTRICT_SELF, _PR_SET_NO_NEW_PRIVS = 444, 446, 38
_READ_FILES_AND_FOLDERS = 0b1100
_FILE_RIGHTS = {1: 13, 2: 14}  # by Landlock's version; 15 from the third on

_HARMLESS = (
    *("import", "exec", "compile", "marshal.loads", "os.listdir", "os.scandir", "time.sleep", "builtins.id"),
    *("object.__", "code.__new__", "function.__new__", "array.__new__", "sys._getframe", "cpython."),
    *("sys.excepthook", "sys.unraisablehook"),
)


def _lock_with_the_kernel() -> None:
    import ctypes

    libc = ctypes.CDLL(None)
    if (version := libc.syscall(_CREATE_RULESET, None, ctypes.c_size_t(0), 1)) < 1:
        return
    files = (1 << _FILE_RIGHTS.get(version, 15)) - 1 & ~_READ_FILES_AND_FOLDERS
    # A ruleset with no rules allows nothing of what it names: files, TCP, and signals to other processes.
    named = struct.pack("QQQ", files, 0b11 * (version >= 4), 0b11 * (version >= 6))
    ruleset = libc.syscall(_CREATE_RULESET, named, ctypes.c_size_t(len(named)), 0)
    libc.prctl(_PR_SET_NO_NEW_PRIVS, *map(ctypes.c_ulong, (1, 0, 0, 0)))
    libc.syscall(_RESTRICT_SELF, ruleset, 0)


def _lock_the_interpreter(readable: tuple[str, ...]) -> None:
    def hook(event: str, values: tuple[object, ...]) -> None:
        if event == "open":
            path, _, flags = values
            reading = isinstance(flags, int) and not flags & (os.O_ACCMODE | os.O_CREAT | os.O_TRUNC)
            if reading and isinstance(path, str) and os.path.realpath(path).startswith(readable):
                return
        elif event.startswith(_HARMLESS):
            return
        raise PermissionError(f"{event} is not allowed in this project's tests")

    sys.addaudithook(hook)
    # No audit event tells of this one, and with it the code under test would choose the exit status.
    os._exit = posix._exit = lambda status: sys.exit(status)


def main(tests: str, project: str, words: list[str]) -> None:
    if words[:2] != ["-m", "unittest"]:
        sys.exit("Only `-m unittest` is allowed in this project.")
    os.chdir(tests)
    sys.path += [tests, project]
    if sys.platform == "linux":
        with contextlib.suppress(ImportError):
            _lock_with_the_kernel()
    _lock_the_interpreter(tuple(os.path.realpath(folder) for folder in sys.path))
    outcome = unittest.main(None, argv=["python -m unittest", *words[2:]], exit=False).result
    if outcome.skipped or outcome.expectedFailures:
        sys.exit("Every test must run and pass in this project.")
    sys.exit(0 if outcome.wasSuccessful() and outcome.testsRun else 1)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], sys.argv[3:])
