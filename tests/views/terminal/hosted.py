"""`python hosted.py [--plain] PROGRAM...`: the terminal alone, fed by lines of JSON in a FIFO.

Each line in the FIFO `$FEED` replaces fields of the view. It may also hold `alerts`, or `fault`,
the name of a companion's method that fails from then on. Calls are logged in `$FEED.log`.
"""

import json
import os
import shutil
import sys
import time

from cully.views.terminal.host import host
from cully.views.terminal.options import from_environment
from cully.views.terminal.plain import run_plain
from cully.views.terminal.view import Advice, View


class Scripted:
    def __init__(self):
        self.view = View("agent", os.path.basename(os.getcwd()), time.time(), "main")
        self._path = os.environ.get("FEED")
        self._fd = os.open(self._path, os.O_RDWR) if self._path else None
        self._fault = None

    def _called(self, method, detail=None):
        if self._fault == method:
            raise RuntimeError(method)
        if self._path and detail:
            with open(f"{self._path}.log", "a") as log:
                print(method, detail, file=log)

    def fileno(self):
        self._called("fileno")
        return self._fd

    def refresh(self):
        alerts = []
        for line in os.read(self._fd, 1 << 20).splitlines():
            fields = json.loads(line)
            alerts += fields.pop("alerts", [])
            self._fault = fields.pop("fault", self._fault)
            if "advice" in fields:
                fields["advice"] = tuple(Advice(*item) for item in fields["advice"])
            self.view = self.view._replace(**fields)
        self._called("refresh", "done")
        return alerts

    def dismiss(self, key):
        self._called("dismiss", key)

    def typed(self, keys):
        self._called("typed")


if __name__ == "__main__":
    plain = sys.argv[1] == "--plain"
    program, *arguments = sys.argv[1 + plain :]
    argv = [shutil.which(program) or program, *arguments]
    try:
        if plain:
            code = run_plain(argv, os.environ, Scripted())
        else:
            code = host(argv, os.environ, Scripted(), from_environment())
    except OSError as error:
        sys.exit(f"cannot start: {error.strerror}")
    sys.exit(code if code >= 0 else 128 - code)
