"""Lend a copy the project's node_modules, with a workspace's links leading to the copy's own packages."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from cully.checks.files import Files, reader_of, table_at
from cully.checks.scratch import Unknown
from cully.checks.scratch.places import Places

_STORES = (".pnpm", ".bun", ".store", ".deno")
"""Any other hidden folder is a cache, which a check would write to."""
_GENERATED = (".prisma", "@prisma/client")
"""A check may write these anew, so a link would let it change the work tree's."""


def _entries(modules: Path) -> Iterator[tuple[str, Path]]:
    for entry in modules.iterdir():
        if (entry.name[0] == "@" or entry.name == ".bin") and entry.is_dir():
            yield from ((f"{entry.name}/{inner.name}", inner) for inner in entry.iterdir())
        elif entry.name[0] != "." or entry.name in (*_STORES, *_GENERATED) or not entry.is_dir():
            yield entry.name, entry


def _own_place(entry: Path, places: Places) -> Path | None:
    if not entry.is_symlink() or "node_modules" in entry.resolve().parts[len(places.root.parts) :]:
        return None
    return places.within(entry)


def _needs(package: Path) -> set[str]:
    table = Files(["package.json"], reader_of(package)).table("", "package.json")
    kinds = ("dependencies", "peerDependencies", "optionalDependencies")
    return {name for kind in kinds for name in table_at(table, kind)}


def _dependents(entries: dict[str, Path], own: set[str]) -> set[str]:
    """Other people's packages that load ours. Node follows a link first, so from one they would load the
    work tree's."""
    needs = {name: _needs(entry) for name, entry in entries.items() if own and not entry.is_symlink()}
    found = set(own)
    while more := {name for name, needed in needs.items() if name not in found and needed & found}:
        found |= more
    return found - own


def _refuse_store_that_leads_back(store: Path, places: Places) -> None:
    for modules in store.glob("*/node_modules"):
        injected = "@file+" in f"@{modules.parent.name}" and ".tgz" not in modules.parent.name
        if injected or any(_own_place(entry, places) is not None for _, entry in _entries(modules)):
            raise Unknown(f"the installed {modules.parent.name} would load the work tree's own packages")


def lend_node_modules(modules: Path, twin: Path, places: Places) -> None:
    entries = dict(_entries(modules))
    own = {name: place for name, entry in entries.items() if (place := _own_place(entry, places)) is not None}
    copied = _dependents(entries, set(own))
    twin.mkdir()
    for name, entry in entries.items():
        (target := twin / name).parent.mkdir(exist_ok=True)
        if name in own:
            target.symlink_to(places.copy / own[name])
        elif name in copied or (name in _GENERATED and not entry.is_symlink()):
            shutil.copytree(entry, target, symlinks=True)
        elif entry.is_symlink() and name.startswith(".bin/"):
            target.symlink_to(places.moved(os.readlink(entry)))
        elif entry.is_file():
            shutil.copy(entry, target)
        else:
            if name in _STORES:
                _refuse_store_that_leads_back(entry, places)
            target.symlink_to(entry)
