import pytest

from cully.checks.finding import checks_at
from cully.checks.writing import as_toml
from cully.config.project import ProjectConfig, load_config
from tests.checks.projects import CARGO, GRADLE, MAVEN, NPM, UV, crate, node_package

MIXED = {
    **crate("", "shop", '[workspace]\nmembers = ["till"]'),
    **crate("till", "till"),
    **node_package('wéb "app"'),
    "native/CMakeLists.txt": "project(a)\nenable_testing()",
}


def fill(sandbox, files):
    for path, text in files.items():
        sandbox.write(path, text)


def seen(found):
    return [
        (each.name, each.command, each.folder, each.family, each.inputs, each.key) for each in found.checks
    ]


@pytest.mark.parametrize("files", [NPM, CARGO, UV, MAVEN, GRADLE, MIXED])
def test_what_is_written_gives_the_same_checks_and_inputs(sandbox, files):
    fill(sandbox, files)
    found = checks_at(sandbox.project, ProjectConfig())
    sandbox.write(".cully.toml", as_toml(found))
    config = load_config(sandbox.project)
    assert config.problem is None
    assert seen(checks_at(sandbox.project, config)) == seen(found) != []


def test_it_shows_asks_writes_and_never_replaces(sandbox):
    fill(sandbox, {"composer.json": "{}", "phpunit.xml": ""})
    file = sandbox.project / ".cully.toml"
    shown = sandbox.cully("init", "--dry-run").stdout
    assert "vendor/bin/phpunit is not installed" in shown
    assert "--yes" in sandbox.cully("init", check=False).stderr
    assert not file.exists()
    sandbox.cully("init", "--yes")
    assert file.read_text() in shown
    file.write_text("# mine\n")
    assert sandbox.cully("init", "--yes", check=False).returncode == 1
    assert file.read_text() == "# mine\n"


@pytest.mark.parametrize(
    ("files", "said"),
    [({}, "found no checks"), ({**NPM, "packages/web/package.json": "{"}, "packages/web/package.json")],
)
def test_it_writes_nothing_that_it_is_unsure_of(sandbox, files, said):
    fill(sandbox, files)
    assert said in sandbox.cully("init", "--yes", check=False).stderr
    assert not (sandbox.project / ".cully.toml").exists()
