""".NET: each project file is a package, and tests are projects of their own."""

import re
import shlex
from collections.abc import Iterator

from cully.checks.ecosystems import Manifests
from cully.checks.ecosystems.xml import read_xml
from cully.checks.files import Files, join, name_of, parent
from cully.checks.packages import Package

_TESTING = re.compile(
    r'(?i)Microsoft\.NET\.Test\.Sdk|MSTest\.Sdk|<IsTestProject>\s*true|Include="(?:xunit(?:\.v3)?|nunit|mstest|tunit)"'
)


def packages(files: Files, manifests: Manifests) -> Iterator[Package]:
    for folder, manifest in manifests.items():
        project, text = read_xml(files, folder, manifest), files.text(folder, manifest)
        package = Package(folder, "dotnet", manifest, manifest.rpartition(".")[0], member=True)
        for item in project.iterfind(".//*[@Include]"):
            if (path := item.attrib["Include"].replace("\\", "/")).startswith(".."):
                package.links.add(join(folder, path))
            if item.tag.endswith("ProjectReference"):
                package.needs.add(name_of(path).rpartition(".")[0])
        beside = [path for path in files.under(folder) if parent(path) == folder]
        several = sum(path.endswith(("proj", ".sln", ".slnx")) for path in beside) > 1
        operand = f" {shlex.quote(manifest)}" if several else ""
        tests = _TESTING.search(text) or re.search(r"(?:Tests?|Specs)$", package.name)
        if tests and not re.search(r"(?i)<IsTestProject>\s*false|BenchmarkDotNet", text):
            package.add("test", f"dotnet test{operand}")
            package.whole_tree = True
        package.add("build", f"dotnet build{operand}")
        yield package
