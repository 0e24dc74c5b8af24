"""CMake: the outermost CMakeLists.txt is the project, and those below it are its parts."""

import re
from collections.abc import Iterator

from cully.checks.ecosystems import Manifests
from cully.checks.files import Files, join, parent, upwards
from cully.checks.packages import Package

# Plain `ctest` would run whatever was last built. This configures and builds first.
_BUILD_FIRST = "ctest --build-and-test . build/check --build-generator 'Unix Makefiles' --build-noclean"
_TEST = "--test-command ctest --output-on-failure --no-tests=error"


def packages(files: Files, manifests: Manifests) -> Iterator[Package]:
    for folder, manifest in manifests.items():
        text = re.sub(r"#.*", "", files.text(folder, manifest))
        inner = folder and any(above in manifests for above in upwards(parent(folder)))
        if inner or files.has(folder, "Package.swift") or not re.search(r"(?i)\bproject\s*\(", text):
            continue
        package = Package(folder, "c", manifest)
        package.links = {join(folder, path) for path in re.findall(r"(?<![\w.])\.\./[\w./-]+", text)}
        if re.search(r"(?i)\benable_testing\s*\(|\binclude\s*\(\s*CTest\b", text):
            switches = re.findall(
                r'(?i)\boption\s*\(\s*(\w*(?:BUILD|ENABLE|WITH)_?TEST(?:S|ING)?)\s+"[^"]*"\s*(?:OFF\s*)?\)',
                text,
            )
            options = ["--build-options", *(f"-D{name}=ON" for name in switches)] if switches else []
            package.add("test", " ".join((_BUILD_FIRST, *options, _TEST)))
        package.add("build", "cmake --build build")
        yield package
