"""Live Git state, through Git's own command with a time limit and without taking locks."""

import contextlib
import os
import signal
import subprocess
import time
from pathlib import Path
from typing import Literal, NamedTuple

from cully.config.settings import own_environment

TIME_LIMIT = 5.0

# A caller's variables (a Git hook's, for example) would point Git at another repository.
_REDIRECTING = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")
_ONLY_LOOKING = {
    "GIT_OPTIONAL_LOCKS": "0",  # so that index.lock is never held against the agent
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_NO_LAZY_FETCH": "1",  # a partial clone would fetch what it lacks
    "GIT_ALLOW_PROTOCOL": "",  # the same, for a Git that does not know that
    "GIT_NO_REPLACE_OBJECTS": "1",  # a push sends the real ones
    "LC_ALL": "C",
}

# These say where the user's own configuration is, which holds the files that they ignore.
_USERS_FILES = ("XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM")
# An unpacked archive brings a configuration of its own, so no program that one names may run.
_NO_PROGRAMS = ("core.fsmonitor=false", "log.showSignature=false")
# These compare no file and write no index, so they need not ask which filters and hooks there are.
_STARTS_NOTHING = (
    "cat-file", "check-attr", "check-ignore", "config", "diff-tree", "for-each-ref", "init", "log",
    "ls-files", "ls-tree", "merge-base", "remote", "rev-list", "rev-parse",
)  # fmt: skip
# These would start a Git in each submodule, with its own filters. `has_changes` looks there instead.
_ENTERS_SUBMODULES = ("status", "diff", "diff-index", "diff-files")
_TURNED_OFF = {"filter": ("clean=", "smudge=", "process=", "required=false"), "hook": ("enabled=false",)}

ChangeKind = Literal["added", "modified", "deleted", "renamed", "untracked", "conflicted"]


class Change(NamedTuple):
    path: str
    kind: ChangeKind
    origin: str | None = None
    """The old name of a renamed file."""


class GitState(NamedTuple):
    branch: str | None
    """None when HEAD is detached."""
    head: str | None
    """None before the first commit."""
    changes: tuple[Change, ...]

    @property
    def position(self) -> str:
        """The branch, or the short commit id when there is none."""
        return self.branch or (self.head or "")[:7]


class GitFailed(Exception):
    def __init__(self, how: Literal["missing", "slow", "refused"], words: str = "") -> None:
        """`words` are the first line of Git's complaint, which is untrusted."""
        super().__init__(how)
        self.how, self.words = how, words


def _named_programs(root: Path, time_limit: float, only_here: bool) -> list[str]:
    """The settings that turn off each filter and hook."""
    words = ("config", "-z", "--name-only", "--get-regexp", r"^(filter|hook)\..*\.")
    try:
        keys = split_names(ask_git(root, *words, time_limit=time_limit, only_here=only_here))
    except GitFailed as failure:
        if failure.how != "refused" or failure.words:
            raise
        keys = []
    names = {key.rpartition(".")[0] for key in keys}
    if any("=" in name for name in names):  # which `-c` cannot name
        raise GitFailed("refused", "a filter or hook in its configuration has = in its name")
    turned_off = (f"{name}.{off}" for name in names for off in _TURNED_OFF[name.partition(".")[0]])
    return [f"core.hooksPath={os.devnull}", *turned_off]


def _harmless(root: Path, words: tuple[str, ...], time_limit: float, only_here: bool) -> list[str]:
    verb = next(at for at, word in enumerate(words) if word[:1] != "-" and words[at - 1 : at] != ("-c",))
    opens_no_file = words[verb] in _STARTS_NOTHING or words[verb : verb + 2] == ("diff-index", "--cached")
    off = [] if opens_no_file else _named_programs(root, time_limit, only_here)
    shallow = ["--ignore-submodules=dirty"] * (words[verb] in _ENTERS_SUBMODULES)
    options = (word for setting in (*_NO_PROGRAMS, *off) for word in ("-c", setting))
    return [*options, *words[: verb + 1], *shallow, *words[verb + 1 :]]


