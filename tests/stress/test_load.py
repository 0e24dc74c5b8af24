"""Many sessions, many files. `make stress` runs these at full size, and `make test` at a small one."""

import contextlib
import os
from concurrent.futures import ThreadPoolExecutor

from tests.support.running import RunningSession
from tests.support.sandbox import edit
from tests.support.story import passing

FULL = os.environ.get("STRESS") == "full"


def test_sessions_at_once_lose_and_cross_nothing(sandbox):
    count, events = (20, 5000) if FULL else (4, 500)

    def pour(session):
        for start in range(0, events, 100):
            session.send(
                *(edit(f"{session.id}/{n}.py") if n % 5 else passing() for n in range(start, start + 100))
            )

    with contextlib.ExitStack() as stack, ThreadPoolExecutor(count) as pool:
        sessions = [stack.enter_context(RunningSession(sandbox)) for _ in range(count)]
        list(pool.map(pour, sessions))
        assert len(sandbox.json("status", "--all")["sessions"]) == count
    for session in sessions:
        expected = [f"{session.id}/{n}.py" if n % 5 else "pytest" for n in range(events)]
        assert [step.get("path") or step["command"] for step in session.steps()] == expected
        assert session.status()["partial"] == []


def test_a_very_large_repository_is_still_fingerprinted(sandbox):
    for number in range(100_000 if FULL else 3000):
        sandbox.write(f"pkg{number % 500}/file{number}.py", "same\n")
    sandbox.commit()
    with RunningSession(sandbox) as session:
        session.send(passing())
        session.wait_for_fingerprint()
        assert session.status()["verification"] == "passed"
        sandbox.write("pkg7/file7.py", "other\n")
        status = session.status()
    assert (status["verification"], status["uncommitted"]) == ("unchecked", 1)
