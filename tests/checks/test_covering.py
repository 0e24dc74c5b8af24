from functools import partial

import pytest

from cully.checks.covering import covered_by, focused_test, touched_by
from cully.checks.finding import find_checks
from cully.checks.recipes import find_recipe
from cully.config.project import OwnCheck, ProjectConfig
from cully.shell.reader import read_call
from tests.checks.projects import (
    CARGO,
    GO,
    GRADLE,
    MAVEN,
    NPM,
    PNPM,
    UV,
    crate,
    find,
    manifest,
    node_package,
    reader,
)
from tests.checks.test_finding import ONE_PACKAGE

SINGLES = [files for files, command in ONE_PACKAGE if command]
ALL = "core till web"
PYTEST = {"app.py": "", "tests/unit/test_a.py": ""}
TWO_SUITES = {**PYTEST, "tests/slow/test_b.py": ""}
JEST = {"package.json": manifest(test="jest"), "a.js": "", "src/a.test.js": ""}
ROOT_CRATE = {**crate("", "shop", '[workspace]\nmembers = ["till"]'), **crate("till", "till")}
DOTNET = {
    "Shop.sln": 'Project("{1}") = "A.Tests", "tests\\A.Tests\\A.Tests.csproj", "{2}"',
    "tests/A.Tests/A.Tests.csproj": "<Project/>",
    "tests/B.Tests/B.Tests.csproj": "<Project/>",
}


@pytest.fixture
def run(tmp_path):
    """The names of the checks that a line covers, and of those that it touches."""

    def run(files, line, *own):
        for path in files:
            (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / path).write_bytes(reader(files)(path))
        found, root = find(files, *own), str(tmp_path)
        reading = read_call(
            line, 0, "", cwd=root, root=root, own_checks=own, recipes=partial(find_recipe, tmp_path)
        )
        assert reading.checks
        covered = set().union(
            *(covered_by(found, each.reach, root, files, reader(files)).whole for each in reading.checks)
        )
        touched = set().union(*(touched_by(found, each.reach, root) for each in reading.checks))
        whole = [
            each
            for each in found.checks
            if each.key in covered or (each.parts and covered >= set(each.parts))
        ]
        return " ".join(each.name for each in whole), " ".join(
            x.name for x in found.checks if x.key in touched
        )

    return run


