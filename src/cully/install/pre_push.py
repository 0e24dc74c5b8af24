"""Git's pre-push hook. Whatever hook is there goes on working, and gets Git's input whole.

The hook itself names nothing of this machine, since its folder may be committed, or shared by repositories.
It calls a script in the repository's Git directory, and does nothing where there is none.
"""

import contextlib
import os
import re
import sys
from pathlib import Path

from cully.base.errors import CullyError
from cully.config.home import write_atomic
from cully.install import shims
from cully.tree.git import run_git
from cully.tree.project import Project

_SCRIPT_NAME = "cully-pre-push"
_BLOCK = f"""# >>> cully verify --push. To take it out: cully init --pre-push --undo
cully_script="$(git rev-parse --git-common-dir)/{_SCRIPT_NAME}"
if [ -x "$cully_script" ] && cully_refs=$(command -p cat) && [ -n "$cully_refs" ]; then
    printf '%s\\n' "$cully_refs" | "$cully_script" || exit 1
    exec <<CULLY
$cully_refs
CULLY
fi
# <<< cully
""".encode()
_OUR_BLOCK = re.compile(rb"(?ms)^# >>> cully verify --push.*?^# <<< cully\n")
_OPENING = b"#!/bin/sh\n# Written by Cully.\n"
_KEPT = "hooks-before-cully"
_CALL_KEPT = f"""kept="${{0%/*}}/../{_KEPT}/pre-push"
[ ! -x "$kept" ] || exec "$kept" "$@"
""".encode()
_SHELL = re.compile(rb"#! *\S*(?:/env +|/)(?:ba|da|z|k)?sh\b.*\n")
_SCRIPT = """export CULLY_HOME="${CULLY_HOME:-$home}"
[ ! -x "$installed" ] || exec "$installed" -P -m cully verify --push
command -v cully >/dev/null && exec cully verify --push
echo "Cully is not installed, so this push cannot be judged. To push without it, remove $0" >&2
exit 1
"""


def hook_path(project: Project) -> Path:
    """Raises CullyError outside a repository."""
    folder = run_git(project.root, "rev-parse", "--git-path", "hooks") if project.git_dir else None
    if not folder:
        raise CullyError(f"{project.root} is no Git repository, so it has no hooks.", exit_code=2)
    hooks = project.root / os.fsdecode(folder.removesuffix(b"\n"))
    if hooks.exists() and not hooks.is_dir():
        raise CullyError(f"Git's hooks are off: core.hooksPath is {hooks}.", "Unset it, and run this again.")
    # husky writes the folder `_` anew at each install, and runs the files above it.
    return (hooks.parent if hooks.name == "_" and (hooks / "h").is_file() else hooks) / "pre-push"


def text_of(hook: Path) -> bytes:
    with contextlib.suppress(OSError):
        return hook.read_bytes() if hook.is_file() else b""
    return b""


def _script_path(project: Project) -> Path:
    return (project.repository or project.root) / _SCRIPT_NAME


def _kept_path(hook: Path) -> Path:
    return hook.parent.resolve().parent / _KEPT / hook.name


def _keep(hook: Path, kept: Path) -> None:
    """A program may go by its own name, its depth or the files beside it, so it keeps all three."""
    kept.parent.mkdir()
    hook.rename(kept)
    for other in hook.parent.resolve().iterdir():
        (kept.parent / other.name).symlink_to(Path("..", other.parent.name, other.name))


def _put_back(hook: Path, kept: Path) -> None:
    kept.rename(hook)
    for link in filter(Path.is_symlink, list(kept.parent.iterdir())):
        link.unlink()
    with contextlib.suppress(OSError):  # the hook may have left files of its own there
        kept.parent.rmdir()


def _rewrite(hook: Path, text: bytes) -> None:
    write_atomic(hook, text, hook.stat().st_mode & 0o777)


def install(project: Project, home: Path) -> None:
    """Raises OSError."""
    hook, script = hook_path(project), shims.script(_SCRIPT, home=str(home), installed=sys.executable)
    text, kept = text_of(hook), _kept_path(hook)
    hook.parent.mkdir(parents=True, exist_ok=True)
    write_atomic(_script_path(project), script, 0o755)
    by_husky, first_line = (hook.parent / "_" / "h").is_file(), _SHELL.match(text)
    if _OUR_BLOCK.search(text):
        return
    if not os.path.lexists(hook):
        write_atomic(hook, _OPENING + _BLOCK, 0o755)
    elif not hook.is_symlink() and (by_husky or (first_line and os.access(hook, os.X_OK))):
        start = first_line.end() if first_line else 0
        _rewrite(hook, text[:start] + _BLOCK + text[start:])
    elif os.path.lexists(kept.parent):
        raise CullyError(
            f"{kept.parent} is from an earlier hook, so nothing was changed.", "Move it away first."
        )
    else:
        _keep(hook, kept)
        write_atomic(hook, _OPENING + _BLOCK + _CALL_KEPT, 0o755)


def remove(project: Project) -> bool:
    """Whether there was anything to remove. Raises OSError."""
    hook, script = hook_path(project), _script_path(project)
    text, was_there = text_of(hook), script.exists()
    script.unlink(missing_ok=True)
    ours = any(hook.resolve().is_relative_to(place) for place in (project.root, script.parent))
    if not ours or not _OUR_BLOCK.search(text):  # other repositories may be using it
        return was_there
    rest = _OUR_BLOCK.sub(b"", text)
    if rest not in (_OPENING, _OPENING + _CALL_KEPT):
        _rewrite(hook, rest)
        return True
    hook.unlink()
    if os.path.lexists(kept := _kept_path(hook)):
        _put_back(hook, kept)
    return True
