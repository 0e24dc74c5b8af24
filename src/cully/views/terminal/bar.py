"""The health bar: one row that gives up its least important words as the window narrows."""

from cully.base.text import clip, counted, duration, printable
from cully.views.terminal.options import Options
from cully.views.terminal.style import Span, cells, row
from cully.views.terminal.view import View

CONTEXT_CAUTION, CONTEXT_WARNING = 75, 90

# The bar brings its own background, so that it reads the same in light and dark themes.
_BASE, _FAINT = "48;5;236;38;5;252", "38;5;243"
_RED, _YELLOW, _GREEN, _CYAN = "1;91", "93", "92", "96"
_SEPARATOR = (" │ ", _FAINT)

# Each mention moves a part to its next, shorter wording, or drops it if it has none.
_GIVING_UP = (
    *("check", "advice", "context", "edits", "verdict", "project", "time", "project", "agent", "check"),
    *("advice", "context", "limit", "edits", "check", "project", "project", "advice", "verdict", "loop"),
)


def render(view: View, columns: int, options: Options, now: float) -> bytes:
    parts = _parts(view._replace(verified=False) if view.problem else view, options, now)
    for name in _GIVING_UP:
        if cells(_joined(parts)) < columns:
            break
        if name in parts and (len(parts[name]) > 1 or len(parts) > 1):
            parts[name] = parts[name][1:]
            if not parts[name]:
                del parts[name]
    return row(_joined(parts), columns, options, _BASE)


def seconds_until_change(view: View, now: float) -> float:
    """The clock shows minutes."""
    return 60 - (now - view.started) % 60


def _joined(parts: dict[str, list[Span]]) -> list[Span]:
    spans = [span for wordings in parts.values() for span in (_SEPARATOR, wordings[0])]
    return [(" ", ""), *spans[1:]]


def _parts(view: View, options: Options, now: float) -> dict[str, list[Span]]:
    """In the order shown, each with its wordings from the longest down."""
    parts = {
        "agent": ("1", [_short(view.agent, 20)]),
        "project": ("", _project(view)),
        "time": ("", [duration(now - view.started)]),
        "problem": (_RED, [f"⚠ {_short(view.problem, 32)}"] if view.problem else []),
        "context": _context(view.context_percent),
        "limit": (
            _RED if view.nearly_out else _YELLOW,
            [_short(view.low_limit, 20)] if view.low_limit else [],
        ),
        "loop": (
            "" if view.loop_moving_on else _RED,
            [f"⚠ Loop {view.loop_count}x"] if view.loop_count else [],
        ),
        "edits": (_YELLOW, _edits(view)),
        "check": _check(view),
        "verdict": _verdict(view),
        "advice": (_CYAN, _advice(view.announced, options.key_name)),
    }
    return {name: [(text, style) for text in texts] for name, (style, texts) in parts.items() if texts}


def _short(name: str, limit: int) -> str:
    return clip(printable(name), limit)


def _project(view: View) -> list[str]:
    def wording(project: int, branch: int) -> str:
        suffix = f":{_short(view.branch, branch)}" if view.branch and branch else ""
        return _short(view.project, project) + suffix

    return [wording(60, 60), wording(32, 16), wording(32, 0), wording(20, 0)]


def _context(percent: int | None) -> tuple[str, list[str]]:
    if percent is None:
        return "", []
    style = _RED if percent >= CONTEXT_WARNING else _YELLOW if percent >= CONTEXT_CAUTION else ""
    return style, [f"context {percent}%", f"ctx {percent}%"]


def _edits(view: View) -> list[str]:
    if view.unchecked_edits:
        return [counted(view.unchecked_edits, "unchecked edit"), f"{view.unchecked_edits:,} unchecked"]
    return ["unchecked changes", "unchecked"] if view.stale and not view.verified else []


def _check(view: View) -> tuple[str, list[str]]:
    if view.last_check is None:
        return "", []
    mark, style = {"passed": ("✓", _GREEN), "failed": ("✕", _RED), "unknown": ("?", _YELLOW)}[view.last_check]
    if view.last_check == "passed" and (_edits(view) or not view.verified):
        style = ""  # it does not speak for all of the code as it is now
    label = _short(view.last_check_label or "check", 20)
    return style, [f"{mark} {label} {view.last_check}", *[f"{mark} {view.last_check}"] * 2]


def _verdict(view: View) -> tuple[str, list[str]]:
    if view.doubt:
        return _YELLOW, [f"not verified: {view.doubt}", "not verified"]
    said_already = view.last_check == "passed" and not _edits(view)
    return _GREEN, ["✓ verified"] if view.verified and not said_already else []


def _advice(announced: int, key_name: str) -> list[str]:
    if not announced:
        return []
    return [f"● advice ({key_name or 'cully suggestions'})", f"● advice {key_name}".rstrip(), f"● {key_name}"]
