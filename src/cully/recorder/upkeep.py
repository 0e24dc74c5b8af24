"""Keep the ways into a session open, and find out when an event may not have come through."""

import contextlib
import os
import socket
import sys
import time
from collections.abc import Callable
from pathlib import Path

from cully.agents import registry
from cully.agents.reports import Gap
from cully.capture.channel import is_answered, listen_at, remove_socket
from cully.capture.hook_client import addresses
from cully.install import wiring
from cully.journal import live
from cully.journal.writer import JournalWriter
from cully.recorder.intake import Intake
from cully.recorder.spec import SessionSpec


def load_late_modules() -> None:
    """What recording imports on demand, before the installation can be moved or removed."""
    import cully.agents.generic  # noqa: F401


def _stamp(path: str) -> tuple[int, int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ino, status.st_ctime_ns


class Upkeep:
    def __init__(
        self,
        spec: SessionSpec,
        intake: Intake,
        writer: JournalWriter,
        serve: Callable[[socket.socket], None],
    ) -> None:
        self.due = 0.0
        self._spec, self._intake, self._writer, self._serve = spec, intake, writer, serve
        self._home = Path(spec.home)
        self._client = wiring.client_source()
        self._stamps: dict[str, tuple[int, int] | None] = {}
        self._lock = spec.claim
        folder = live.run_folder(self._home, spec.session)
        self._repairs: dict[str, Callable[[str], object]] = {
            str(folder / live.CLAIM): self._mend_claim,
            **dict.fromkeys(addresses(spec.session, spec.home), self._mend_socket),
        }
        self._marks = [str(folder / live.LOST)]
        if spec.conversation:
            self._marks.append(str(live.lost_mark(self._home, spec.conversation["conversation"])))
        else:
            self._repairs |= {str(folder / name): self._mend_client for name in wiring.SESSION_FILES}
            self._repairs[str(wiring.locate(self._home).hook)] = lambda _: wiring.mend_hook(self._home)
        # Only a program without an adapter calls `cully hook` by name, which goes with the installation.
        self._command = None if spec.agent in registry.NAMES else sys.executable

    def _mend_claim(self, path: str) -> None:
        spec, tracker = self._spec, self._intake.tracker
        if not os.path.exists(path):
            self._intake.report(Gap(reason="disconnected"))  # a mark may have gone with the folder
            if self._lock is not None:
                os.close(self._lock)
                self._lock = None
            root, journal = Path(spec.root), Path(spec.journal)
            self._lock = live.claim(
                self._home, spec.session, spec.agent, root, journal, None, **spec.conversation or {}
            )
            live.note_worktree(self._home, spec.session, Path(tracker.worktree or spec.root))

    def _mend_client(self, path: str) -> None:
        wiring.equip_session(self._home, self._spec.session, self._client)

    def _mend_socket(self, address: str) -> None:
        """Nothing is lost here: a hook waits for this, and leaves a mark if it waited in vain."""
        if not is_answered(address):
            with contextlib.suppress(FileNotFoundError):
                os.unlink(address)
            self._serve(listen_at(address))

    def _mend(self) -> None:
        if not self._home.is_dir():
            return  # the user removed it all
        for path, repair in self._repairs.items():
            stamp = _stamp(path)
            if stamp is None or stamp != self._stamps.get(path):
                with contextlib.suppress(OSError):
                    repair(path)
                    self._stamps[path] = _stamp(path)
        if self._writer.was_disturbed():
            self._intake.report(Gap(reason="disconnected"))
        if self._command and not os.path.exists(self._command):
            self._command = None
            self._intake.report(Gap(reason="disconnected"))

    def tell_losses(self) -> None:
        """Called before each hook too, so that a gap comes before the pass that makes up for it."""
        self._mend()
        for mark in self._marks:
            if marked := _stamp(mark):
                self._intake.report(Gap(reason="undelivered"))
                self._intake.write()
                with contextlib.suppress(OSError):
                    if not self._intake.stopped and _stamp(mark) == marked:
                        os.unlink(mark)

    def stop_listening(self) -> None:
        """Hooks that have connected are still taken."""
        self._repairs.clear()
        remove_socket(self._spec.session)

    def beat_if_due(self) -> None:
        if time.monotonic() >= self.due:
            self.due = time.monotonic() + live.BEAT_SECONDS
            self.tell_losses()
            self._intake.write()
            self.beat()

    def beat(self) -> None:
        live.beat(self._home, self._spec.session, recording=not self._intake.stopped)

    def close(self) -> None:
        """`cully run` does the same, unless it was killed or did not wait."""
        remove_socket(self._spec.session)
        live.release(self._home, self._spec.session)
