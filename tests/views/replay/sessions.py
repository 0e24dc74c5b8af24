"""Sessions with chosen times, made by the code that records live ones."""

import os
import time
from itertools import count

from cully.agents.generic import GenericDecoder
from cully.capture.events import EventMaker
from cully.capture.ledger import Ledger
from cully.config.home import installation_key
from cully.config.project import ProjectConfig
from cully.journal import store
from cully.journal.event import Event
from cully.journal.writer import BOUND, JournalWriter
from cully.recorder.launch_state import opening_facts
from cully.session.current import find_session, open_session
from cully.tree.clock import file_clock
from cully.tree.project import find_project
from cully.tree.reading import take_snapshot
from cully.views.page.saving import save_page
from cully.views.replay.model import build_replay
from cully.views.replay.page import render_page
from tests.support.sandbox import edit, read, shell

HOSTILE_NAMES = (
    "</script><img src=x onerror=alert(1)>",
    "<!--<script>$data ${script}",
    '"><svg onload=alert(1)>&amp;',
    "[red]x[/] \x1b]0;title\x07\u202egnp.py\nline",
    "caf\udce9.py",
)


def replay_of(sandbox):
    """The newest session, read in this process."""
    file = find_session(sandbox.cully_home, sandbox.project)
    found = open_session(sandbox.cully_home, file, sandbox.project)
    return build_replay(found.id, found.events, found.tracker, found.health, found.worktree, found.git)


def page_of(sandbox):
    return save_page(render_page(replay_of(sandbox)), str(sandbox.folder), "page.html")


def run_of_tests(failed, passed, command="pytest -q", exit_code=None):
    counts = f"{failed} failed, {passed} passed" if failed else f"{passed} passed"
    return shell(command, int(bool(failed)) if exit_code is None else exit_code, f"{counts} in 1.20s\n")


class Scripted:
    """File payloads take effect in the sandbox's project, at the session's time."""

    def __init__(self, sandbox, *, start=None, agent="claude", session_id="4f9c2ab71e03"):
        self.sandbox, self.agent = sandbox, agent
        self.now = start or time.time() - 86_400
        self.path = store.session_file(sandbox.cully_home, sandbox.project, session_id, self.now).path
        self._writer = JournalWriter(self.path)
        self._ledger = Ledger(self._writer)
        self._maker = EventMaker(b"k" * 32, find_project(sandbox.project), agent, ProjectConfig(), names=True)
        self._ledger.admit(Event(self.now, "start", agent, project=str(sandbox.project)))
        if facts := opening_facts(sandbox.project, file_clock() + 10**10, names=True):
            facts.time = self.now
            self._ledger.admit(facts)

    def write(self, path):
        """A change that no tool reports."""
        os.utime(self.sandbox.write(path, f"{self.now}\n"), (self.now, self.now))

    def commit(self):
        self.sandbox.env["GIT_COMMITTER_DATE"] = f"@{int(self.now)} +0000"
        self.sandbox.commit()
        del self.sandbox.env["GIT_COMMITTER_DATE"]

    def report(self, *payloads, gap=20):
        for payload in payloads:
            self.now += gap
            for report in GenericDecoder().decode(payload):
                event = self._maker.event(report, self.now)
                self._ledger.admit(event)
                if event.kind == "check":
                    self._look(event.call)
        self._ledger.write()

    def _look(self, call=None):
        home = self.sandbox.cully_home
        snapshot = take_snapshot(self.sandbox.project, home, installation_key(home), ProjectConfig())
        self._ledger.admit(Event(self.now, "tree", call=call, tree=snapshot.fingerprint))

    def do(self, *payloads, gap=20):
        for payload in payloads:
            self.report(payload, gap=gap)
            if payload.get("op") in ("edit", "create"):
                self.write(payload["path"])
            elif payload.get("op") == "delete":
                (self.sandbox.project / payload["path"]).unlink()
            elif payload.get("op") == "move":
                (self.sandbox.project / payload["path"]).rename(self.sandbox.project / payload["to"])

    def end(self):
        self._look()
        self._ledger.admit(Event(self.now + 5, "end", self.agent, exit_code=0))
        self._ledger.write()
        self._writer.close()


def an_hour_of_work(sandbox, start=None):
    """Nine failing tests become none, by way of a loop; then two edits go unchecked."""
    start = start or time.time() - 86_400
    cart, tax, prices = "shop/cart.py", "shop/tax.py", "shop/prices.py"
    for path in (cart, tax, "shop/money.py", "shop/legacy_tax.py", "shop/api.py", "tests/test_cart.py"):
        sandbox.write(path, "before\n")
    for path in ("uv.lock", "README.md", "pyproject.toml"):
        sandbox.write(path, "before\n")
    sandbox.env["GIT_COMMITTER_DATE"] = f"@{int(start) - 3600} +0000"
    sandbox.commit()
    os.utime(sandbox.write("notes.txt", "mine\n"), (start - 60, start - 60))
    session = Scripted(sandbox, start=start)
    do = session.do
    do(read("README.md"), read("pyproject.toml"), shell("rg discount"), read(cart), read(tax), gap=25)
    do(read("tests/test_cart.py"), run_of_tests(0, 128), gap=40)
    do(
        edit("shop/discounts.py", op="create"),
        edit(cart),
        edit("shop/money.py", op="move", to=prices),
        gap=70,
    )
    do(edit("tests/test_discounts.py", op="create"), edit("shop/legacy_tax.py", op="delete"), gap=60)
    do(run_of_tests(9, 131), read(tax), edit(tax), edit(cart), run_of_tests(4, 136), gap=65)
    do(read(prices), edit(cart), edit(cart), run_of_tests(4, 136, "pytest -q | tail -5", 0), gap=60)
    do(read("tests/test_cart.py"), gap=400)
    do(read(cart), shell("git diff"), edit(prices), edit(tax), run_of_tests(1, 139), gap=55)
    do(edit("tests/test_discounts.py"), edit(tax), edit(cart), run_of_tests(0, 140), gap=60)
    do(shell("ruff check .", 0, "All checks passed!\n"), shell("uv lock"), gap=30)
    session.write("uv.lock")
    do(read("shop/api.py"), edit("shop/api.py"), edit("shop/discounts.py"), edit("README.md"), gap=75)
    session.end()
    return session


def a_full_journal(sandbox):
    """As large as a journal gets, over 2,000 files."""
    session = Scripted(sandbox, start=time.time() - 7 * 86_400)
    for turn in count():
        name, other = (f"src/package_{n % 40}/module_{n % 2000}.py" for n in (turn * 7, turn * 13))
        failed = abs(turn // 9 % 40 - 20) if turn % 7 else 0
        session.report(
            read(name), read(other), edit(name), shell("git diff"), run_of_tests(failed, 900), gap=9
        )
        if session.path.stat().st_size > BOUND - 4096:
            break
    session.end()
    return session
