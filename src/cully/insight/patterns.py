"""What stands out over many sessions. Each rule is a row; `report/wording.py` has its words."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from cully.insight.digest import Digest
from cully.insight.sums import Sums

Kind = Literal[
    "shipped-unverified", "hidden-failures", "ended-unverified", "stuck",
    "breaking-files", "unreadable-checks", "waiting",
]  # fmt: skip

ASKING_SECONDS = 5 * 60
IDLE_SECONDS = 30 * 60
UNREAD_PERCENT, UNREAD_CHECKS = 5, 10
BREAKS, BREAKS_IN_ONE_SESSION, FILES_NAMED = 3, 5, 3

File = tuple[str, str]
"""A repository's name, and a path in it."""


class Pattern(NamedTuple):
    kind: Kind
    sessions: list[tuple[Digest, int]]
    """With each one's share in it. The largest comes first, and of equals the newest."""
    names: list[tuple[str, int]]
    """The commands or files concerned, the commonest first."""

    @property
    def amount(self) -> int:
        return sum(share for _, share in self.sessions)


class _Rule(NamedTuple):
    kind: Kind
    share: Callable[[Digest], int]
    names: Callable[[Digest], Mapping[str, int]] = lambda _: {}
    matters: Callable[[Sums], bool] = lambda _: True


def _shipped(digest: Digest) -> int:
    return 1 + 2 * digest.shipped_failing + (digest.shipped == "push") if digest.shipped else 0


def _left_in_doubt(digest: Digest) -> int:
    left = digest.changed_code and digest.doubted and not digest.running
    return 1 + (digest.verdict == "failing") if left else 0


def _often_unread(sums: Sums) -> bool:
    return sums.unknown >= UNREAD_CHECKS or sums.unknown * 100 >= sums.checks * UNREAD_PERCENT


def _long_waits(sums: Sums) -> bool:
    return sums.asking_seconds >= ASKING_SECONDS or sums.idle_seconds >= max(
        IDLE_SECONDS, sums.working_seconds
    )


def _breaking(digests: Sequence[Digest], repositories: Mapping[str | None, str]) -> _Rule:
    """One file is one file in all worktrees of its repository, and another in another repository."""
    breaks: Counter[File] = Counter()
    sessions: Counter[File] = Counter()
    for digest in digests:
        for path, count in digest.broken.items():
            file = repositories.get(digest.project, ""), path
            breaks[file] += count
            sessions[file] += 1
    often = [
        file
        for file, count in breaks.items()
        if count >= (BREAKS if sessions[file] > 1 else BREAKS_IN_ONE_SESSION)
    ]
    worst = sorted(often, key=lambda file: (-breaks[file], -sessions[file], file))[:FILES_NAMED]

    def names(digest: Digest) -> dict[str, int]:
        here = repositories.get(digest.project, "")
        return {
            f"{name}/{path}" if name else path: digest.broken[path]
            for name, path in worst
            if name == here and path in digest.broken
        }

    return _Rule("breaking-files", lambda digest: sum(names(digest).values()), names)


def find_patterns(
    digests: Sequence[Digest], sums: Sums, repositories: Mapping[str | None, str]
) -> Iterator[Pattern]:
    """The gravest kind first. `repositories` names each project's, where there are several."""
    rules = (
        _Rule("shipped-unverified", _shipped),
        _Rule("hidden-failures", lambda each: each.hidden, lambda each: each.hidden_by),
        _Rule("ended-unverified", _left_in_doubt),
        _Rule("stuck", lambda each: each.loops and max(each.looping_seconds, 1), lambda each: each.loops_by),
        _breaking(digests, repositories),
        _Rule("unreadable-checks", lambda each: each.unknown, lambda each: each.unknown_by, _often_unread),
        _Rule("waiting", lambda each: each.asking_seconds + each.idle_seconds, matters=_long_waits),
    )
    for rule in rules:
        behind = (
            [(each, share) for each in digests if (share := rule.share(each))] if rule.matters(sums) else []
        )
        if behind:
            names: dict[str, int] = {}
            for digest, _ in behind:
                for name, count in rule.names(digest).items():
                    names[name] = names.get(name, 0) + count
            yield Pattern(
                rule.kind,
                sorted(behind, key=lambda entry: (-entry[1], -entry[0].started)),
                sorted(names.items(), key=lambda entry: (-entry[1], entry[0])),
            )
