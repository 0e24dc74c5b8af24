"""The advisor's reply is untrusted: keep its cause and steps, and never its confidence in them."""

import json
import re
import unicodedata
from typing import NamedTuple

from cully.base.text import clip, printable

_REPLY_LIMIT = 8000
_LINE_LIMIT = 600
_MOST_STEPS = 6

_NUMBER_WORD = (
    r"(?:a hundred|hundred|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve"
    r"|(?:thir|four|fif|six|seven|eigh|nine)teen|(?:twen|thir|for|fif|six|seven|eigh|nine)ty)"
)
_NUMBER = rf"(?:\d{{1,3}}(?:[.,]\d{{1,4}})?|\b{_NUMBER_WORD}(?:[ -]{_NUMBER_WORD})?)"
_ABOUT = r"(?:(?:about|around|roughly|approximately|over|at least) |[~<>≈] ?)?"
_PERCENT = rf"{_ABOUT}(?:{_NUMBER} ?%? ?(?:-|–|to) ?)?{_NUMBER}\+? ?(?:%|per ?cent\b|pct\b)"
_SCORE = rf"(?:{_PERCENT}|{_ABOUT}{_NUMBER}(?: ?(?:/|out of) ?\d+)?\b)"
_BELIEF = r"(?:confidence|certainty|probability|likelihood)(?: (?:level|score))?"
_CONFIDENCE = [
    (re.compile(pattern, re.IGNORECASE), replacement)
    for pattern, replacement in (
        (rf" ?[(\[][^()\[\]]{{0,80}}(?:{_PERCENT}|{_BELIEF})[^()\[\]]{{0,80}}[)\]]", ""),
        (rf"\bI(?: am|'m|’m) {_PERCENT} (?:sure|certain|confident)(?: that)?", "I think"),
        (rf"{_PERCENT} (?:sure|certain|confident)\b", "probably"),
        (rf"[,;]? ?(?:\b(?:with|at) )?(?:\b(?:an?|my) )?{_BELIEF} ?(?:[:=]|is|of) ?{_SCORE}", ""),
        (rf"[,;]? ?(?:\b(?:with|at) )?(?:\b(?:an?|my) )?{_SCORE} {_BELIEF}\b", ""),
        (rf" ?{_PERCENT}", ""),
    )
]
_CAUSE = re.compile(r"\b(?:probable|likely|root) cause\b[^:\n]{0,40}[:\n]|^cause ?[:\n]", re.I | re.M)
_STEPS = re.compile(r"\bnext steps? ?[:\n]|^steps ?[:\n]", re.I | re.M)
_DIAGNOSIS = re.compile(
    r"\b(?:(?:be)?caus|likel|probabl|fail|error|test|check|fix|try\b|(?:re)?run|loop|stuck|bug|wrong)", re.I
)
_BULLET = re.compile(r"^ *(?:\d{1,2}[.)]|[-*•]) +", re.M)


class Opinion(NamedTuple):
    """Printable lines."""

    cause: str
    steps: list[str]
    as_asked: bool = True
    """False when the reply is prose that does not read as a diagnosis. It is then all in `cause`."""


def without_confidence(text: str, context_percent: int | None = None) -> str:
    """Every percentage goes, but for the one that Cully measured, where it is said of the context."""
    text = "".join(c for c in unicodedata.normalize("NFKC", text) if unicodedata.category(c) != "Cf")
    text = " ".join(text.split())
    measured = (
        rf"((?i:context)(?: window| use| usage)?(?: is)?(?: at)? {context_percent}%)(?! (?:sure|lik|con))"
    )
    pieces = re.split(measured, text)
    for index in range(0, len(pieces), 2):
        for pattern, replacement in _CONFIDENCE:
            pieces[index] = pattern.sub(replacement, pieces[index])
    return re.sub(r"(?<=[.!?]) ?\.(?= |$)(?<!\.\.\.)", "", "".join(pieces)).strip(" ,;:-")


def _is_prose(text: str) -> bool:
    letters = sum(map(str.isalpha, text))
    several_words = len(re.findall(r"[^\W\d_]{2,}", text)) >= 3 or (letters >= 8 and not text.isascii())
    return several_words and letters >= len(text) / 2 and not text.startswith(("{", "[{", "<"))


def _texts(value: object) -> list[str]:
    """A model may give text, a list of texts, or objects that hold them."""
    entries = value if isinstance(value, list) else [value]
    parts = (entry.values() if isinstance(entry, dict) else [entry] for entry in entries)
    return [" ".join(part for part in each if isinstance(part, str)) for each in parts]


def _from_json(text: str) -> tuple[str, list[str]] | None:
    try:
        fields = json.JSONDecoder().raw_decode(text, text.index("{"))[0]
    except (ValueError, RecursionError):
        return None

    def named(*words: str) -> list[str]:
        return _texts(next((fields[key] for word in words for key in fields if word in key.lower()), []))

    if cause := " ".join(named("cause", "diagnosis", "summary")):
        return cause, named("step", "action", "recommend", "suggest", "next")
    return _from_words(" ".join(named("answer", "advice", "text", "content", "message")))


def _from_words(text: str) -> tuple[str, list[str]] | None:
    label = _CAUSE.search(text)
    if not label and not (_is_prose(text) and _DIAGNOSIS.search(text)):
        return None
    cause, *rest = _STEPS.split(text[label.end() if label else 0 :], maxsplit=1)
    if listed := "".join(rest):
        return cause, _BULLET.split(listed)[1:] or listed.splitlines()
    cause, *steps = [part for part in _BULLET.split(cause) if part.strip()] or [""]
    return cause, steps


def read_reply(reply: str, context_percent: int | None = None) -> Opinion | None:
    """None for nonsense: nothing, or nothing that reads as words."""
    text = re.sub(r"(?m)^```\w*$|^#+ |\*\*", "", reply[:_REPLY_LIMIT].replace("\r\n", "\n")).strip()
    parsed = _from_json(text) or _from_words(text)
    cause, steps = parsed or (text, [])
    cause, *steps = (without_confidence(line, context_percent) for line in (cause, *steps[:_MOST_STEPS]))
    if not (any(map(str.isalpha, cause)) if parsed else _is_prose(cause)):
        return None
    cause, *steps = (clip(printable(line), _LINE_LIMIT) for line in (cause, *steps))
    return Opinion(
        cause, [step for step in steps if any(map(str.isalpha, step))], as_asked=parsed is not None
    )
