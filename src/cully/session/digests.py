"""The digests of many sessions. Those of ended ones are cached, so a journal is read once."""

import contextlib
import json
import os
import zlib
from pathlib import Path
from typing import Any, NamedTuple

from cully.base.errors import CullyError
from cully.config.cache import rules_stamp
from cully.config.home import write_private
from cully.insight.digest import Digest, Retrospect
from cully.journal import live, store
from cully.session.checkpoints import OpenJournal
from cully.session.facts import untold_loss
from cully.session.scope import Scope


class Digests(NamedTuple):
    found: list[Digest]
    """Newest first."""
    unreadable: dict[str, str]
    """Why, by session, or by the name of a whole folder."""


class _Cache:
    """For one folder of journals: by a journal's name, its stamp and its digest."""

    def __init__(self, home: Path, folder: Path) -> None:
        self._path, self._folder = home / "cache" / f"{folder.name}.digests", folder
        self.entries: dict[str, Any] = {}
        self.changed = False
        with contextlib.suppress(OSError, ValueError):
            seal, _, body = self._path.read_bytes().partition(b"\n")
            if seal == self._seal(body):
                self.entries = json.loads(body)

    @staticmethod
    def _seal(body: bytes) -> bytes:
        """It breaks with damage to the file, and with a change of the rules."""
        return b"%d" % zlib.crc32(body, rules_stamp())

    def save(self) -> None:
        kept = self.entries.keys() & store.readable_names_in(self._folder)
        if self.changed or len(kept) < len(self.entries):
            body = json.dumps({name: self.entries[name] for name in kept}, separators=(",", ":")).encode()
            with contextlib.suppress(OSError):  # it is only a cache
                write_private(self._path, self._seal(body) + b"\n" + body, durable=False)


def _stamp(journal: Path) -> list[int]:
    details = os.stat(journal)
    return [details.st_size, details.st_ctime_ns]


def keep_digests(home: Path, folder: Path, digests: dict[Path, Digest]) -> None:
    """For journals that were just written whole, so that nobody has to read them again."""
    if digests:
        cache = _Cache(home, folder)
        for journal, digest in digests.items():
            with contextlib.suppress(OSError):
                cache.entries[journal.name], cache.changed = [_stamp(journal), digest], True
        cache.save()


def _digest(home: Path, file: store.SessionFile, cache: _Cache) -> Digest:
    stamp, name = _stamp(file.path), file.path.name
    if (entry := cache.entries.get(name)) and entry[0] == stamp:
        return Digest(*entry[1])
    alive = live.find_running(home, file.id)  # first, so that an ending session shows its end
    journal = OpenJournal(home, file)
    past = Retrospect(journal.whole.events)
    loss = untold_loss(past.tracker, journal, journal.whole.damaged, alive)
    digest = past.digest(file.id, running=bool(alive) and not past.tracker.ended, loss=loss)
    digest = digest._replace(started=digest.started or file.started, latest=digest.latest or file.started)
    if not alive:
        cache.entries[name], cache.changed = [stamp, digest], True
    return digest


def read_digests(home: Path, scope: Scope, since: float = 0) -> Digests:
    """Of the sessions that were active at any time from `since` on."""
    # Also of folders with no session to show, so that a journal's names do not outlast it.
    caches = {str(folder): _Cache(home, folder) for folder in scope.folders}
    digests = Digests([], {folder.name: f"{folder} cannot be read" for folder in scope.closed()})
    for file in scope.sessions(since):
        try:
            digest = _digest(home, file, caches[os.path.dirname(file.path)])
        except FileNotFoundError:
            continue  # pruned just now
        except (OSError, CullyError) as error:
            digests.unreadable[file.id] = str(error)
            continue
        if digest.latest >= since or digest.running:
            digests.found.append(digest)
    for cache in caches.values():
        cache.save()
    return digests
