"""xterm.js, the terminal of VS Code, without a window."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from cully.views.terminal.window import Size
from tests.support.programs import NODE_MODULES, require


class Xterm:
    """Stands where `Screen` has its `Window`."""

    def __init__(self):
        if not (NODE_MODULES / "@xterm/headless").exists():
            pytest.skip("needs @xterm/headless; .ci/run installs it")
        self._node = subprocess.Popen(
            [require("node"), Path(__file__).with_suffix(".js")],
            env={**os.environ, "NODE_PATH": str(NODE_MODULES)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            encoding="utf-8",
        )

    def close(self):
        self._node.communicate()

    def _ask(self, request):
        print(json.dumps(request), file=self._node.stdin, flush=True)
        return json.loads(self._node.stdout.readline())

    def start(self, rows, columns):
        self.size, self.written, self._sent = Size(rows, columns), b"", 0
        self._ask([rows, columns])

    def write(self, output):
        self.written += output

    def answers(self):
        """To what was written since the last call."""
        output, self._sent = self.written[self._sent :], len(self.written)
        return self._ask(output.hex()) if output else ""

    def shown(self):
        self.answers()
        return self._ask(None)

    def play(self, output, rows, columns=100):
        self.start(rows, columns)
        self.write(output)
        return self.shown()
