"""A stand-in for `cursor-agent`: it sends each payload on stdin to the hooks that Cursor would run.

It prints each hook's reply on a line. Like Cursor, it also runs the hooks in Claude Code's settings.
"""

import json
import subprocess
import sys
from pathlib import Path

CLAUDE_EVENTS = {"postToolUse": "PostToolUse", "sessionStart": "SessionStart", "stop": "Stop"}


def hooks_in(path, event):
    return json.loads(path.read_text())["hooks"].get(event, []) if path.exists() else []


def main():
    folder = Path.home() / ".cursor"
    for line in sys.stdin:
        event = json.loads(line)["hook_event_name"]
        groups = hooks_in(Path.home() / ".claude/settings.json", CLAUDE_EVENTS.get(event))
        for hook in [
            *hooks_in(folder / "hooks.json", event),
            *(hook for group in groups for hook in group["hooks"]),
        ]:
            done = subprocess.run(
                hook["command"],
                shell=True,
                cwd=folder,
                input=line,
                capture_output=True,
                text=True,
                check=True,
            )
            print(done.stdout.strip() + done.stderr)


if __name__ == "__main__":
    main()
