"""Planted history: sessions with chosen times, made by the code that records live ones."""

import random
from itertools import count

from cully.agents.generic import GenericDecoder
from cully.capture.pipeline import Pipeline
from cully.config.project import ProjectConfig
from cully.journal import store
from cully.journal.event import Event
from cully.journal.format import encode
from cully.journal.lines import HEADER
from cully.tree.project import Project
from tests.support.sandbox import TURN, edit, read, shell
from tests.views.replay.sessions import run_of_tests

DAY = 86_400
PASS, FAIL, HIDDEN = run_of_tests(0, 9), run_of_tests(2, 7), run_of_tests(2, 7, "pytest -q | tail -5", 0)
UNKNOWN = shell("npm test >/dev/null || true")
COMMIT = shell("git commit -am work", 0, "[main 1a2b3c4] work\n 1 file changed, 40 insertions(+)\n")
PROMPT, QUESTION = {"tool": "working"}, {"tool": "permission"}

_numbers = count(1)


def events_of(root, steps, start, *, agent="claude", branch="main", gap=10, end=True):
    """A number among the steps is a pause in seconds."""
    pipeline = Pipeline(Project(root), agent, bytes(32), config=ProjectConfig(), names=True)
    events, now = pipeline.ledger.admit(Event(start, "start", agent, project=str(root), branch=branch)), start
    for step in steps:
        now += step if isinstance(step, int) else gap
        for report in () if isinstance(step, int) else GenericDecoder().decode(step):
            events += pipeline.take(report, now)
    return [*events, Event(now, "end", agent, exit_code=0)] if end else events


def save(home, root, events):
    file = store.session_file(home, root, random.Random(next(_numbers)).randbytes(6).hex(), events[0].time)
    file.path.parent.mkdir(parents=True, exist_ok=True)
    file.path.write_bytes(HEADER + b"".join(map(encode, events)))
    return file


def plant(sandbox, steps, start, root=None, **options):
    root = root or sandbox.project
    return save(sandbox.cully_home, root, events_of(root, steps, start, **options))


def a_task(chance):
    """One to four turns of reading, editing and checking, with the usual mishaps."""
    files = [f"shop/{name}.py" for name in ("cart", "cart", "tax", "tax", "api", "prices", "orders", "users")]
    steps = []
    for _ in range(chance.randint(1, 4)):
        steps += [
            PROMPT,
            *(read(chance.choice(files)) for _ in range(chance.randint(4, 14))),
            shell("git diff"),
        ]
        if chance.random() < 0.15:
            steps += [QUESTION, chance.randint(60, 900), shell("uv lock")]
        for _ in range(chance.choices((0, 1, 2, 3, 4), (10, 6, 2, 0.6, 0.4))[0]):
            steps += [edit(chance.choice(files)), chance.choice((FAIL, FAIL, HIDDEN))]
        steps += [edit(chance.choice(files)) for _ in range(chance.randint(1, 5))]
        steps += chance.choices(([PASS], [PASS, COMMIT], [], [COMMIT], [UNKNOWN]), (12, 8, 1.5, 1.5, 1))[0]
        steps += [TURN, chance.randint(20, 400)]
    return steps


def three_weeks(sandbox, now):
    chance = random.Random(5)
    for day in range(20, 0, -1):
        for number in range(chance.randint(1, 5) if day % 7 not in (0, 1) else 0):
            agent = chance.choice(("claude", "claude", "codex"))
            branch = chance.choice(("main", "discounts", "tax-rounding", "order-export"))
            plant(
                sandbox, a_task(chance), now - day * DAY + number * 5000, agent=agent, branch=branch, gap=25
            )
