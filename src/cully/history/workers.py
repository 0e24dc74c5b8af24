"""A few processes that share an import's work, and that end when it does.

`concurrent.futures` would leave them behind when the import is killed, and sends tracebacks around.
"""

import gc
import os
import queue
import signal
import socket
import sys
import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from multiprocessing import Process, get_start_method
from multiprocessing.connection import Connection, wait
from pickle import dumps, loads
from typing import Any, Generic, TypeVar

from cully.base.errors import CullyError

State = TypeVar("State")
Result = TypeVar("Result")

_JOBS_IN_HAND = 2  # so that a worker never waits for its next one
_SOCKET_BYTES = 1 << 20


@dataclass(slots=True)
class _Job:
    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    answer: bytes | None = None
    """The pickled result, or empty if the function raised."""


@dataclass(slots=True)
class _Worker:
    process: Process
    connection: Connection
    jobs: deque[_Job] = field(default_factory=deque)


class Workers(Generic[State]):
    """Each has its own copy of `state`, which is the first argument of every job."""

    def __init__(self, state: State) -> None:
        self._state = state
        self._workers: list[_Worker] = []
        self._waiting: deque[_Job] = deque()

    def start(self, count: int) -> None:
        if get_start_method() != "fork":
            from multiprocessing import resource_tracker

            resource_tracker.ensure_running()  # left to itself, it would lift the mask below
        # Workers inherit the mask, so Ctrl+C reaches only this process, even while they start.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        try:
            for _ in range(count):
                ours, theirs = map(_connection, socket.socketpair())
                with theirs:
                    process = Process(target=_serve, args=(self._state, theirs, ours), daemon=True)
                    process.start()
                self._workers.append(_Worker(process, ours))
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    def close(self) -> None:
        for worker in self._workers:
            worker.process.kill()
        for worker in self._workers:
            worker.process.join()
            worker.connection.close()

    def submit(self, function: Callable[..., Result], *arguments: Any) -> Callable[[], Result]:
        """Returns a function that waits for the result."""
        job = _Job(function, arguments)
        self._waiting.append(job)
        self._exchange(timeout=0)
        return partial(self._result, job)

    def _result(self, job: _Job) -> Any:
        while job.answer is None:
            self._exchange(timeout=None)
        # An error may quote a transcript, so it is not sent: the job fails again here, in the usual way.
        return loads(job.answer) if job.answer else job.function(self._state, *job.arguments)

    def _exchange(self, timeout: float | None) -> None:
        """Collect the answers that are ready, and hand out more jobs."""
        ready = wait([worker.connection for worker in self._workers], timeout)
        try:
            for worker in self._workers:
                while worker.connection in ready and worker.connection.poll():
                    answer = worker.connection.recv_bytes()
                    worker.jobs.popleft().answer = answer
            while self._waiting:
                worker = min(self._workers, key=lambda each: len(each.jobs))
                if len(worker.jobs) == _JOBS_IN_HAND:
                    return
                job = self._waiting.popleft()
                worker.jobs.append(job)
                worker.connection.send_bytes(dumps((job.function, job.arguments)))
        except (EOFError, OSError):
            raise _loss_of(worker.process) from None


def _connection(end: socket.socket) -> Connection:
    end.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _SOCKET_BYTES)
    return Connection(end.detach())


def _loss_of(process: Process) -> CullyError:
    process.join(1)
    code = process.exitcode or 0
    cause = f"was ended by signal {-code}" if code < 0 else f"exited with status {code}"
    return CullyError(
        f"The import stopped, because one of its worker processes {cause}.",
        "The sessions that it finished are whole. Run `cully import` again for the rest.",
    )


def _serve(state: object, connection: Connection, parents_end: Connection) -> None:
    parents_end.close()  # a fork has a copy, which would hide the parent's death
    gc.set_threshold(50_000)
    sys.setswitchinterval(0.0005)  # the parent waits while a large job is taken in
    jobs: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_receive, args=(connection, jobs), daemon=True).start()
    while True:
        try:
            function, arguments = loads(jobs.get())
            answer = dumps(function(state, *arguments))
        except Exception:
            answer = b""
        try:
            connection.send_bytes(answer)
        except OSError:
            return


def _receive(connection: Connection, jobs: "queue.SimpleQueue[bytes]") -> None:
    """On a thread of its own, so that the two ends can never both be stuck in sending."""
    try:
        while True:
            jobs.put(connection.recv_bytes())
    finally:
        os._exit(1)  # the parent is gone
