"""Scripted model APIs, one module per agent. Each module has:

PROGRAMS, READY, PERMISSIVE    what must be on PATH, the agent first; see `lab.Agent` for the other two
PINNED                         optional: a program's path in node_modules, if two packages have its name
OLD                            optional: the same for the oldest version that Cully supports
prepare(home, project, url)    writes the agent's configuration and returns its environment
print_mode(prompt, options)    the arguments for one unattended turn
purpose(path, body)            "turn", "question" (headless, no tools to act with) or "aside" (a title...)
prompts(body)                  the text that came from the user, by which a subagent is known
call(step, body, project)      a step as the agent's own (tool name, input)
respond(path, body, reply)     a `server.Reply` as (content type, text)
"""

import json


def event_stream(events, *, named=False, end=""):
    lines = [(f"event: {e['type']}\n" if named else "") + f"data: {json.dumps(e)}\n\n" for e in events]
    return "text/event-stream", "".join(lines) + end


def merge_json(path, values):
    """Add to a settings file. What the test wrote there first wins."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({**values, **(json.loads(path.read_text()) if path.exists() else {})}))


def texts(content):
    """The text of a message whose content is a string or a list of parts."""
    return [content] if isinstance(content, str) else [part["text"] for part in content if "text" in part]
