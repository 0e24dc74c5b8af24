"""Claude Code's tool calls, read the same way from a hook and from a transcript."""

import re
from typing import Any

from cully.agents.fields import at, list_at, text_at, texts_at
from cully.agents.reports import FileCall, MemoryCall, OtherCall, ShellCall, ToolCall, memory_op
from cully.agents.tail import read_end
from cully.journal.event import FileOp

INTERRUPTED = "[Request interrupted by user"
"""How Claude Code begins its note that the user stopped a call or a turn."""
SENT_BACK = "Stop hook feedback:"
"""How it begins what it tells the model for a hook that refused the end of a turn."""
QUESTION_TOOLS = ("AskUserQuestion", "ExitPlanMode")

_FILE_TOOLS: dict[str, FileOp] = {
    "Read": "read",
    "NotebookRead": "read",
    "Write": "write",
    "Edit": "edit",
    "MultiEdit": "edit",
    "NotebookEdit": "edit",
}
_SHELL_FIELDS = frozenset(("stdout", "backgroundTaskId", "interrupted"))
_SEARCH_TOOLS = ("Grep", "Glob", "LS", "WebSearch")

_EXIT_LINE = re.compile(r"(?:Error: )?Exit code (-?\d{1,3})\b\n?")
_CUT_SHORT = re.compile(f"Command timed out after|{re.escape(INTERRUPTED)}")
_NEVER_RAN = re.compile(
    r"<tool_use_error>|The user doesn't want to|Permission (?:to use|for this)|Claude requested permissions"
    r"|(?:Hook )?PreToolUse:|Working directory .* was deleted"
)
_CUT = re.compile(r"^\.\.\. \[\d+ \w+ truncated\] \.\.\.$", re.MULTILINE)
_FOLDER_RESET = "Shell cwd was reset to "
_STDOUT_KEPT = 30_000  # Claude Code keeps the head of longer output, so the runner's summary is lost
_NOTICE_LENGTH = 200
_ERROR_KEPT = 10_000
_CHANGES_FOLDER = re.compile(r"\b(?:cd|pushd|popd)\b")


def never_ran(error: str) -> bool:
    """Older versions mark a refusal only by its words."""
    return bool(_NEVER_RAN.match(error))


def was_cut(output: str) -> bool:
    return " truncated] " in output and bool(_CUT.search(output))


def _without_notes(output: str) -> str:
    """Claude Code's own remark would break a silent tool's silence."""
    before, _, last = output.rpartition("\n")
    return before if last.startswith(_FOLDER_RESET) else output


def starting_folder(tool_input: Any, before: str | None, after: str | None) -> str | None:
    """Claude Code reports the folder that a command ended in."""
    if not before or before == after:
        return after
    return before if _CHANGES_FOLDER.search(text_at(tool_input, "command")) else after


def _finished_shell(call: ShellCall, response: Any, read_files: bool) -> ShellCall:
    stdout = response if isinstance(response, str) else text_at(response, "stdout")
    details = response if isinstance(response, dict) else {}
    call.pending = bool(details.get("backgroundTaskId"))
    if call.pending or details.get("interrupted"):
        return call
    saved = text_at(details, "persistedOutputPath")
    ending = read_end(saved) if saved and read_files else None
    call.output = ending or _without_notes("\n".join(filter(None, (stdout, text_at(details, "stderr")))))
    at_limit = 0 <= len(stdout) - _STDOUT_KEPT < _NOTICE_LENGTH  # older versions kept it all
    missing = not isinstance(response, str) and "stdout" not in details
    call.truncated = not ending and (missing or bool(saved) or at_limit or was_cut(stdout))
    # An exit code of 1 comes back as success, with its meaning, when the line ends in grep, diff or test.
    call.exit_code = 1 if details.get("exitMeaning") or details.get("returnCodeInterpretation") else 0
    call.failure_hint = bool(details.get("hiddenRunFailure"))
    return call


def _failed_shell(call: ShellCall, error: str, interrupted: bool) -> ShellCall:
    exit_line = _EXIT_LINE.match(error)
    if interrupted or _CUT_SHORT.match(error, exit_line.end() if exit_line else 0):
        return call
    if exit_line is None:
        call.output, call.truncated = error, True
        return call
    call.exit_code, call.output = int(exit_line[1]), error[exit_line.end() :]
    call.truncated = len(error) >= _ERROR_KEPT or was_cut(error)
    return call


def _file_op(name: str, tool_input: Any, response: Any) -> FileOp:
    if name == "Write" and text_at(response, "type") == "create":
        return "create"
    if name == "Edit" and isinstance(tool_input, dict) and tool_input.get("old_string") == "":
        return "create"
    return _FILE_TOOLS[name]


def _change(op: FileOp, tool_input: Any, response: Any) -> tuple[str, str] | None:
    if op == "read":
        return None
    if isinstance(content := at(tool_input, "content"), str):
        before = "" if op == "create" else at(response, "originalFile")
        return (before, content) if isinstance(before, str) else None
    edits = list_at(tool_input, "edits") or [tool_input]
    known = [
        pair
        for edit in edits
        if not at(edit, "replace_all") and (pair := texts_at(edit, "old_string", "new_string"))
    ]
    if len(known) < len(edits):
        return None
    return "\n".join(old for old, _ in known), "\n".join(new for _, new in known)


def tool_call(
    name: str,
    tool_input: Any,
    *,
    response: Any = None,
    error: str | None = None,
    interrupted: bool = False,
    read_files: bool = False,
    **common: Any,
) -> ToolCall | None:
    """None for a call that never ran.

    `error` is set if it failed. `read_files` allows reading output that Claude Code saved aside.
    `common` holds the fields that every `ToolCall` has.
    """
    if error is not None and never_ran(error):
        return None
    if name == "Bash":
        call = ShellCall(command=text_at(tool_input, "command"), **common)
        return (
            _finished_shell(call, response, read_files)
            if error is None
            else _failed_shell(call, error, interrupted)
        )
    if interrupted:
        return None
    ok = error is None
    path = text_at(tool_input, "file_path") or text_at(tool_input, "notebook_path")
    if name in _FILE_TOOLS and path:
        op = _file_op(name, tool_input, response)
        return FileCall(op=op, path=path, ok=ok, change=_change(op, tool_input, response), **common)
    if name.startswith("mcp__") and (memory := memory_op(name)):
        return MemoryCall(op=memory, ok=ok, **common)
    return OtherCall(kind="search" if name in _SEARCH_TOOLS else "other", ok=ok, **common)


def has_shell_fields(response: Any) -> bool:
    return isinstance(response, dict) and not _SHELL_FIELDS.isdisjoint(response)


def is_understood(name: str, tool_input: Any, response: Any, error: str | None) -> bool:
    """Whether a call that ran has the fields from which its step is made."""
    if name in _FILE_TOOLS:
        return bool(error or text_at(tool_input, "file_path") or text_at(tool_input, "notebook_path"))
    if name != "Bash":
        return bool(name)
    if not text_at(tool_input, "command"):
        return False
    if error is not None:
        return bool(_EXIT_LINE.match(error) or _CUT_SHORT.match(error))
    return isinstance(response, str) or has_shell_fields(response)
