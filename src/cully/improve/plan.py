"""A planner's reply, which is untrusted, turned into the little that a plan may hold."""

import contextlib
import json
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from cully import guidance
from cully.base.credentials import find_credential
from cully.base.errors import CullyError
from cully.base.text import clip, printable

MAX_PLAN_BYTES = 12 * 1024

_FIELDS = ("rules", "skill", "notes", "code_defect")
_SKILL_FIELDS = ("name", "description", "body")
_OTHER_NAMES = {
    **dict.fromkeys(("rule", "add_rules", "new_rules", "skill_rules"), "rules"),
    **dict.fromkeys(("note", "summary", "explanation"), "notes"),
    **dict.fromkeys(("content", "instructions"), "body"),
    "skills": "skill",
}
_NEVER = {"mcp": "MCP servers", "server": "MCP servers", "command": "commands", "hook": "hooks"}
_FOLDER_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}")
_RULE_ID = re.compile(r"[a-z][a-z0-9-]{1,63}")
_FRONT_MATTER = re.compile(r"\A---[ \t]*\n(.*?)\n---[ \t]*(?:\n|\Z)", re.DOTALL)
# An agent runs these as shell commands when it loads a skill.
_EMBEDDED_COMMAND = re.compile(r"(?<!\w)!`|^[ \t]*`{3,}[ \t]*!", re.MULTILINE)


class Refused(CullyError):
    def __init__(self, reason: str) -> None:
        super().__init__(
            f"The plan was refused: {reason}.", "Nothing was written, and the proposal stays pending."
        )


class Skill(NamedTuple):
    name: str
    text: str


class Plan(NamedTuple):
    rules: tuple[str, ...] = ()
    """Whole lines of SKILL.md."""
    skill: Skill | None = None
    notes: str = ""
    code_defect: bool = False
    ignored: tuple[str, ...] = ()
    """What else the planner asked for."""


class Write(NamedTuple):
    path: Path
    text: str
    whole: bool
    """The text is the whole file, and not added to its end."""


class Draft(NamedTuple):
    """A plan that passed every check, and exactly what approving it would write."""

    number: int
    plan: Plan
    writes: tuple[Write, ...]


def is_skill_name(name: str) -> bool:
    return bool(_FOLDER_NAME.fullmatch(name)) and name.lower() != guidance.SKILL_NAME


def _as_asked(fields: dict[str, Any]) -> dict[str, Any]:
    """With the names that the prompt uses. A name that is there already keeps its value."""
    names = {key: _OTHER_NAMES.get(key.lower(), key.lower()) for key in fields}
    return {key if names[key] in fields else names[key]: value for key, value in fields.items()}


def _document(reply: str) -> dict[str, Any]:
    """The plan's object, with or without a code fence or a sentence around it; or else bare rules."""
    position = 0
    for start in [match.start() for match in re.finditer(r'\{\s*"', reply)][:50]:
        with contextlib.suppress(ValueError, RecursionError):
            if start >= position:
                found, position = json.JSONDecoder(strict=False).raw_decode(reply, start)
                if isinstance(found.get("plan"), dict):
                    found = {**found.pop("plan"), **found}
                found = _as_asked(found)
                if any(key in _FIELDS or _forbidden_kind(key) for key in found):
                    return found
    if rules := [line for line in reply.splitlines() if guidance.rule_ids(line)]:
        return {"rules": rules, "other text": len(" ".join(rules).split()) < len(reply.split())}
    raise Refused("the reply holds no plan in the form that was asked for")


def _strings(document: object) -> Iterator[str]:
    waiting = [document]
    while waiting:
        value = waiting.pop()
        if isinstance(value, str):
            yield value
        elif isinstance(value, dict | list):
            waiting += [*value, *value.values()] if isinstance(value, dict) else value


def _text(value: object, what: str) -> str:
    if not isinstance(value, str | None):
        raise Refused(f"{what} is not text")
    return (value or "").replace("\r\n", "\n").expandtabs(4).strip()


