"""The only two kinds of file that an approved plan may touch: Cully's SKILL.md, and one skill beside it."""

import contextlib
import os
import re
import stat
from collections.abc import Callable, Collection, Sequence
from pathlib import Path

from cully import guidance
from cully.base.encoding import encoding_of
from cully.base.errors import CullyError
from cully.config.home import private_folder, write_atomic
from cully.improve.plan import Refused, Skill, is_skill_name
from cully.install import wiring
from cully.journal.store import names_in


def skill_file(home: Path, name: str) -> Path:
    return home / "skills" / name / "SKILL.md"


def _stays_inside(home: Path, path: Path) -> bool:
    return Path(os.path.realpath(path)).is_relative_to(Path(os.path.realpath(home)) / "skills")


def check_rules_file(home: Path) -> None:
    path = guidance.skill_path(home)
    if not _stays_inside(home, path):
        raise Refused(f"{path} leads through a symbolic link out of the skills folder")
    if os.path.lexists(path) and not path.is_file():
        raise Refused(f"{path} is not a file")


def check_skill_place(home: Path, name: str, own_texts: Collection[str]) -> None:
    """`own_texts` are what this proposal wrote under that name before, which it may replace."""
    path = skill_file(home, name)
    if path.is_symlink() or path.parent.is_symlink() or not _stays_inside(home, path):
        raise Refused(f"{path} leads through a symbolic link")
    # Letter case is ignored, as the usual file system of macOS does.
    taken = [entry for entry in names_in(home / "skills") if entry.lower() == name.lower()]
    ours = taken == [name] and own_texts and (not path.exists() or guidance.read_text(path) in own_texts)
    if taken and not ours:
        raise Refused(f"it would overwrite the skill {taken[0]}, which is already in {home / 'skills'}")


def _markers(number: int) -> tuple[str, str]:
    return f"<!-- added by cully improve, proposal {number} -->", f"<!-- end of proposal {number} -->"


def block(number: int, rules: Sequence[str]) -> str:
    opening, closing = _markers(number)
    return "\n".join([opening, *rules, closing, ""])


def _edit_rules_file(home: Path, edit: Callable[[str], str]) -> None:
    """Every byte that `edit` leaves alone stays, whatever the file's encoding."""
    path = Path(os.path.realpath(guidance.skill_path(home)))
    data = path.read_bytes()
    encoding = encoding_of(data)
    errors = "surrogateescape" if encoding.startswith("utf-8") else "surrogatepass"
    try:
        edited = edit(data.decode(encoding, errors)).encode(encoding, errors)
    except UnicodeError:
        raise CullyError(f"{path} is damaged.", "Save it again as UTF-8.") from None
    if edited != data:
        write_atomic(path, edited, stat.S_IMODE(path.stat().st_mode))


def add_rules(home: Path, number: int, rules: Sequence[str]) -> None:
    guidance.ensure_guidance(home)
    added = f"\n{block(number, rules)}"
    _edit_rules_file(home, lambda text: text + added.replace("\n", "\r\n" if "\r\n" in text else "\n"))


def remove_rules(home: Path, number: int, rules: Collection[str]) -> list[str]:
    """Returns the lines between the markers that are the user's by now, and were therefore kept."""
    opening, closing = map(re.escape, _markers(number))
    pattern = re.compile(rf"(\r?\n)?{opening}[ \t]*\r?\n((?:(?!{opening}).)*?){closing}[ \t]*(\r?\n)?", re.S)
    kept: list[str] = []

    def without(match: re.Match[str]) -> str:
        theirs = [line for line in match[2].splitlines(True) if line.strip() and line.strip() not in rules]
        kept.extend(line.strip() for line in theirs)
        before, after = match.string[: match.start()], match.string[match.end() :]
        would_join = before and not before.endswith("\n") and after and not after.startswith(("\n", "\r"))
        return (match[1] or "") + "".join(theirs) if theirs or would_join else ""

    def edit(text: str) -> str:
        text, blocks = pattern.subn(without, text)
        if not blocks:  # the markers were tidied away, so the last copy of each line goes
            for rule in rules:
                text = re.sub(rf"(?sm)\A(.*)^{re.escape(rule)}[ \t]*(?:\r?\n|\Z)", r"\1", text)
        return text

    if guidance.skill_path(home).is_file():
        if not _stays_inside(home, guidance.skill_path(home)):
            raise CullyError(
                f"{guidance.skill_path(home)} now leads through a symbolic link out of the skills folder.",
                f"Delete the lines marked `proposal {number}` from it yourself.",
            )
        _edit_rules_file(home, edit)
    return kept


def add_skill(home: Path, skill: Skill) -> None:
    path = skill_file(home, skill.name)
    private_folder(path.parent)
    write_atomic(path, skill.text.encode())


def remove_skill(home: Path, name: str, own_texts: Collection[str]) -> bool:
    """Returns False if the skill was kept, because it is no longer what was written."""
    path = skill_file(home, name)
    if not is_skill_name(name) or not _stays_inside(home, path) or path.parent.is_symlink():
        return False
    if os.path.lexists(path) and guidance.read_text(path) not in own_texts:
        return False
    for leftover in (path, *path.parent.glob(f".{path.name}.*.tmp")):
        leftover.unlink(missing_ok=True)
    with contextlib.suppress(OSError):
        path.parent.rmdir()
    return True


def refresh_delivered_rules(home: Path) -> None:
    """Every launch does this too. A running session reads the file again when its conversation restarts."""
    path = wiring.locate(home).rules
    if path.exists():
        write_atomic(path, guidance.rules_text(home).encode(), durable=False)
