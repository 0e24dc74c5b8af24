"""Gradle. Its files are programs, so they are searched for the usual ways to name a project."""

import re
import shlex
from collections.abc import Iterator, Sequence

from cully.checks.ecosystems import Manifests
from cully.checks.files import Files, is_within, join, name_of, parent, relative, upwards
from cully.checks.packages import Package, find_tests
from cully.tree.file_kinds import language_of

_SETTINGS = ("settings.gradle", "settings.gradle.kts")
_BUILDS = ("build.gradle", "build.gradle.kts")
_FOR_OTHERS = re.compile(r"(?ms)^(?:subprojects|allprojects|configure|project)\b.*?^\}")
_BUILD_LOGIC = re.compile(r"(?:^|/)(?:buildSrc|build-logic|gradle)(?:/|$)")


def packages(files: Files, manifests: Manifests) -> Iterator[Package]:
    folders = {folder: name for folder, name in manifests.items() if not _BUILD_LOGIC.search(folder)}
    included = {each for folder in folders for each in _included(files, folder) if files.under(each)}
    folders = dict.fromkeys(sorted(included), "") | folders
    for folder, manifest in folders.items():
        settings = files.above(folder, *_SETTINGS)
        top = parent(settings) if settings else folder
        package = Package(folder, "java", manifest, _accessor(folder[len(top) :]), member=folder in included)
        text = _text(files, folder, _BUILDS)
        for above in upwards(parent(folder)):
            text += "".join(_FOR_OTHERS.findall(_text(files, above, _BUILDS)))
        asked = re.findall(r"""\bproject\s*\(\s*(?:path\s*[:=]\s*)?["']([^"']+)|\bprojects\.([\w.]+)""", text)
        package.needs = {_accessor(path or accessor) for path, accessor in asked}
        package.links = {join(top, path.strip(":").replace(":", "/")) for path, _ in asked if path}
        # A project may have been renamed or moved by code, and then there is no telling which is meant.
        known = {_accessor(each[len(top) :]) for each in folders}
        package.whole_tree = not package.needs <= known
        package.gathers = not files.under(join(folder, "src"))
        wrapper = files.above(folder, "gradlew")
        program = (
            shlex.quote(f"./{relative(wrapper, folder)}".replace("./../", "../", 1)) if wrapper else "gradle"
        )
        tests = list(find_tests(files, folder, "java", folders))
        if tests:
            many_platforms = any(re.search(r"src/(?:common|jvm|js)Test/", path) for path in tests)
            package.add("test", f"{program} {'allTests' if many_platforms else 'test'}")
        if folder == top and any(language_of(path) == "java" for path in files.under(folder)):
            package.add("build", f"{program} assemble")
        yield package


def _text(files: Files, folder: str, names: tuple[str, ...]) -> str:
    return re.sub(r"(?m)^\s*//.*", "", "\n".join(files.text(folder, name) for name in names))


def _included(files: Files, folder: str) -> Iterator[str]:
    lists = re.findall(r"""\binclude\s*\(?((?:\s*["'][^"'\n]+["']\s*,?)+)""", _text(files, folder, _SETTINGS))
    for path in re.findall(r"""["']([^"']+)["']""", " ".join(lists)):
        if name_of(inner := join(folder, path.strip(":").replace(":", "/"))):
            yield inner


def _accessor(path: str) -> str:
    """The same for `:data:core-api`, `data/core-api` and `data.coreApi`."""
    return re.sub(r"[:/]", ".", path).strip(".").replace("-", "").replace("_", "").lower()


def picked(files: Files, folder: str, asked: Sequence[str], members: dict[str, str]) -> set[str]:
    """The projects whose task a call runs: those that it names, or all of this build's below its folder."""
    settings = files.above(folder, *_SETTINGS)
    same_build = {each for each in members if files.above(each, *_SETTINGS) == settings}
    if asked:
        return {each for each in same_build if members[each] in map(_accessor, asked)}
    return {each for each in same_build if is_within(each, folder)} if settings else {folder}