@pytest.mark.parametrize(
    ("files", "line", "covered", "touched"),
    [
        (NPM, "npm test", ALL, ALL),
        (NPM, "npm test -w @shop/till", "till", "till"),
        (NPM, "npm test --workspace packages/web", "web", "web"),
        (NPM, "npm --prefix packages/web test", "web", "web"),
        (NPM, "cd packages/core && npx vitest run", "core", "core"),
        (NPM, "cd packages/core && npx vitest run -t adds", "", "core"),
        (NPM, "cd packages/core && npm test -- -t adds", "", "core"),
        (NPM, "npm test --workspaces -- -t adds", "", ALL),
        (NPM, "cd packages/core && npx jest", "", ""),
        (NPM, "npx vitest run", ALL, ALL),
        (NPM, "npx vitest run packages/web", "web", "web"),
        ({**NPM, "vitest.config.js": "include: ['a/**']"}, "npx vitest run", "", ALL),
        ({**NPM, "vitest.config.js": "projects: ['packages/c*']"}, "npx vitest run", "core", ALL),
        (
            {**NPM, "package.json": manifest("shop", "npm test -w @shop/web", workspaces=["packages/*"])},
            "npm test",
            "web",
            "web",
        ),
        (PNPM, "pnpm -r test", ALL, ALL),
        (PNPM, "pnpm --filter till test", "till", "till"),
        (PNPM, "pnpm --filter './packages/*' test", ALL, ALL),
        (PNPM, "pnpm --filter @shop/web exec vitest run", "web", "web"),
        (PNPM, "yarn workspace @shop/web test", "web", "web"),
        (PNPM, "npx turbo run test", ALL, ALL),
        (PNPM, "npx turbo run test --affected", "", ALL),
        ({**PNPM, **node_package("tools/lone")}, "pnpm -r test", ALL, ALL),
        (
            {**PNPM, "turbo.json": '{"test": {"dependsOn": ["^build"]}}'},
            "npx turbo test --filter=@shop/web",
            "web",
            "web",
        ),
        (CARGO, "cargo test", ALL, ALL),
        (CARGO, "cargo test -p till", "till", "till"),
        (CARGO, "cargo test --manifest-path crates/web/Cargo.toml", "web", "web"),
        (CARGO, "cd crates/web/src && cargo test", "web", "web"),
        (CARGO, "cargo test --workspace --lib", "", ALL),
        (CARGO, "cargo clippy -p web", "web lint", "web lint"),
        (ROOT_CRATE, "cargo test", "root", "root"),
        (ROOT_CRATE, "cargo test --workspace", "root till", "root till"),
        (GO, "cd till && go test ./...", "till", "till"),
        (GO, "go test ./core/... ./web/...", "core web", "core web"),
        ({**GO, "till/b/b_test.go": ""}, "cd till && go test", "", "till"),
        ({**GO, "go.mod": "module a", "a.go": "", "a_test.go": ""}, "go test ./...", "root", "root"),
        (UV, "pytest", ALL, ALL),
        (UV, "uv run pytest libs/web", "web", "web"),
        (UV, "cd libs/web && .venv/bin/python -m pytest -q", "web", "web"),
        ({**UV, "pytest.ini": "[pytest]\ntestpaths = libs/core"}, "pytest", "core", "core"),
        ({**UV, "pytest.ini": "[pytest]\naddopts = --ignore libs/core"}, "pytest", "", ALL),
        ({**UV, "conftest.py": "collect_ignore = ['libs/web']"}, "pytest", "", ALL),
        (
            {"Gemfile": "", "Rakefile": "task default: :test\nTestTask", "test/a_test.rb": ""},
            "rake",
            "test",
            "test",
        ),
        (MAVEN, "mvn test", ALL, ALL),
        (MAVEN, "mvn -pl till -am test", "till", "till"),
        (MAVEN, "cd web && mvn -f ../pom.xml -pl web -am test", "web", "web"),
        (MAVEN, "cd web && mvn verify", "web", "web"),
        (MAVEN, "mvn test -Dtest=A", "", ALL),
        (GRADLE, "./gradlew test", ALL, ALL),
        (GRADLE, "./gradlew :till:test", "till", "till"),
        (DOTNET, "dotnet test tests/B.Tests", "B.Tests", "B.Tests"),
        (DOTNET, "dotnet test Shop.sln", "A.Tests", "A.Tests"),
        (DOTNET, "dotnet test", "A.Tests", "A.Tests B.Tests"),
        (PYTEST, "pytest tests/unit", "test", "test"),
        (PYTEST, "cd tests && pytest", "test", "test"),
        (PYTEST, "pytest tests/unit/test_a.py::test_one", "", "test"),
        (PYTEST, "PYTEST_ADDOPTS='-k a' pytest", "", "test"),
        (PYTEST, "cd /elsewhere && pytest", "", ""),
        (TWO_SUITES, "pytest tests/unit", "", "test"),
        (TWO_SUITES, "pytest tests/*", "test", "test"),
        (
            {**TWO_SUITES, "pytest.ini": "[pytest]\ntestpaths = tests/unit"},
            "pytest tests/unit",
            "test",
            "test",
        ),
        ({"backend/test_a.py": "", "scripts/load_test.sh": ""}, "cd backend && pytest", "test", "test"),
        ({"test_a.py": "TestCase"}, "pytest", "test", "test"),
        ({"tests/test_a.py": "TestCase"}, "python -m unittest", "", "test"),
        ({"tests/test_a.py": "TestCase"}, "python3 -m unittest discover tests", "test", "test"),
        ({**PYTEST, "tox.ini": "[testenv]\ncommands = pytest {posargs}"}, "pytest", "test", "test"),
        (
            {**PYTEST, "tox.ini": "[pytest]\n[testenv]\ncommands = pytest", "pytest.ini": ""},
            "tox",
            "test",
            "test",
        ),
        ({**PYTEST, **JEST}, "npx jest", "javascript", "javascript"),
        ({**PYTEST, "Makefile": "test:\n\tpytest $(T)\n"}, "make test T=a.py", "", "test"),
        ({**PYTEST, "Makefile": "test:\n\tpytest\n"}, "pytest", "test", "test"),
        ({**PYTEST, "Makefile": "test:\n\tpytest\n\t./smoke\n"}, "pytest", "", "test"),
        ({**PYTEST, "Makefile": "test:\n\tpytest\n\t./smoke\n"}, "make test", "test", "test"),
        ({**PYTEST, "Makefile": "test:\n\tpytest\n\truff check .\n"}, "pytest", "", "test"),
        ({**PYTEST, "Makefile": "test:\n\tpytest\n\truff check .\n"}, "pytest && ruff check", "test", "test"),
        ({**PYTEST, "Makefile": "test:\n\tpytest -m fast\n"}, "make test", "test", "test"),
        ({**PYTEST, "Makefile": "test:\n\tpytest -m fast\n"}, "PYTEST_ADDOPTS=-kx make test", "", "test"),
        ({**PYTEST, "Makefile": "all:\n\tpytest || true\nci:\n\tpytest\n"}, "make ci", "test", "test"),
        (
            {**PYTEST, "Justfile": "default: test lint\ntest:\n  pytest\nlint:\n  ruff check\n"},
            "just",
            "test lint",
            "test lint",
        ),
        ({**PYTEST, "ruff.toml": ""}, "ruff format --check", "", ""),
        ({**PYTEST, "ruff.toml": ""}, "ruff check app.py", "", "lint"),
        ({**JEST, "package.json": manifest(test="jest --odd")}, "npm test", "test", "test"),
        ({**JEST, "package.json": manifest(test="jest --odd")}, "npm test -- -t a", "", "test"),
        ({**JEST, "package.json": manifest(test="jest --config e2e.js")}, "npx jest", "", "test"),
        ({**JEST, "src/a.test.js": "test.only('a', () => {})"}, "npm test", "", "test"),
        ({**JEST, "src/a.test.js": "// test.only('a')\nconst a = `\nit.only(`"}, "npm test", "test", "test"),
        (
            {"CMakeLists.txt": "project(a)\nenable_testing()"},
            "cmake --build b && ctest --test-dir b",
            "test build",
            "test build",
        ),
    ],
)
def test_what_a_run_covers_and_touches(run, files, line, covered, touched):
    assert run(files, line) == (covered, touched)


