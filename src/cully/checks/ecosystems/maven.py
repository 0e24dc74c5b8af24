"""Maven. A module is tested from its reactor, which alone can build the modules that it needs."""

import re
import shlex
from collections.abc import Iterator, Sequence
from itertools import pairwise
from xml.etree.ElementTree import Element

from cully.checks.ecosystems import Manifests
from cully.checks.ecosystems.xml import read_xml
from cully.checks.files import Files, join, name_of, parent, relative, upwards
from cully.checks.packages import Package, has_tests


def packages(files: Files, manifests: Manifests) -> Iterator[Package]:
    poms = {folder: read_xml(files, folder, manifest) for folder, manifest in manifests.items()}
    listed_by = {module: folder for folder, pom in poms.items() for module in _modules(folder, pom)}
    for folder, pom in poms.items():
        package = Package(folder, "java", "pom.xml", (pom.findtext("{*}artifactId") or "").strip())
        package.needs = {(each.text or "").strip() for each in pom.iterfind(".//{*}artifactId")}
        package.member = folder in listed_by
        package.gathers = folder in listed_by.values()
        top, seen = folder, set()
        while top in listed_by and top not in seen:
            seen.add(top)
            top = listed_by[top]
        wrapper = files.above(folder, "mvnw")
        words = [f"./{relative(wrapper, folder)}".replace("./../", "../", 1) if wrapper else "mvn"]
        if top != folder:
            words += ["-f", relative(join(top, "pom.xml"), folder), "-pl", relative(folder, top), "-am"]
        if has_tests(files, folder, "java", manifests):
            package.add(
                "test", shlex.join([*words, "verify" if _has_later_tests(files, package) else "test"])
            )
        if not package.member:
            package.add("build", shlex.join([*words, "compile"]))
        yield package


def _has_later_tests(files: Files, package: Package) -> bool:
    """Failsafe runs its tests after the phase `test`."""
    set_up = any("failsafe" in files.text(folder, "pom.xml") for folder in upwards(package.folder))
    named = re.compile(r"/(?:IT[A-Z]\w*|\w+IT(?:Case)?)\.\w+$")
    return set_up and any(map(named.search, files.under(join(package.folder, "src"))))


def _modules(folder: str, pom: Element) -> list[str]:
    names = ((module.text or "").strip() for module in pom.iterfind("{*}modules/{*}module"))
    return [join(folder, name.removesuffix("pom.xml")) for name in names]


def picked(
    files: Files, folder: str, words: Sequence[str], asked: Sequence[str], members: dict[str, str]
) -> set[str]:
    """The modules that a call builds, apart from those that `-am` adds."""
    for option, value in pairwise(words):
        if (
            option in ("-f", "--file")
            and files.has(folder, value) is None
            and files.has("", pom := join(folder, value))
        ):
            folder = parent(pom)
        elif option in ("-f", "--file") and files.has(folder, value) and name_of(value) != value:
            folder = parent(join(folder, value))
    reactor = [folder]
    for each in reactor:
        if files.has(each, "pom.xml"):
            reactor += (
                module for module in _modules(each, read_xml(files, each, "pom.xml")) if module not in reactor
            )
    names = [name for each in asked for name in each.split(",")]

    def is_named(module: str, name: str) -> bool:
        return members[module] == name.rpartition(":")[2] if ":" in name else module == join(folder, name)

    unwanted = [name[1:] for name in names if name.startswith(("!", "-"))]
    wanted = [name for name in names if not name.startswith(("!", "-"))]
    return {
        module
        for module in members.keys() & set(reactor)
        if (not wanted or any(is_named(module, name) for name in wanted))
        and not any(is_named(module, name) for name in unwanted)
    }
