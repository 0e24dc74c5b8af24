"""One question to Cursor. It has no mode without tools, and no switch for hooks or MCP servers."""

import json

from cully.agents.adapter import Call
from cully.agents.replies import answer_in

# Without `--mode ask`, print mode writes files. Ask mode can still read them, hence the rules.
_ARGUMENTS = ("-p", "--mode", "ask", "--trust", "--output-format", "text")
_DENIED = ("Shell(*)", "Read(**)", "Read(/**)", "Write(**)", "Write(/**)", "WebFetch(*)", "Mcp(*:*)")


class CursorHeadless:
    def answer(self, prompt: str, call: Call) -> str:
        rules = call.folder / ".cursor/cli.json"
        rules.parent.mkdir()
        rules.write_text(json.dumps({"permissions": {"allow": [], "deny": _DENIED}}))
        done = call.run(_ARGUMENTS, feed=prompt)
        if done.status:
            raise call.failure(done.errors or done.output)
        return answer_in(done.output)
