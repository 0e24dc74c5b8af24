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
    seconds: int
    """The time that it put at stake or wasted. 0 where none can be measured."""
    repositories: list[tuple[str, int]]
    """For several repositories, how many of the sessions each has. The most come first."""

    @property
    def amount(self) -> int:
        return sum(share for _, share in self.sessions)


class _Rule(NamedTuple):
    kind: Kind
    share: Callable[[Digest], int]
    names: Callable[[Digest], Mapping[str, int]] = lambda _: {}
    matters: Callable[[Sums], bool] = lambda _: True
    seconds: Callable[[Digest], int] = lambda _: 0


def _shipped(digest: Digest) -> int:
    return 1 + 2 * bool(digest.shipped_after) + (digest.shipped == "push") if digest.shipped else 0


def _left_in_doubt(digest: Digest) -> int:
    """The same sessions as the totals count. Those that left a doubt of their own making come first."""
    left = digest.changed_code and not digest.running and digest.verdict in ("failing", "unverified")
    return 1 + (digest.verdict == "failing") + 2 * digest.doubted if left else 0


def _work_left_in_doubt(digest: Digest) -> int:
    """Work that was shipped counts there, and not twice."""
    return max(digest.working_seconds, 1) if digest.doubted and not digest.shipped else 0


def _looping(digest: Digest) -> int:
    return digest.loops and max(digest.looping_seconds, 1)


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


def _commonest_first(counts: Mapping[str, int]) -> list[tuple[str, int]]:
    return sorted(counts.items(), key=lambda entry: (-entry[1], entry[0]))


def find_patterns(
    digests: Sequence[Digest], sums: Sums, repositories: Mapping[str | None, str]
) -> list[Pattern]:
    """The costliest first. `repositories` names each project's, where there are several."""
    return sorted(_gravest_first(digests, sums, repositories), key=lambda pattern: -pattern.seconds)


def _gravest_first(
    digests: Sequence[Digest], sums: Sums, repositories: Mapping[str | None, str]
) -> Iterator[Pattern]:
    rules = (
        _Rule("shipped-unverified", _shipped, seconds=lambda each: max(each.working_seconds, 1)),
        _Rule("ended-unverified", _left_in_doubt, seconds=_work_left_in_doubt),
        _Rule("stuck", _looping, lambda each: each.loops_by, seconds=_looping),
        _breaking(digests, repositories),
        _Rule("hidden-failures", lambda each: each.hidden, lambda each: each.hidden_by),
        _Rule("unreadable-checks", lambda each: each.unknown, lambda each: each.unknown_by, _often_unread),
        _Rule(
            "waiting",
            lambda each: each.asking_seconds + each.idle_seconds,
            matters=_long_waits,
            seconds=lambda each: each.asking_seconds,
        ),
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
                _commonest_first(names),
                sum(rule.seconds(digest) for digest, _ in behind),
                _commonest_first(Counter(repositories[each.project] for each, _ in behind if repositories)),
            )
