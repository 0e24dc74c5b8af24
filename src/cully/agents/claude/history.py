"""Claude Code's past conversations: `projects/<folder>/<id>.jsonl`, with subagents in files of their own."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from cully.agents import claude
from cully.agents.claude.tools import INTERRUPTED, notifications, settled, starting_folder, tool_call
from cully.agents.fields import object_at, text_at
from cully.agents.history import Row, Transcript, row_time
from cully.agents.reports import Gap, Milestone, Report, ShellCall, StateChange
from cully.bounded import remember

_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
# Older versions mark a refusal only by its words.
_REFUSALS = ("The user doesn't want to", "Permission to use", "Claude requested permissions", INTERRUPTED)
_NOT_PROMPTS = ("<command-name>", "<local-command-", "<bash-")
_BACKGROUNDED = re.compile(r"Command\b[^\n]{0,120}\bbackground\w* [^\n]{0,20}ID: ")
_OPEN_LIMIT = 500
_FOLDER_NAME_KEPT = 200


def _letters(name: str) -> str:
    """What is sure to survive when Claude Code turns a folder's path into a name."""
    return re.sub(r"[^a-z0-9]", "", unicodedata.normalize("NFC", name)[:_FOLDER_NAME_KEPT].lower())


class ClaudeHistory:
    def candidates(self, root: Path, user_home: Path, environment: Mapping[str, str]) -> Iterator[Path]:
        prefix = _letters(str(root)[: _FOLDER_NAME_KEPT // 2])
        for folder in claude.make_installer().config_folder(user_home, environment).glob("projects/*"):
            if _letters(folder.name).startswith(prefix):
                yield from folder.glob("*.jsonl")
                yield from folder.glob("*/subagents/**/agent-*.jsonl")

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

    def companions(self, transcript: Transcript) -> Iterator[Path]:
        yield from (transcript.path.parent / transcript.path.stem).glob("subagents/**/agent-*.jsonl")
        yield from transcript.path.parent.glob("agent-*.jsonl")

    def reports(self, transcript: Transcript, rows: Iterable[Row]) -> Iterator[Report]:
        reader = _Reader(transcript)
        for row in rows:
            try:
                yield from reader.read(row)
            except (LookupError, TypeError, AttributeError):
                yield Gap(reason="damaged-source")
        yield from reader.turn_ended()


class _Reader:
    def __init__(self, transcript: Transcript) -> None:
        self._actor = transcript.actor
        self._folder = transcript.cwd
        self._asked: dict[str, tuple[Row, float | None]] = {}
        self._background: dict[str, ShellCall] = {}
        self._last_result = 0.0
        self._last_word: Row | None = None
        self._main_agent_spoke = False

    def read(self, row: Row) -> Iterable[Report]:
        match row.get("type"):
            case "assistant":
                return self._assistant(row)
            case "user":
                return self._user(row)
            case "queue-operation":
                return self._settle(text_at(row, "content"), row)
            case "system" if row.get("subtype") == "compact_boundary" and not self._actor_of(row):
                return [Milestone(note="compacted", time=row_time(row))]
        return ()

    def turn_ended(self) -> Iterator[Report]:
        """Older versions do not mark a turn's end: it is the last word before the next prompt."""
        if self._last_word:
            yield StateChange(state="waiting", time=row_time(self._last_word))
        self._last_word = None

    def _actor_of(self, row: Row) -> str | None:
        """The oldest versions wrote a subagent's rows into the main file."""
        if self._actor or not (row.get("isSidechain") and self._main_agent_spoke):
            return self._actor
        return text_at(row, "agentId") or "sidechain"

    def _assistant(self, row: Row) -> Iterable[Report]:
        message = row["message"]
        blocks = () if isinstance(message["content"], str) else message["content"]
        uses = [block for block in blocks if block["type"] == "tool_use"]
        for use in uses:
            remember(self._asked, use["id"], (use, row_time(row)), _OPEN_LIMIT)
        self._main_agent_spoke |= not row.get("isSidechain")
        if self._actor_of(row):
            return ()
        self._last_word = None if uses else row
        return self.turn_ended() if message.get("stop_reason") == "end_turn" else ()

    def _user(self, row: Row) -> Iterator[Report]:
        content = row["message"]["content"]
        results = [] if isinstance(content, str) else [b for b in content if b["type"] == "tool_result"]
        for result in results:
            yield from self._result(result, row, row.get("toolUseResult") if len(results) == 1 else None)
        self._folder = text_at(row, "cwd") or self._folder
        if results:
            return
        said = _text(content)
        yield from self._settle(said, row)
        if self._actor_of(row) or row.get("isMeta") or row.get("isCompactSummary"):
            return
        yield from self.turn_ended()
        if not said.startswith(_NOT_PROMPTS):
            yield StateChange(
                state="waiting" if said.startswith(INTERRUPTED) else "working", time=row_time(row)
            )

    def _result(self, result: Row, row: Row, details: Any) -> Iterator[Report]:
        use, asked_at = self._asked.pop(result["tool_use_id"], (None, None))
        failed = result.get("is_error") is True
        text = _text(result.get("content")) if failed or not isinstance(details, dict) else ""
        if use is None or row.get("toolDenialKind") or (failed and text.startswith(_REFUSALS)):
            return
        time, folder, tool_input = row_time(row), text_at(row, "cwd") or self._folder, object_at(use, "input")
        # Calls that were asked for together still run one after another.
        began = max(asked_at or 0, self._last_result)
        self._last_result = time or self._last_result
        call = tool_call(
            text_at(use, "name"),
            tool_input,
            response=details if isinstance(details, dict) else _details_from(text),
            error=text if failed else None,
            read_files=True,
            id=text_at(use, "id") or None,
            actor=self._actor_of(row),
            cwd=folder if failed else starting_folder(tool_input, self._folder, folder),
            time=time,
            seconds=time - began if time and began else None,
        )
        if isinstance(call, ShellCall) and call.pending and call.id and len(self._background) < _OPEN_LIMIT:
            self._background[call.id] = call
        if call:
            yield call

    def _settle(self, text: str, row: Row) -> Iterator[Report]:
        for notification in notifications(text) if self._background else ():
            if pending := self._background.pop(notification.call_id, None):
                call = settled(pending, notification, read_files=True)
                call.time = row_time(row)
                yield call


def _text(content: Any) -> str:
    if isinstance(content, list):
        return "\n".join(text_at(block, "text") for block in content)
    return content if isinstance(content, str) else ""


def _details_from(text: str) -> dict[str, Any]:
    """A subagent's file has only what its model was told."""
    if _BACKGROUNDED.match(text):
        return {"backgroundTaskId": "unknown"}
    if text.startswith("<persisted-output>") and (saved := re.search(r"saved to: (.+)", text)):
        return {"stdout": text, "persistedOutputPath": saved[1]}
    return {"stdout": text, "type": "create" if text.startswith("File created successfully") else ""}
