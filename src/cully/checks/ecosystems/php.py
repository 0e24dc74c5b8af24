"""PHP: Composer's scripts, or else the tool whose settings are there."""

from collections.abc import Iterator

from cully.checks.ecosystems import Manifests
from cully.checks.files import Files, join, strings, table_at
from cully.checks.packages import Package
from cully.checks.tasks import TASK_NAMES
from cully.config.project import Family

_TOOLS: tuple[tuple[Family, str, tuple[str, ...]], ...] = (
    ("test", "pest", ("tests/Pest.php",)),
    ("test", "phpunit", ("phpunit.xml", "phpunit.xml.dist", "phpunit.dist.xml")),
    ("lint", "phpcs", ("phpcs.xml", "phpcs.xml.dist", ".phpcs.xml", ".phpcs.xml.dist")),
    ("lint", "pint --test", ("pint.json",)),
    ("types", "phpstan analyse", ("phpstan.neon", "phpstan.neon.dist", "phpstan.dist.neon")),
    ("types", "psalm", ("psalm.xml", "psalm.xml.dist")),
)


def packages(files: Files, manifests: Manifests) -> Iterator[Package]:
    for folder, manifest in manifests.items():
        table = files.table(folder, manifest)
        package = Package(folder, "php", manifest, "".join(strings(table.get("name"))))
        package.needs = {
            *table_at(table, "require"),
            *table_at(table, "require-dev"),
            *table_at(table, "replace"),
        }
        for family, names in TASK_NAMES.items():
            name = next((name for name in names if name in table_at(table, "scripts")), None)
            package.add(family, name and f"composer {name}")
        for family, command, settings in _TOOLS:
            if family not in package.commands and files.has(folder, *settings):
                package.add(family, f"vendor/bin/{command}")
        if (
            "test" not in package.commands
            and "phpunit/phpunit" in package.needs
            and files.under(join(folder, "tests"))
        ):
            package.add("test", "vendor/bin/phpunit tests")
        yield package
