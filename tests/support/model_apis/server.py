"""The HTTP server behind every scripted model. It runs in the test's own process."""

import json
import sys
import threading
import time
import uuid
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from tests.support.model_apis import steps


@dataclass
class Reply:
    tokens: int
    text: str | None = None
    calls: list = field(default_factory=list)  # of (id, tool name, input)


class ScriptedModel:
    def __init__(self, api, listener, project):
        self.api = api
        self._project = project
        self._script = []
        self._choose = None
        self._subagents = {}
        self._answer = "Done."
        self._tokens = 20_000
        self._seen = []
        self._lock = threading.Lock()
        self._server = _Server(listener, self._respond)
        self.authorizations = self._server.authorizations  # each value that this header had
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self._server.shutdown()
        self._server.server_close()
        if self._server.fault:
            raise self._server.fault

    def script(self, script):
        """Replace what is left of the script."""
        self._script = list(script)

    def behave(self, choose):
        """In place of a script: each new conversation gets the steps that `choose(text)` returns.

        `text` is every string in its first request. Paths are then relative to the agent's own folder.
        """
        self._choose = choose

    def remaining(self):
        return list(self._script)

    def answer(self, answer):
        """How to answer every headless request that offers no tools to act with, as the advisor's does.

        Text, a dict (sent as JSON or as structured output), a step such as `error(401)` or
        `say("late", delay=5)`, or a function from the request's body to one of those.
        """
        self._answer = answer

    def requests(self, purpose=None):
        """The JSON bodies that the model got, oldest first: all, or each "turn", "question" or "aside"."""
        return [body for kind, body in self._seen if purpose in (None, kind)]

    def heard(self):
        """Every string in the newest turn's request: all that the model knows by then."""
        return "\n".join(strings(self.requests("turn")[-1]))

    def _respond(self, path, body):
        purpose = self.api.purpose(path, body)
        if purpose is None:
            return 404, "application/json", "{}"
        with self._lock:
            self._seen.append((purpose, body))
            chosen = self._next(purpose, body)
            chosen = chosen if isinstance(chosen, list) else [chosen]
            first = chosen[0]
            self._tokens = first.tokens or self._tokens
            reply = Reply(self._tokens)
        time.sleep(first.delay)
        if first.until:
            first.until.wait(120)
        if first.kind == "error":
            problem = {"type": "api_error", "code": first.values[0], "message": "scripted error"}
            return first.values[0], "application/json", json.dumps({"type": "error", "error": problem})
        for step in chosen:
            self._add(step, body, reply)
        return 200, *self.api.respond(path, body, reply)

    def _next(self, purpose, body):
        if purpose == "aside":
            return steps.say('{"title": "Scripted session"}')
        if purpose == "question":
            answer = self._answer(body) if callable(self._answer) else self._answer
            if isinstance(answer, steps.Step):
                return answer
            return steps.say(answer if isinstance(answer, str) else json.dumps(answer))
        if self._choose and (folder := self.api.folder_at_start(body)):
            self._project, self._script = Path(folder), list(self._choose("\n".join(strings(body))))
        prompts = "\n".join(self.api.prompts(body))
        script = next((s for prompt, s in self._subagents.items() if prompt in prompts), self._script)
        return script.pop(0) if script else steps.say("Done.")

    def _add(self, step, body, reply):
        if step.kind == "say":
            reply.text = step.values[0]
            return
        tool, arguments = step.values if step.kind == "raw" else self.api.call(step, body, self._project)
        if step.subagent is not None:
            self._subagents[arguments.get("prompt") or arguments["message"]] = list(step.subagent)
        reply.calls.append((uuid.uuid4().hex[:24], tool, arguments))


def strings(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for member in value.values() if isinstance(value, dict) else value:
            yield from strings(member)


class _Server(ThreadingHTTPServer):
    fault = None

    def __init__(self, listener, respond):
        super().__init__(("127.0.0.1", 0), _Handler, bind_and_activate=False)
        self.socket.close()
        self.socket, self.respond = listener, respond
        self.authorizations = set()
        listener.bind(("127.0.0.1", 0))
        listener.listen(64)

    def handle_error(self, request, address):
        if not isinstance(sys.exception(), ConnectionError):  # an interrupted agent hangs up
            self.fault = sys.exception()


class _Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        self.server.authorizations.add(self.headers.get("Authorization"))
        status, kind, text = self.server.respond(self.path.partition("?")[0], body)
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *words):
        pass