def ask_git(
    root: Path,
    *words: str,
    feed: bytes = b"",
    time_limit: float = TIME_LIMIT,
    only_here: bool = False,
    index: Path | None = None,
    strict: bool = False,
) -> bytes:
    """Git's output. With `only_here`, a repository around `root` does not answer for a broken one in it.

    With `strict` any complaint is a failure, since Git may pass over a file that it cannot see.
    """
    began, words = time.monotonic(), tuple(_harmless(root, words, time_limit, only_here))
    environment = {
        name: value for name, value in own_environment(*_USERS_FILES).items() if name not in _REDIRECTING
    }
    if only_here:
        environment["GIT_CEILING_DIRECTORIES"] = str(root.parent)
    if index:
        environment["GIT_INDEX_FILE"] = str(index)
    try:
        process = subprocess.Popen(
            ["git", *words],
            cwd=root,
            env=environment | _ONLY_LOOKING,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
    except OSError as error:
        raise GitFailed(
            "missing" if isinstance(error, FileNotFoundError) else "refused", error.strerror or ""
        ) from None
    with process:
        try:
            output, complaint = process.communicate(feed, timeout=began + time_limit - time.monotonic())
        except subprocess.TimeoutExpired:
            raise GitFailed("slow") from None
        finally:
            if process.returncode is None:
                with contextlib.suppress(OSError):
                    os.killpg(process.pid, signal.SIGKILL)
    if process.returncode or (strict and complaint):
        raise GitFailed("refused", os.fsdecode(complaint).partition("\n")[0])
    return output


def run_git(root: Path, *words: str, feed: bytes = b"", time_limit: float = TIME_LIMIT) -> bytes | None:
    """Git's output, or None if it is missing, fails or takes too long."""
    try:
        return ask_git(root, *words, feed=feed, time_limit=time_limit)
    except GitFailed:
        return None


def split_names(output: bytes) -> list[str]:
    """The fields of output that Git wrote with `-z`."""
    return os.fsdecode(output).split("\0")[:-1]


def _ordinary_change(entry: str) -> Change:
    fields = entry.split(" ", 8)
    flags = fields[1]
    return Change(fields[8], "deleted" if "D" in flags else "added" if "A" in flags else "modified")


def _submodules(root: Path) -> list[str]:
    """Those that are checked out, and really lie below `root`."""
    if not os.path.isfile(root / ".gitmodules"):
        return []
    words = ("config", "-z", "--file=.gitmodules", "--get-regexp", r"^submodule\..*\.path$")
    paths = (entry.partition("\n")[2] for entry in split_names(run_git(root, *words) or b""))
    top = Path(os.path.realpath(root))
    inside = (path for path in paths if top in Path(os.path.realpath(root / path)).parents)
    return [path for path in inside if os.path.lexists(root / path / ".git")]


def has_changes(root: Path, time_limit: float = TIME_LIMIT) -> bool:
    """Whether anything is uncommitted. True if Git cannot say."""
    return (state := read_state(root, time_limit)) is None or bool(state.changes)


def read_state(root: Path, time_limit: float = TIME_LIMIT) -> GitState | None:
    """Branch, HEAD and uncommitted files, or None if Git cannot say."""
    words = ("status", "--porcelain=v2", "--branch", "--no-ahead-behind", "-z", "--untracked-files=all")
    output = run_git(root, *words, time_limit=time_limit)
    if output is None:
        return None
    headers: dict[str, str] = {}
    changes: dict[str, Change] = {}
    entries = iter(split_names(output))
    for entry in entries:
        match entry[:1]:
            case "#":
                name, _, headers[name] = entry[2:].partition(" ")
                continue
            case "1":
                change = _ordinary_change(entry)
            case "2":
                change = Change(entry.split(" ", 9)[9], "renamed", next(entries, None))
            case "u":
                change = Change(entry.split(" ", 10)[10], "conflicted")
            case _:
                change = Change(entry[2:], "untracked")
        changes[change.path] = change
    for path in _submodules(root):
        if path not in changes and has_changes(root / path, time_limit):
            changes[path] = Change(path, "modified")
    branch, head = headers.get("branch.head"), headers.get("branch.oid")
    return GitState(
        None if branch == "(detached)" else branch,
        None if head == "(initial)" else head,
        tuple(changes.values()),
    )