def _visible(text: str, what: str) -> str:
    """What is approved must be what was seen."""
    hidden = any(unicodedata.category(each) == "Cf" and each not in "\u200c\u200d" for each in text)
    if hidden or any(printable(line) != line for line in text.split("\n")):
        raise Refused(f"{what} holds control or invisible characters")
    if _EMBEDDED_COMMAND.search(text):
        raise Refused(f"{what} holds a command that an agent would run on loading it")
    return text


def _rule(entry: object) -> str:
    fields = entry if isinstance(entry, dict) else {"text": entry}
    name = _text(fields.get("id"), "a rule's id").strip("[]").lower()
    words = re.sub(r"^[-*+] ", "", " ".join(_text(fields.get("text", fields.get("rule")), "a rule").split()))
    if name and not _RULE_ID.fullmatch(name):
        raise Refused("a rule's id is not made of letters, digits and hyphens")
    if not (words := words.removeprefix(f"[{name}]").strip() if name else words):
        raise Refused("a rule has no words")
    if "<!--" in words:
        raise Refused("a rule holds a comment, which could hide other rules")
    return _visible(f"- [{name}] {words}" if name else f"- {words}", "a rule")


def _skill(entry: object, ignored: list[str]) -> Skill:
    if isinstance(entry, list) and len(entry) == 1:
        entry = entry[0]
    if not isinstance(entry, dict):
        raise Refused("a plan may hold one skill, with a name, a description and a body")
    entry = _as_asked(entry)
    name = entry.get("name")
    if isinstance(name, str) and name.lower() == guidance.SKILL_NAME:
        raise Refused(f"the skill name {guidance.SKILL_NAME} is Cully's own")
    if not isinstance(name, str) or not is_skill_name(name):
        raise Refused(f"the skill name {clip(printable(json.dumps(name)), 60)} is not a plain folder name")
    body = _text(entry.get("body"), "the skill's body")
    stated = " ".join(_text(entry.get("description"), "the skill's description").split())
    description = stated or guidance.description(f"{body}\n")
    ignored += _extras(entry, _SKILL_FIELDS)
    # Front matter can grant tools and declare hooks, so only Cully writes it.
    if header := _FRONT_MATTER.match(body):
        ignored += _extras(dict.fromkeys(re.findall(r"(?m)^([\w-]+):", header[1]), True), _SKILL_FIELDS)
        body = body[header.end() :].strip()
    if not body:
        raise Refused("the skill has no body")
    quoted = json.dumps(_visible(description, "the skill"), ensure_ascii=False)
    return Skill(name, f"---\nname: {name}\ndescription: {quoted}\n---\n\n{_visible(body, 'the skill')}\n")


def _forbidden_kind(key: str) -> str | None:
    return next((kind for word, kind in _NEVER.items() if word in key.lower()), None)


def _extras(fields: dict[str, Any], known: tuple[str, ...]) -> list[str]:
    keys = [key for key, value in fields.items() if value and key not in known]
    return [_forbidden_kind(key) or f"`{clip(printable(key), 30)}`" for key in keys]


def _refuse_credentials(texts: list[str]) -> None:
    if kind := next(filter(None, map(find_credential, texts)), None):
        raise Refused(f"it holds what looks like {kind}")


def parse_plan(reply: str) -> Plan:
    if (size := len(reply.encode(errors="replace"))) > MAX_PLAN_BYTES:
        raise Refused(f"it is {size:,} bytes, over the limit of {MAX_PLAN_BYTES // 1024} KiB")
    document = _document(reply)
    _refuse_credentials([reply, *_strings(document)])  # decoded too: an escape can hide one
    ignored = _extras(document, _FIELDS)
    notes = "\n".join(reversed(list(_strings(document.get("notes"))))).strip()
    if document.get("code_defect") in (True, "true"):
        return Plan(notes=notes, code_defect=True, ignored=tuple(dict.fromkeys(ignored)))
    entries = document.get("rules") or []
    rules = tuple(dict.fromkeys(map(_rule, entries if isinstance(entries, list) else [entries])))
    skill = _skill(document["skill"], ignored) if document.get("skill") else None
    return Plan(rules, skill, notes, False, tuple(dict.fromkeys(ignored)))