@pytest.mark.parametrize("files", [NPM, PNPM, CARGO, GO, UV, MAVEN, GRADLE, DOTNET, ROOT_CRATE, *SINGLES])
def test_each_check_covers_itself_alone(run, files):
    for check in find(files).checks:
        if check.family == "test":
            assert run(files, f"cd ./{check.folder} && {check.command}") == (check.name, check.name)


@pytest.mark.parametrize(
    ("line", "covered", "touched"),
    [
        ("./api.sh", "api", "api"),
        ("sh web.sh", "web", "web"),
        ("./api.sh one", "", "api"),
        ("pytest", "", ""),
    ],
)
def test_one_named_check_does_not_speak_for_another(run, line, covered, touched):
    own = (OwnCheck(("./api.sh",), name="api"), OwnCheck(("./web.sh",), name="web"))
    assert run({**PYTEST, "api.sh": "./serve", "web.sh": "./serve"}, line, *own) == (covered, touched)


@pytest.mark.parametrize(
    ("words", "line", "covered"),
    [
        (("SLOW=1", "./ci"), "SLOW=1 ./ci", "own"),
        (("SLOW=1", "./ci"), "./ci", ""),
        (("SLOW=1", "pytest"), "pytest", ""),
        (("make", "check"), "make check", "own"),
        (("sh", "-c", "pytest && ./smoke"), "pytest", ""),
        (("sh", "-c", "pytest && ruff check"), "pytest", ""),
        (("sh", "-c", "pytest && ruff check"), "sh -c 'pytest && ruff check'", "own"),
    ],
)
def test_a_named_check_is_all_of_its_command(run, words, line, covered):
    assert run(PYTEST, line, OwnCheck(words, name="own"))[0] == covered


def test_the_file_with_a_leftover_focus_is_named():
    files = {**NPM, "packages/web/index.test.js": "describe('a', () => {\n  fit('b', () => {})\n})"}
    found = find(files)
    named = [focused_test(found, check, files, reader(files)) for check in found.checks]
    assert named == [None, None, "packages/web/index.test.js"]


@pytest.mark.parametrize(
    ("command", "path", "text", "focused"),
    [
        ("vendor/bin/pest", "tests/SumTest.php", "test('sum', function () {\n})->only();", True),
        ("vendor/bin/pest", "tests/SumTest.php", "$request->all()->only(['name']);", False),
        ("rake test", "test/sum_test.rb", "  focus\n  def test_sum\n  end", True),
        ("rake test", "test/sum_test.rb", "  focus = field.focus", False),
    ],
)
def test_a_leftover_focus_is_found_in_other_languages(command, path, text, focused):
    files = {path: text}
    found = find_checks(files, reader(files), ProjectConfig(checks=(OwnCheck(tuple(command.split())),)))
    assert focused_test(found, found.checks[0], files, reader(files)) == (path if focused else None)
