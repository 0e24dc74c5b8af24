"""The guidance that reaches every agent's model: `skills/cully/SKILL.md` and the skills beside it.

The file belongs to the user once it is written. A rule is a line such as `- [recall] Call ...`:
its id stays while its words may change.
"""

import os
import re
from pathlib import Path

from cully.base.encoding import decode_text
from cully.config.home import write_private

SKILL_NAME = "cully"
REQUIRED_RULES = ("recall", "save", "check-after-edits", "visible-results")
MAX_RULES_CHARACTERS = 32_000
MAX_SKILLS = 50

_MAX_FILE_BYTES = 1024 * 1024
_MAX_DESCRIPTION = 300
_FRONT_MATTER = r"\A\s*---[ \t]*\n((?:[\w-]+:.*\n)(?:.*\n)*?)---[ \t]*(?:\n|\Z)"
_RULE = r"(?im)^[ \t]*+(?:[-*+]|\d+[.)])?[ \t]*+\[([a-z][a-z0-9-]+)\]:?[ \t]+\S"


def skill_path(home: Path) -> Path:
    return home / "skills" / SKILL_NAME / "SKILL.md"


def stock_record_path(home: Path) -> Path:
    """The stock text as it was last installed, which tells an untouched text from an edited one."""
    return home / "stock-guidance.md"


def stock_text() -> str:
    return Path(__file__).with_name("SKILL.md").read_text(encoding="utf-8")


def read_text(path: Path) -> str:
    """A Markdown file however an editor saved it; empty if it is missing or unreadable."""
    if not os.path.isfile(path):
        return ""
    try:
        with open(path, "rb") as file:
            data = file.read(_MAX_FILE_BYTES)
    except OSError:
        return ""
    return decode_text(data, "replace")


def ensure_guidance(home: Path) -> bool:
    """Write the stock guidance if there is none. Returns whether it did."""
    if os.path.lexists(skill_path(home)):
        return False
    for path, content in planned_files(home).items():
        write_private(path, content)
    return True


def planned_files(home: Path) -> dict[Path, bytes]:
    """What setup should write: the stock text if there is none, or a newer one in place of an untouched one.

    Text around the stock text, such as approved rules, is kept.
    """
    path, record, stock = skill_path(home), stock_record_path(home), stock_text().encode()
    if not os.path.lexists(path):
        return {record: stock, path: stock}
    try:
        installed, current = record.read_bytes(), path.read_bytes()
    except OSError:
        return {}
    if not installed or installed == stock or installed not in current:
        return {}
    # The record goes last, and an interrupted upgrade is not applied twice.
    interrupted = stock in current and installed in stock
    return {path: current if interrupted else current.replace(installed, stock, 1), record: stock}


def is_untouched(home: Path) -> bool:
    """Whether the file holds nothing of the user's."""
    text = read_text(skill_path(home))
    return bool(text) and text in (stock_text(), read_text(stock_record_path(home)))


def body(text: str) -> str:
    """What a model is shown: no front matter and no comments."""
    first, *rest = re.sub(_FRONT_MATTER, "", text).split("<!--")
    kept = (part.partition("-->")[2] if "-->" in part else f"<!--{part}" for part in rest)
    return re.sub(r"\n{3,}", "\n\n", first + "".join(kept)).strip()


def rule_ids(text: str) -> set[str]:
    """The ids of the rules that a model would be shown. An id with no words after it is no rule."""
    clean = text.removeprefix("\ufeff").replace("\r\n", "\n")
    return {name.lower() for name in re.findall(_RULE, body(clean))}


def rule_lines(text: str) -> dict[str, str]:
    """By id, the first line of each rule, in the order of the text."""
    found: dict[str, str] = {}
    for line in body(text).splitlines():
        for name in rule_ids(line):
            found.setdefault(name, line.strip())
    return found


def description(text: str) -> str:
    """A skill's description on one line: from its front matter, or else its first line."""
    header = re.match(_FRONT_MATTER, text)
    stated = header and re.search(r"(?im)^description:[ \t]*[>|]?[-+]?(.*(?:\n[ \t]+.*)*)", header[1])
    words = stated[1] if stated else body(text).partition("\n")[0].lstrip("# ")
    return " ".join(words.split()).strip("\"'")[:_MAX_DESCRIPTION]


def _other_skills(home: Path) -> list[str]:
    paths = sorted(path for path in (home / "skills").glob("*/SKILL.md") if path.parent.name != SKILL_NAME)
    lines = [
        f"- {path.parent.name}: {description(text)} ({path})"
        for path in paths
        if (text := read_text(path)).strip()
    ]
    if len(lines) > MAX_SKILLS:
        lines[MAX_SKILLS:] = [f"- {len(lines) - MAX_SKILLS} more are in {home / 'skills'}"]
    return lines


def rules_text(home: Path) -> str:
    """The user's rules, and a line for each other skill, as every agent's model gets them."""
    rules = body(read_text(skill_path(home)))
    if len(rules) > MAX_RULES_CHARACTERS:
        rules = f"{rules[:MAX_RULES_CHARACTERS]}\n\nThe rest is in {skill_path(home)}"
    skills = _other_skills(home)
    listing = "\n".join(["Skills (read one when it fits the task):", *skills]) if skills else ""
    text = "\n\n".join(filter(None, (rules, listing)))
    return f"{text}\n".encode(errors="replace").decode() if text else ""


def delivered_rule_ids(home: Path) -> set[str]:
    """The rules that the next launch would give an agent. Without a SKILL.md, it writes the stock one."""
    return rule_ids(rules_text(home) if os.path.lexists(skill_path(home)) else stock_text())
