"""Claude Code's past conversations: `projects/<folder>/<id>.jsonl`, with subagents in files of their own."""

import contextlib
import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from cully.agents.adapter import Row, Transcript
from cully.agents.claude.background import Background
from cully.agents.claude.tools import (
    INTERRUPTED,
    QUESTION_TOOLS,
    SENT_BACK,
    has_shell_fields,
    is_understood,
    starting_folder,
    tool_call,
)
from cully.agents.claude.transcripts import transcript_files
from cully.agents.fields import integer_at, list_at, object_at, text_at
from cully.agents.history import row_time, unread
from cully.agents.reports import Branch, Gap, Milestone, Report, ShellCall, StateChange, failure_stop
from cully.base.bounded import remember

_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_NOT_PROMPTS = ("<command-name>", "<local-command-", "<bash-")
_BACKGROUNDED = re.compile(r"Command\b[^\n]{0,120}\bbackground\w* [^\n]{0,20}ID: ([\w-]+)")
_NO_OUTPUT = "(Bash completed with no output)"
_OPEN_LIMIT = 500


class ClaudeHistory:
    def candidates(self, root: Path, user_home: Path, environment: Mapping[str, str]) -> Iterable[Path]:
        return transcript_files(root, user_home, environment)

    def identify(self, path: Path, rows: Iterable[Row]) -> Transcript | None:
        started = None
        for row in rows:
            if row.get("type") == "session_meta":
                return None  # another agent's
            started = started or (row_time(row) if "sessionId" in row else None)
            conversation = text_at(row, "sessionId")
            if started and conversation and row.get("type") in ("user", "assistant") and "message" in row:
                actor = (text_at(row, "agentId") or path.stem) if row.get("isSidechain") is True else None
                if not actor and _UUID.fullmatch(path.stem):
                    conversation = path.stem  # an older fork's first rows carry the original's id
                branch = text_at(row, "gitBranch")
                branch = "" if branch == "HEAD" else branch
                return Transcript(path, conversation, started, text_at(row, "cwd"), actor, branch or None)
        return None

    def companions(self, *transcripts: Transcript) -> Iterator[Path]:
        for transcript in transcripts:
            yield from (transcript.path.parent / transcript.path.stem).glob("subagents/**/agent-*.jsonl")
        for folder in {transcript.path.parent for transcript in transcripts}:
            yield from folder.glob("agent-*.jsonl")

    def reports(self, transcript: Transcript, rows: Iterable[Row]) -> Iterator[Report]:
        reader, branch = _Reader(transcript), transcript.branch
        for row in rows:
            if not row.get("isSidechain"):
                branch = text_at(row, "gitBranch") or branch
            try:
                yield from reader.read(row)
            except (LookupError, TypeError, AttributeError):
                yield Gap(reason="damaged-source")
        yield from reader.finish()
        if branch and branch not in (transcript.branch, "HEAD"):
            yield Branch(name=branch)


class _Use(NamedTuple):
    block: Row
    time: float | None
    actor: str | None
    message: object
    """Stands for the model's reply, which may take several rows."""


