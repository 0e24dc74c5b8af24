"""Ruby: RSpec, and Minitest through Rails or Rake."""

import re
from collections.abc import Iterator

from cully.checks.ecosystems import Manifests
from cully.checks.files import Files, join
from cully.checks.packages import Package, find_tests


def packages(files: Files, manifests: Manifests) -> Iterator[Package]:
    for folder, manifest in manifests.items():
        name = manifest.removesuffix(".gemspec") if manifest != "Gemfile" else ""
        package = Package(folder, "ruby", manifest, name)
        text = files.text(folder, manifest) + files.text(folder, "Gemfile")
        package.needs = set(re.findall(r"""(?:\bgem|_dependency)[ (]+["']([\w.-]+)""", text))
        paths = re.findall(r"""\bpath(?::|\s*=>|[ (])\s*["']([^"']+)""", text)
        package.links = {join(folder, path) for path in paths}
        bundle = "bundle exec " if files.above(folder, "Gemfile") else ""
        tests = [path[len(folder) :].lstrip("/") for path in find_tests(files, folder, "ruby", manifests)]
        if any(path.startswith("spec/") and path.endswith("_spec.rb") for path in tests):
            minitest = "minitest" in package.needs and "rspec" not in text and not files.has(folder, ".rspec")
            package.add("test", f"{bundle}rake test" if minitest else f"{bundle}rspec")
        if any(path.startswith("test/") for path in tests):
            if files.has(folder, "bin/rails"):
                package.add("test", "bin/rails test")
            elif re.search(r"TestTask|task[ (]+:?test\b|rails/tasks", files.text(folder, "Rakefile")):
                package.add("test", f"{bundle}rake test")
        if files.has(folder, ".rubocop.yml"):
            package.add("lint", f"{bundle}rubocop")
        if files.has(folder, "sorbet/config"):
            package.add("types", f"{bundle}srb tc")
        yield package
