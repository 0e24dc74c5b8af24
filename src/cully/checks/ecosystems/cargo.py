"""Rust: each crate is checked in its own folder, where Cargo picks that crate alone."""

import re
import shlex
from collections.abc import Iterable, Iterator
from itertools import islice

from cully.checks.ecosystems import Manifests
from cully.checks.files import Files, Table, join, matches_folder, relative, strings, table_at, upwards
from cully.checks.packages import Package, find_tests

_KINDS = ("dependencies", "dev-dependencies", "build-dependencies")
_MOST_READ = 30


def packages(files: Files, manifests: Manifests) -> Iterator[Package]:
    for folder, manifest in manifests.items():
        table = files.table(folder, manifest)
        name = "".join(strings(table_at(table, "package").get("name")))
        package = Package(folder, "rust", manifest, name, gathers="workspace" in table and not name)
        package.member = bool(workspace_of(files, folder) is not None and name)
        top = next((each for each in upwards(folder) if "workspace" in files.table(each, manifest)), folder)
        shared = table_at(files.table(top, manifest), "workspace", "dependencies")
        for key, source in _dependencies(table):
            base, source = (top, table_at(shared, key)) if source.get("workspace") else (folder, source)
            package.needs.add(str(source.get("package", key)))
            package.links.update(join(base, path) for path in strings(source.get("path")))
        targets = [table.get("lib"), *(each for kind in ("bin", "test") for each in _list(table.get(kind)))]
        package.links.update(
            join(folder, path) for each in targets for path in strings(table_at(each).get("path"))
        )
        if not package.gathers:
            only = f" -p {shlex.quote(name)}" if "default-members" in table_at(table, "workspace") else ""
            if (
                _has_tests(files, folder, manifests)
                or "test" in table
                or join(folder, manifest) in files.problems
            ):
                package.add("test", f"cargo test{only}")
            package.add("lint", f"cargo clippy{only}")
            package.add("types", f"cargo check{only}")
            package.add("build", f"cargo build{only}")
        yield package


def _list(value: object) -> list[object]:
    return value if isinstance(value, list) else []


def _dependencies(table: Table) -> Iterator[tuple[str, Table]]:
    for holder in (table, *table_at(table, "target").values()):
        for kind in _KINDS:
            yield from ((key, table_at(source)) for key, source in table_at(holder, kind).items())


def workspace_of(files: Files, folder: str) -> str | None:
    """A crate that the root depends on by path is a member too."""
    for above in upwards(folder):
        table = files.table(above, "Cargo.toml")
        if "workspace" in table:
            inner, workspace = folder[len(above) :].lstrip("/"), table_at(table, "workspace")
            sources = [
                *(source for _, source in _dependencies(table)),
                *table_at(workspace, "dependencies").values(),
            ]
            members = strings(workspace.get("members"))
            members += (path for source in sources for path in strings(table_at(source).get("path")))
            members += (f"!{each}/**" for each in strings(workspace.get("exclude")))
            return above if not inner or matches_folder(members, inner) else None
    return None


def picked_by_default(files: Files, folder: str, crates: Iterable[str]) -> set[str]:
    """The crates that a plain `cargo test` in the folder takes in."""
    table = files.table(folder, "Cargo.toml")
    if defaults := strings(table_at(table, "workspace").get("default-members")):
        return {each for each in crates if matches_folder(defaults, relative(each, folder))}
    return (
        {folder} if "package" in table else {each for each in crates if workspace_of(files, each) == folder}
    )


def _has_tests(files: Files, folder: str, apart: Manifests) -> bool:
    """Tests lie among the source. A crate too large to search is taken to have some."""
    sources = list(islice(find_tests(files, folder, "rust", apart), _MOST_READ + 1))
    if len(sources) > _MOST_READ or any(
        re.search(r"(?:^|/)tests(?:/|\.rs)", path[len(folder) :]) for path in sources
    ):
        return True
    for path in sources:
        text = files.text("", path)
        examples = re.findall(r"(?m)^\s*//[/!] *```(.*)", text)[::2]
        if re.search(r"#\[(?:cfg\(test|[\w:]*test\b)|doc *= *include_str", text) or any(
            re.fullmatch(r"(?:rust|no_run|should_panic|compile_fail|edition\d+|[, ])*", kind)
            for kind in examples
        ):
            return True
    return False
