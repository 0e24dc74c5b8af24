"""One question to Claude Code."""

from cully.agents.adapter import Call, Finished
from cully.agents.headless import ROLE
from cully.agents.replies import answer_in, last_json_object

# `--safe-mode` turns off hooks, plugins and CLAUDE.md and, unlike `--bare`, keeps a subscription's login.
_SAFE_MODE = "--safe-mode"
_BEFORE_SAFE_MODE = ("--settings", '{"disableAllHooks": true}', "--disable-slash-commands")
_ARGUMENTS = (
    *("-p", "--tools", "", "--strict-mcp-config", "--no-session-persistence"),
    *("--output-format", "json", "--system-prompt", ROLE),
)
_ENVIRONMENT = {"CLAUDE_CODE_DISABLE_ATTACHMENTS": "1", "CLAUDE_CODE_MAX_RETRIES": "2"}


def raise_failure(done: Finished, call: Call) -> None:
    reply = last_json_object(done.output)
    if done.status or reply.get("is_error"):
        words = answer_in(done.output) or done.errors
        raise call.failure(words, logged_out=reply.get("api_error") == "no_credential")


class ClaudeHeadless:
    def answer(self, prompt: str, call: Call) -> str:
        done = call.run([*_ARGUMENTS, _SAFE_MODE], feed=prompt, environment=_ENVIRONMENT)
        if done.status and _SAFE_MODE in done.errors:  # it came in 2.1.169
            environment = {**_ENVIRONMENT, "CLAUDE_CODE_DISABLE_CLAUDE_MDS": "1"}
            done = call.run([*_ARGUMENTS, *_BEFORE_SAFE_MODE], feed=prompt, environment=environment)
        raise_failure(done, call)
        return answer_in(done.output)
