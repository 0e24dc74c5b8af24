"""Which memory a folder uses, and where in Git a note is being saved."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from cully.memory.note import storable
from cully.tree.git import run_git
from cully.tree.project import Project, find_repository

_URL = re.compile(
    r"(?P<scheme>[\w+.-]+)://(?:.*@(?=[^/]*/))?(?P<host>\[[^\]]*\]|[^/:]*)(?::(?P<port>\d*))?(?P<path>.*)"
)
_SCP = re.compile(r"(?:[^/]*@)?(?P<host>\[[^\]]*\]|[^/:]+):(?P<path>.*)")
_DEFAULT_PORTS = ("22", "80", "443", "9418")
_CASELESS_HOSTS = ("github.com", "gitlab.com", "bitbucket.org")

_remotes: dict[tuple[Project, bytes], str] = {}


class Place(NamedTuple):
    root: Path
    folder: str
    """The main work tree, which names the project until it has a remote."""
    remote: str | None = None
    branch: str | None = None
    """None outside Git and on a detached HEAD, whose name would change with every commit."""
    head: str | None = None

    @property
    def project(self) -> str:
        return self.remote or self.folder

    def has_any(self, commits: Iterable[str]) -> bool | None:
        """None if Git does not say."""
        if not find_repository(self.root).repository:
            return False
        found = run_git(self.root, "cat-file", "--batch-check", feed="\n".join(commits).encode())
        return None if found is None else b" commit " in found


def is_local(project: str) -> bool:
    """Whether a project's name is a path, which means nothing on another machine."""
    return project.startswith(("/", "file:"))


def _spelled(path: str | Path) -> str:
    return os.fsencode(path).decode(errors="backslashreplace")


def remote_name(url: str, folder: Path) -> str:
    """One name for every way of writing a remote, without credentials: `github.com/owner/name`."""
    match = _URL.fullmatch(url) or _SCP.fullmatch(url)
    if not match or url.startswith("file://"):
        path = os.path.realpath(folder / os.path.expanduser(url.removeprefix("file://")))
        return f"file:{_spelled(path).removesuffix('/.git')}"
    host, port = match["host"].lower(), match.groupdict().get("port")
    path = re.split("[?#]", match["path"])[0].strip("/").removesuffix(".git")
    address = f"{host}:{port}" if port and port not in _DEFAULT_PORTS else host
    return _spelled(f"{address}/{path.lower() if host in _CASELESS_HOSTS else path}")


def _git(project: Project, *words: str) -> str:
    return os.fsdecode(run_git(project.root, *words) or b"").strip()


def _remote(project: Project, folder: Path) -> str | None:
    """Git is asked again only when the repository's config file has changed."""
    try:
        config = (Path(project.repository or "") / "config").read_bytes()
    except OSError:
        return None
    if (project, config) not in _remotes and re.search(rb"(?i)\[(remote|include)", config):
        listed = _git(project, "remote", "--verbose")
        if urls := dict(re.findall(r"^(\S+)\t(.+) \(fetch\)", listed, re.MULTILINE)):
            _remotes[project, config] = remote_name(urls.get("origin") or urls[min(urls)], folder)
    return _remotes.get((project, config))


def find_place(start: str | Path, *, with_head: bool = False) -> Place:
    project = find_repository(start)
    if not (repository := project.repository):
        return Place(project.root, _spelled(project.root))
    folder = repository.parent if repository.name == ".git" else repository
    branch = project.branch()
    if branch is None or re.fullmatch("[0-9a-f]{7}", branch):  # only Git can tell a branch from a commit
        branch = _git(project, "symbolic-ref", "--quiet", "HEAD").removeprefix("refs/heads/")
    head = _git(project, "rev-parse", "--quiet", "--verify", "HEAD") if with_head else ""
    return Place(
        project.root, _spelled(folder), _remote(project, folder), storable(branch) or None, head or None
    )
