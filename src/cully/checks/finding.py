"""A project's checks, from its files alone. Nothing is run: see docs/reference/checks.md."""

import os
import shlex
import time
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path

from cully.base.hashing import short_hash
from cully.checks.choosing import Choice, Chooser
from cully.checks.files import Files, Read, name_of, reader_of
from cully.checks.imports import Search
from cully.checks.layout import Layout
from cully.config.checks import Inputs, ProjectCheck, ProjectChecks
from cully.config.project import FAMILIES, Family, OwnCheck, ProjectConfig

_TIME_LIMIT = 30.0


def find_checks(
    paths: Collection[str], read: Read, config: ProjectConfig, search: Search | None = None
) -> ProjectChecks:
    """A pure function of the list of files and of what it asks `read` for. Never raises."""
    files = Files(paths, read)
    try:
        return _find(files, config, search or (lambda among, path: among.reached_from(path, read(path))))
    except Exception as error:  # its words could quote a file
        return ProjectChecks(problems=((".", f"its checks could not be found ({type(error).__name__})"),))


def checks_at(root: Path, config: ProjectConfig) -> ProjectChecks:
    """For a caller that has no list of the work tree's files."""
    from cully.tree.listing import Incomparable, list_files

    try:
        listed = list_files(root, time.monotonic() + _TIME_LIMIT)
    except Incomparable:
        return ProjectChecks(problems=((".", "its files cannot be listed"),))
    return find_checks(
        {path for paths in listed for path in paths if (root / path).is_file()}, reader_of(root), config
    )


def _find(files: Files, config: ProjectConfig, search: Search) -> ProjectChecks:
    layout = Layout(files, search)
    chooser = Chooser(layout)
    found = _with_names(layout, [each for family in FAMILIES for each in _found(layout, chooser, family)])
    own = [_named(layout, chooser, check, found) for check in config.checks]
    replaced = {check.family for check in own}
    checks = {check.key: check for check in (*own, *(each for each in found if each.family not in replaced))}
    ordered = sorted(_unique(list(checks.values())), key=lambda check: FAMILIES.index(check.family))
    return ProjectChecks(
        tuple(ordered), layout.bounds, tuple(sorted(files.problems.items())), chooser.members
    )


def _check(choice: Choice, family: Family, inputs: Inputs) -> ProjectCheck:
    key = "\0".join((choice.folder, family, choice.command))
    parts = tuple(
        short_hash(os.fsencode(f"{key}\0{index}\0{part}")) for index, part in enumerate(choice.parts)
    )
    return ProjectCheck(
        "", choice.command, choice.folder, family, choice.languages, inputs, False, key, parts
    )


def _found(layout: Layout, chooser: Chooser, family: Family) -> Iterator[ProjectCheck]:
    for choice in chooser.choose(family):
        command = shlex.join(shlex.split(choice.command))  # as it reads back from .cully.toml
        check = _check(replace(choice, command=command), family, layout.inputs(choice.folder, choice.also))
        alone = choice.languages and not check.inputs.is_whole_tree
        yield replace(check, tested=frozenset((choice.folder, *choice.also))) if alone else check


def _named(layout: Layout, chooser: Chooser, own: OwnCheck, found: list[ProjectCheck]) -> ProjectCheck:
    choice = chooser.described(Choice(own.folder, shlex.join(own.words), frozenset()), own.family)
    check = _check(choice, own.family, Inputs())
    twin = next((each for each in found if each.key == check.key), None)
    if own.paths:
        inputs = Inputs(patterns=own.paths)
    elif twin and (own.folder or own.name == twin.name):  # as `cully init` wrote it
        inputs = twin.inputs
    elif own.folder:
        inputs = layout.inputs(
            own.folder, (*choice.also, *(each.folder for each in layout.below(own.folder)))
        )
    else:
        inputs = Inputs()
    name = own.name or (twin.name if twin else check.command)
    return replace(check, name=name, languages=frozenset(), inputs=inputs, named=True)


def _with_names(layout: Layout, checks: list[ProjectCheck]) -> list[ProjectCheck]:
    """The shortest that tells each from the others of its family."""
    folders = Counter(name_of(folder) for folder in layout.at)
    beside = Counter((check.folder, check.family) for check in checks)
    several = bool(layout.bounds) or any(check.folder for check in checks)
    named = []
    for check in checks:
        place = check.folder if folders[name_of(check.folder)] > 1 else name_of(check.folder)
        place = place or ("root" if several else "")
        language = "+".join(sorted(check.languages)) if beside[check.folder, check.family] > 1 else ""
        family = check.family if check.family != "test" or not (place or language) else ""
        named.append(replace(check, name=" ".join(filter(None, (place, language, family)))))
    return _unique(named)


def _unique(checks: list[ProjectCheck]) -> list[ProjectCheck]:
    taken: set[str] = set()
    renamed = []
    for check in checks:
        name, number = check.name, 1
        while name.casefold() in taken:
            name = f"{check.name} {(number := number + 1)}"
        taken.add(name.casefold())
        renamed.append(check if name == check.name else replace(check, name=name))
    return renamed