class _Reader:
    def __init__(self, transcript: Transcript) -> None:
        self._actor = transcript.actor
        self._folder = transcript.cwd
        self._asked: dict[str, _Use] = {}
        self._early: dict[str, tuple[Row, Row, Any]] = {}
        """Results that were written before their calls."""
        self._answered: dict[str, None] = {}
        self._rewritten: dict[str, Row] = {}
        self._forgotten = 0
        self._background = Background(patient=True)
        self._last_results: dict[str | None, float] = {}
        self._last_messages: dict[str | None, object] = {}
        self._last_word: Row | None = None
        self._main_agent_spoke = False

    def read(self, row: Row) -> Iterable[Report]:
        match row.get("type"):
            case "assistant":
                return self._assistant(row)
            case "user":
                return self._user(row)
            case "progress":
                return self._progress(row)
            case "attachment":
                return self._attachment(row)
            case "queue-operation":
                return self._background.notified(text_at(row, "content"), row_time(row))
            case "system" if row.get("subtype") == "compact_boundary" and not self._actor_of(row):
                return [Milestone(note="compacted", time=row_time(row))]
        blocks = list_at(row, "message", "content")
        return [unread(row_time(row))] if any("tool" in text_at(block, "type") for block in blocks) else ()

    def finish(self) -> Iterator[Report]:
        yield from self.turn_ended()
        yield from self._background.release()
        # A call in the last reply may still be running. Any other had a result, and every result a call.
        lost = sum(use.message != self._last_messages.get(use.actor) for use in self._asked.values())
        if count := lost + len(self._early) + self._forgotten:
            yield unread(count=count)

    def turn_ended(self) -> Iterator[Report]:
        """Older versions do not mark a turn's end: it is the last word before the next prompt."""
        if self._last_word:
            yield from self._background.release()
            yield StateChange(state="waiting", time=row_time(self._last_word))
        self._last_word = None

    def _progress(self, row: Row) -> Iterable[Report]:
        """Some versions copy a subagent's rows into its parent's file. Its own file may be gone."""
        inner = object_at(row, "data", "message")
        if "message" not in inner:
            return ()
        actor = text_at(row, "data", "agentId") or text_at(row, "parentToolUseID") or "sidechain"
        self._main_agent_spoke = True
        around = {"cwd": row.get("cwd"), "timestamp": row.get("timestamp")}
        return self.read(around | inner | {"isSidechain": True, "agentId": actor})

    def _attachment(self, row: Row) -> Iterable[Report]:
        attachment = object_at(row, "attachment")
        if attachment.get("type") == "queued_command":
            return self._background.notified(_text(attachment.get("prompt")), row_time(row))
        # A call's row keeps what the model asked for, though a hook of the user's may have changed it.
        if attachment.get("hookEvent") == "PreToolUse" and "updatedInput" in text_at(attachment, "stdout"):
            with contextlib.suppress(ValueError, RecursionError):
                if changed := object_at(
                    json.loads(attachment["stdout"]), "hookSpecificOutput", "updatedInput"
                ):
                    remember(self._rewritten, text_at(attachment, "toolUseID"), changed, _OPEN_LIMIT)
        return ()

    def _actor_of(self, row: Row) -> str | None:
        """The oldest versions wrote a subagent's rows into the main file."""
        if not (row.get("isSidechain") and self._main_agent_spoke):
            return self._actor
        return text_at(row, "agentId") or self._actor or "sidechain"

    def _assistant(self, row: Row) -> Iterator[Report]:
        message = row["message"]
        blocks = () if isinstance(message["content"], str) else message["content"]
        uses = [block for block in blocks if block["type"] == "tool_use"]
        self._main_agent_spoke |= not row.get("isSidechain")
        actor, reply = self._actor_of(row), message.get("id") or row.get("timestamp")
        if (uses or self._asked) and self._last_messages.get(actor) != reply:
            remember(self._last_messages, actor, reply, _OPEN_LIMIT)
        for use in uses:
            if use["id"] not in self._answered:
                self._forgotten += len(self._asked) == _OPEN_LIMIT
                remember(self._asked, use["id"], _Use(use, row_time(row), actor, reply), _OPEN_LIMIT)
                if not actor and text_at(use, "name") in QUESTION_TOOLS:
                    yield StateChange(state="permission", awaits="answer", time=row_time(row))
            if early := self._early.pop(use["id"], None):
                yield from self._result(*early)
        if not actor and row.get("isApiErrorMessage") is True:
            self._last_word = None
            stop = failure_stop(integer_at(row, "apiErrorStatus"), text_at(row, "error"))
            yield from self._background.release()
            yield StateChange(state="waiting", stop=stop, time=row_time(row))
        elif not actor:
            self._last_word = None if uses else row
            if message.get("stop_reason") == "end_turn":
                yield from self.turn_ended()

    def _user(self, row: Row) -> Iterator[Report]:
        content = row["message"]["content"]
        results = [] if isinstance(content, str) else [b for b in content if b["type"] == "tool_result"]
        for result in results:
            yield from self._result(result, row, row.get("toolUseResult") if len(results) == 1 else None)
        self._folder = text_at(row, "cwd") or self._folder
        if results:
            return
        said = _text(content)
        yield from self._background.notified(said, row_time(row))
        aside = (row.get("isMeta") and not said.startswith(SENT_BACK)) or row.get("isCompactSummary")
        if self._actor_of(row) or aside:
            return
        if said.startswith(INTERRUPTED):
            self._last_word = None  # it did not end that turn
        yield from self.turn_ended()
        if not said.startswith(_NOT_PROMPTS):
            yield (
                StateChange(state="waiting", stop="interrupted", time=row_time(row))
                if said.startswith(INTERRUPTED)
                else StateChange(state="working", time=row_time(row))
            )

    def _result(self, result: Row, row: Row, details: Any) -> Iterator[Report]:
        call_id = result["tool_use_id"]
        if not (use := self._asked.pop(call_id, None)):
            if call_id not in self._answered:
                self._forgotten += len(self._early) == _OPEN_LIMIT
                remember(self._early, call_id, (result, row, details), _OPEN_LIMIT)
            return
        remember(self._answered, call_id, None, _OPEN_LIMIT)
        name, failed = text_at(use.block, "name"), result.get("is_error") is True
        error = _text(result.get("content")) if failed else None
        if powershell := name == "PowerShell":
            name = "Bash"
        if name in QUESTION_TOOLS and not use.actor:
            yield StateChange(state="working", time=row_time(row))
        if row.get("toolDenialKind") or (error and error.startswith(INTERRUPTED)):
            return
        if not failed and not (isinstance(details, dict) and (name != "Bash" or has_shell_fields(details))):
            details = _details_from(_text(result.get("content")))
        time, folder, actor = row_time(row), text_at(row, "cwd") or self._folder, use.actor
        tool_input = self._rewritten.pop(call_id, None) or object_at(use.block, "input")
        # Calls that were asked for together still run one after another.
        began = max(use.time or 0, self._last_results.get(actor, 0))
        if time:
            remember(self._last_results, actor, time, _OPEN_LIMIT)
        call = tool_call(
            name,
            tool_input,
            response=details,
            error=error,
            read_files=True,
            id=call_id if isinstance(call_id, str) and call_id else None,
            actor=actor,
            cwd=folder if failed else starting_folder(tool_input, self._folder, folder),
            time=time,
            seconds=time - began if time and began else None,
        )
        if not call:
            return
        if powershell and isinstance(call, ShellCall) and call.exit_code == 0:
            call.exit_code = None  # its rules are not sh's, so only the output can show a pass
        if not failed and (self._background or "backgroundTaskId" in details):
            yield from self._background.after(call, name, tool_input, details)
        if self._background:
            yield from self._background.release()
        yield call
        if not is_understood(name, tool_input, details, error):
            yield unread(time)


def _text(content: Any) -> str:
    if isinstance(content, list):
        return "\n".join(text_at(block, "text") for block in content)
    return content if isinstance(content, str) else ""


def _details_from(text: str) -> dict[str, Any]:
    """A subagent's file has only what its model was told."""
    if backgrounded := _BACKGROUNDED.match(text):
        return {"backgroundTaskId": backgrounded[1]}
    if text == _NO_OUTPUT:
        return {"stdout": ""}
    if text.startswith("<persisted-output>"):
        saved = re.search(r"saved to: (.+)", text)
        return {"stdout": text, "persistedOutputPath": saved[1] if saved else os.devnull}
    return {"stdout": text, "type": "create" if text.startswith("File created successfully") else ""}
