"""Sessions added up."""

from collections import Counter
from collections.abc import Sequence
from operator import attrgetter
from typing import NamedTuple, get_args

from cully.insight.digest import Digest
from cully.journal.event import VerdictName


class Sums(NamedTuple):
    """From `steps` on, each is the sum of the digests' field of the same name."""

    sessions: int
    verdicts: dict[VerdictName, int]
    """Of the sessions that changed code and have ended."""
    steps: int
    edits: int
    passed: int
    failed: int
    unknown: int
    hidden: int
    loops: int
    working_seconds: int
    looping_seconds: int
    asking_seconds: int
    idle_seconds: int

    @property
    def checks(self) -> int:
        return self.passed + self.failed + self.unknown

    @property
    def judged(self) -> int:
        return sum(self.verdicts.values())

    @property
    def waiting_seconds(self) -> int:
        return self.asking_seconds + self.idle_seconds


def add_up(digests: Sequence[Digest]) -> Sums:
    verdicts = Counter(each.verdict for each in digests if each.changed_code and not each.running)
    sums = (sum(map(attrgetter(name), digests)) for name in Sums._fields[2:])
    return Sums(len(digests), {name: verdicts[name] for name in get_args(VerdictName)}, *sums)
