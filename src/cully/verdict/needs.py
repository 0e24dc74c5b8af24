"""What a content asks for: each check's inputs, whether the change touched them, and what none covers."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence

from cully.base.hashing import keyed_hash
from cully.config.checks import Inputs, ProjectCheck, package_of
from cully.config.project import FILE_NAME, Family
from cully.tree.file_kinds import is_configuration, is_source, language_of, may_hold_tests
from cully.tree.snapshot import Snapshot, folders_of
from cully.verdict.model import Known, Source

_NOT_THE_PRODUCT = r"(?:^|/)(?:docs?|examples?|samples?|vendor|third_party|(?:__)?fixtures(?:__)?|testdata)/"


class Digests:
    """Of checks' inputs in one content. The files are grouped by package once, however many checks ask."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._groups: dict[frozenset[str], dict[str | None, str]] = {}

    def _by_package(self, packages: frozenset[str]) -> dict[str | None, str]:
        if packages not in self._groups:
            paths = defaultdict(list)
            for path in self._snapshot.files:
                paths[package_of(path, packages)].append(path)
            self._groups[packages] = {package: self._snapshot.hash_of(own) for package, own in paths.items()}
        return self._groups[packages]

    def of(self, inputs: Inputs) -> str:
        snapshot = self._snapshot
        if inputs.patterns:
            return snapshot.hash_of(filter(inputs.holds, snapshot.files))
        if inputs.folders is None:
            return snapshot.fingerprint
        groups = self._by_package(inputs.packages)
        parts = (groups.get(package, "") for package in (None, *sorted(inputs.folders)))
        return keyed_hash(snapshot.key, "inputs", " ".join(parts))


def check_key(key: bytes, name: str) -> str:
    return keyed_hash(key, "check", name)


def known_checks(
    snapshot: Snapshot,
    checks: Sequence[ProjectCheck],
    required: Collection[Family],
    changed: Collection[str] | None,
) -> list[Known]:
    """`changed` holds the files that are not as on the base, if there is one."""
    digests, key = Digests(snapshot), snapshot.key
    touched = {
        check.key
        for check in checks
        if changed is None or FILE_NAME in changed or any(map(check.inputs.holds, changed))
    }
    # A change that touches no check must not be verified by none.
    any_touched = any(check.key in touched and check.family in required for check in checks)
    return [
        Known(
            check,
            check_key(key, check.key),
            tuple(check_key(key, part) for part in check.parts),
            digests.of(check.inputs),
            untouched=any_touched and check.key not in touched,
        )
        for check in checks
    ]


def product_language(path: str) -> str | None:
    """Of source that a test could be asked to cover: no shell script, setting, example or fixture."""
    language = language_of(path)
    aside = language in (None, "shell") or is_configuration(path) or re.search(_NOT_THE_PRODUCT, path)
    return None if aside else language


def asks_for_a_check(path: str) -> bool:
    """The product's source, also in a language whose runners Cully does not know."""
    return bool(product_language(path)) if language_of(path) else is_source(path)


def _sources(key: bytes, paths: Iterable[tuple[str, str | None]]) -> Iterator[Source]:
    """One for each language in each folder."""
    for (_, language), path in {
        (path.rpartition("/")[0], language): path for path, language in paths
    }.items():
        yield Source(
            path, language, frozenset(keyed_hash(key, "folder", above) for above in folders_of(path))
        )


def uncovered_sources(
    snapshot: Snapshot, checks: Sequence[ProjectCheck], family: Family, changed: Iterable[str]
) -> tuple[Source, ...]:
    own, inner = [check for check in checks if check.family == family], tuple(snapshot.inner)
    if own and family != "test":  # a project need not lint each of its languages
        return ()
    sources = [
        (path, language)
        for path in sorted(changed, reverse=True)
        if path in snapshot.files and not path.startswith(inner) and (language := product_language(path))
        if not any(check.covers(path, language) for check in own)
    ]
    if own or sources:
        return tuple(_sources(snapshot.key, sources))
    # Nothing tells which run is wanted, so runs in subfolders must add up to all that there is to check.
    code = [path for path in snapshot.files if is_source(path) and language_of(path) != "shell"]
    wanted = (family == "test" and list(filter(may_hold_tests, code))) or code
    return tuple(_sources(snapshot.key, ((path, None) for path in wanted)))
