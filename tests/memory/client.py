"""`cully mcp` as a real process, spoken to line by line so that a test can kill it at any moment."""

import itertools
import json
import subprocess

from tests.support.programs import CULLY
from tests.support.sandbox import Sandbox


class Client:
    def __init__(self, cwd, env, command=(CULLY, "mcp"), *, probe=None):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        self.process = Sandbox.Popen(command, cwd=cwd, env=env, bufsize=0, **pipes)
        self._replies = open(self.process.stdout.fileno(), "rb", closefd=False)  # noqa: SIM115
        self._ids = itertools.count(1)
        hello = {
            "protocolVersion": "2025-06-18",
            "capabilities": {},
            "clientInfo": {"name": "t", "version": "1"},
        }
        self.discovered = probe and self.request("server/discover", probe)
        assert "result" in self.request("initialize", hello)
        self.send({"method": "notifications/initialized"})

    def __enter__(self):
        return self

    def __exit__(self, *error):
        with self.process:
            self.process.kill()

    def send(self, message):
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")

    def request(self, method, params):
        self.send({"id": next(self._ids), "method": method, "params": params})
        if not (line := self._replies.readline()):
            raise BrokenPipeError
        return json.loads(line)

    def call(self, tool, **arguments):
        return self.request("tools/call", {"name": tool, "arguments": arguments})["result"]

    def data(self, tool, **arguments):
        result = self.call(tool, **arguments)
        assert not result.get("isError"), result
        return result["structuredContent"]

    def refusal(self, tool, **arguments):
        result = self.call(tool, **arguments)
        assert result["isError"], result
        return result["content"][0]["text"]

    def log(self, summary, **parts):
        return self.data("cully_log", summary=summary, **parts)["id"]

    def recall(self, query=None, **more):
        return [note["id"] for note in self.data("cully_context", query=query, **more)["notes"]]
