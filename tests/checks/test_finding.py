import json

import pytest

from cully.config.checks import package_of
from cully.config.project import OwnCheck
from tests.checks.projects import (
    CARGO,
    GO,
    GRADLE,
    MAVEN,
    NPM,
    PNPM,
    UV,
    commands,
    crate,
    find,
    manifest,
    needed,
    node_package,
    python_package,
)

PYTEST = {"tests/test_a.py": "def test_a(): ...", "app.py": ""}
CASE = "class A(unittest.TestCase): ..."
GO_MODULE = {"go.mod": "module a", "a.go": "", "a_test.go": ""}


def script(line, **more):
    return {"package.json": manifest(test=line, scripts=more), "a.js": "", "a.test.js": ""}


CTEST = (
    "ctest --build-and-test . build/check --build-generator 'Unix Makefiles' --build-noclean "
    "--test-command ctest --output-on-failure --no-tests=error"
)
ONE_PACKAGE = [
    (PYTEST, "pytest"),
    ({**PYTEST, "uv.lock": "", "pyproject.toml": "[tool.pytest.ini_options]"}, "uv run pytest"),
    (
        {**PYTEST, "uv.lock": "", "pyproject.toml": 'dependency-groups.ci = ["pytest"]'},
        "uv run --group ci pytest",
    ),
    ({**PYTEST, "poetry.lock": ""}, "poetry run pytest"),
    ({**PYTEST, "tox.ini": "[testenv]\ncommands = pytest {posargs}"}, "tox -e py"),
    ({**PYTEST, "noxfile.py": "def tests(session): ..."}, "nox -s tests"),
    ({"test_a.py": CASE}, "python -m unittest"),
    ({"tests/test_a.py": CASE}, "python -m unittest discover -s tests"),
    ({"tests/test_a.py": CASE, "tests/test_b.py": "def test_b(): ..."}, "pytest"),
    ({"tests/test_a.py": CASE, "tests/deep/test_b.py": CASE}, "pytest"),
    ({"manage.py": "", "shop/tests.py": CASE}, "python manage.py test"),
    ({**PYTEST, "tests/requirements.txt": "", "docs/requirements.txt": ""}, "pytest"),
    ({"app.py": "", "pyproject.toml": "[tool.pytest.ini_options]"}, None),
    (script("vitest"), "npm test"),
    ({**script("vitest"), "bun.lock": ""}, "bun run test"),
    ({**script("vitest"), "yarn.lock": ""}, "yarn test"),
    ({"package.json": "\ufeff" + manifest(test="mocha")}, "npm test"),
    ({"package.json": manifest(test="mocha").encode("utf-16")}, "npm test"),
    (script('echo "Error: no test specified" && exit 1'), None),
    ({**script(None), "a.test.js": "import test from 'node:test'"}, "node --test"),
    (script("jest --watchAll"), "npx jest"),
    (script("vitest watch"), "npx vitest run"),
    (script("jest --watch", **{"test:ci": "jest"}), "npm run test:ci"),
    (script("echo a ; " * 40 + "jest"), "npm test"),
    (script("ng test"), "npm test -- --watch=false"),
    (crate("", "a"), "cargo test"),
    ({**crate("", "a"), "src/lib.rs": "/// ```text\n/// x\n/// ```"}, None),
    (crate("", "a", '[workspace]\ndefault-members = ["b"]'), "cargo test -p a"),
    (GO_MODULE, "go test ./..."),
    ({"pom.xml": "<project/>", "mvnw": "", "src/test/java/ATest.java": ""}, "./mvnw test"),
    ({"build.gradle": "", "src/test/kotlin/ATest.kt": ""}, "gradle test"),
    ({"A.Tests.csproj": "<Project/>"}, "dotnet test"),
    ({"Package.swift": "", "Tests/A/A.swift": ""}, "swift test"),
    ({"Gemfile": "", "spec/a_spec.rb": ""}, "bundle exec rspec"),
    ({"Gemfile": "", "bin/rails": "", "test/a_test.rb": ""}, "bin/rails test"),
    ({"composer.json": "{}", "phpunit.xml.dist": ""}, "vendor/bin/phpunit"),
    ({"mix.exs": "", "test/a_test.exs": ""}, "mix test"),
    ({"Makefile": ".PHONY: check\r\nlint test: build\r\n\t./run\r\n"}, "make test"),
    ({**GO_MODULE, "Makefile": "test := 1\nbuild:\n"}, "go test ./..."),
    ({**GO_MODULE, "Makefile": "test:\n\tgo test -race ./...\n"}, "make test"),
    ({**PYTEST, "justfile": "test *args:\n  pytest {{args}}\n"}, "just test"),
    ({**PYTEST, "justfile": "test name:\n  pytest -k {{name}}\n"}, "pytest"),
    ({**PYTEST, "mise.toml": '[tasks.test]\nrun = "pytest"'}, "mise run test"),
    ({**PYTEST, "Makefile": "test:\n\tptw\n"}, "pytest"),
    ({**PYTEST, "Makefile": "test:\n\t@echo later\n"}, "pytest"),
    ({**PYTEST, "tests/unit/test_b.py": "", "Makefile": "test:\n\tpytest tests/unit\n"}, "pytest"),
    ({"CMakeLists.txt": "project(a)\nenable_testing()"}, CTEST),
    (
        {"CMakeLists.txt": "project(a)\nenable_testing()", "Package.swift": "", "Tests/A.swift": ""},
        "swift test",
    ),
    ({"pom.xml": "<project>failsafe</project>", "src/test/java/AIT.java": ""}, "mvn verify"),
    ({"A.PerformanceTests.csproj": '<Project><A Include="BenchmarkDotNet"/></Project>'}, None),
    ({}, None),
]


@pytest.mark.parametrize(("files", "command"), ONE_PACKAGE)
def test_the_test_check_of_one_package(files, command):
    assert commands(files) == ([("", command)] if command else [])
    assert all(check.inputs.is_whole_tree for check in find(files).checks)
    assert find(files).problems == ()


@pytest.mark.parametrize(
    ("files", "family", "command"),
    [
        ({**PYTEST, "ruff.toml": ""}, "lint", "ruff check ."),
        ({**PYTEST, "pyproject.toml": '[tool.mypy]\nfiles = ["src"]'}, "types", "mypy"),
        ({**script("jest"), "tsconfig.json": "{}"}, "types", "npx tsc --noEmit"),
        (
            {**script("jest"), "tsconfig.json": '{"files": [], "references": [{}]}'},
            "types",
            "npx tsc --build",
        ),
        (
            {
                **script("jest", typecheck="tsc --noEmit"),
                "tsconfig.json": '{"files": [], "references": [{}]}',
            },
            "types",
            "npx tsc --build",
        ),
        (
            {
                **script("jest"),
                "tsconfig.json": '{"files": [], "references": [{}]}',
                "Makefile": "types:\n\ttsc --noEmit",
            },
            "types",
            "npx tsc --build",
        ),
        (script("jest", lint="eslint . --fix"), "lint", "npx eslint ."),
    ],
)
def test_the_other_families_check_all_and_mend_nothing(files, family, command):
    assert commands(files, family) == [("", command)]


@pytest.mark.parametrize("files", [NPM, PNPM, CARGO, GO, UV, MAVEN, GRADLE])
def test_a_change_needs_its_package_and_the_dependants(files):
    folders = {check.name: check.folder for check in find(files).checks}
    assert needed(files, f"{folders['core']}/new") == {"core", "till"}
    assert needed(files, f"{folders['till']}/new") == {"till"}
    assert needed(files, f"{folders['web']}/new") == {"web"}
    assert needed(files, "settings.json") == {"core", "till", "web"}


def test_dependencies_are_followed_to_the_end_and_round_a_circle():
    files = {
        **NPM,
        **node_package("packages/web", ["@shop/till"]),
        **node_package("packages/core", ["@shop/web"]),
    }
    assert needed(files, "packages/till/index.js") == {"core", "till", "web"}


def test_a_root_that_is_a_package_keeps_only_its_source():
    files = {**crate("", "shop", '[workspace]\nmembers = ["till"]'), **crate("till", "till")}
    assert needed(files, "src/lib.rs") == {"root"}
    assert needed(files, "till/src/lib.rs") == {"till"}
    assert needed(files, "Cargo.lock") == needed(files, "Cargo.toml") == {"root", "till"}
    assert [package_of(path, find(files).packages) for path in ("src/a.rs", "till/a", "a")] == [
        "",
        "till",
        None,
    ]


def test_each_language_has_its_check():
    checks = find({**PYTEST, **script("vitest")}).checks
    assert {check.name: set(check.languages) for check in checks} == {
        "python": {"python"},
        "javascript": {"javascript"},
    }


@pytest.mark.parametrize(
    "line", ["npm run test --workspace web", "turbo run test", "vitest", "cd packages/web && npm test"]
)
def test_a_roots_script_does_not_stand_in_for_the_members(line):
    files = {**NPM, "package.json": manifest("shop", line, workspaces=["packages/*"])}
    assert commands(files) == [(f"packages/{name}", "npm test") for name in ("core", "till", "web")]


def test_a_roots_script_is_a_check_for_tests_that_no_member_runs():
    files = {**NPM, "package.json": manifest("shop", "vitest", workspaces=["packages/*"])}
    files |= node_package("packages/web", test=None)
    assert needed(files, "packages/web/index.js") == {"root"}


def test_a_task_that_leaves_out_a_language_or_a_member_does_not_replace_its_check():
    assert commands({**PYTEST, **script("jest"), "Makefile": "test:\n\tpytest\n"}) == [
        ("", "make test"),
        ("", "npm test"),
    ]
    files = {
        **crate("", "a", '[workspace]\nmembers = ["b"]'),
        **crate("b", "b"),
        "Makefile": "test:\n\tcargo test\n",
    }
    assert commands(files) == [("", "make test"), ("b", "cargo test")]


def test_a_roots_runner_that_names_one_member_leaves_the_others_their_checks():
    root = manifest(
        "shop", "vitest run packages/web", workspaces=["packages/*"], devDependencies={"vitest": "3"}
    )
    files = {
        "package.json": root,
        **node_package("packages/web", test=None),
        **node_package("packages/api", test=None),
    }
    assert commands(files) == [("", "npm test"), ("packages/api", "npx vitest run")]


@pytest.mark.parametrize("path", ["scripts/load_test.py", "tools/smoke_test.js", "test/setup.js"])
def test_a_file_that_is_only_named_like_a_test_makes_no_check(path):
    files = {**NPM, "package.json": manifest("shop", "vitest", workspaces=["packages/*"])}
    assert commands({**files, path: "main()"}) == commands(files)


def test_a_script_that_needs_a_build_is_left_to_turbo():
    files = {**PNPM, "turbo.json": '{"tasks": {"test": {"dependsOn": ["^build"]}}}'}
    assert ("packages/web", "pnpm exec turbo run test --filter=@shop/web") in commands(files)


def test_a_package_of_tests_takes_the_whole_tree():
    files = {
        **NPM,
        "packages/checks/package.json": manifest("checks", "jest"),
        "packages/checks/a.test.js": "",
    }
    assert needed(files, "packages/web/index.js") == {"web", "checks"}


def test_tests_in_a_browser_take_the_whole_tree():
    files = {**python_package("api"), **node_package("web", test="playwright test")}
    assert needed(files, "api/api.py") == {"api", "web"}


def test_a_check_covers_what_it_tests_and_not_what_it_only_uses():
    files = {**NPM, **node_package("packages/core", test=None)}
    del files["packages/core/index.test.js"]
    till = next(check for check in find(files).checks if check.name == "till")
    assert till.inputs.holds("packages/core/index.js")
    assert not till.covers("packages/core/index.js", "javascript")
    assert till.covers("packages/till/index.js", "javascript")
    assert not till.covers("packages/till/tool.py", "python")


def test_an_extension_is_an_input_of_the_package_around_it():
    files = {**python_package("api"), **crate("api/native", "native")}
    assert needed(files, "api/native/src/lib.rs") == {"api", "native"}


@pytest.mark.parametrize(
    "folder", ["examples/a", "packages/web/__fixtures__/a", "vendor/a", "test/cases/a", ".cache/a"]
)
def test_examples_fixtures_and_other_peoples_code_are_no_packages(folder):
    found = find({**NPM, **node_package(folder), f"{folder}/b/package.json": "{broken"})
    assert (found.checks, found.problems) == (find(NPM).checks, ())


@pytest.mark.parametrize(
    ("files", "path", "text", "reason"),
    [
        (NPM, "packages/till/package.json", '{\n"name": SECRET', "it is not valid JSON, at line 2"),
        (NPM, "packages/till/package.json", "[]", "it is not valid JSON"),
        (NPM, "packages/till/package.json", None, "it cannot be read"),
        (CARGO, "crates/till/Cargo.toml", "\n[SECRET\n", "it is not valid TOML, at line 2"),
        (UV, "libs/till/pyproject.toml", "[SECRET\n", "it is not valid TOML, at line 1"),
        (MAVEN, "till/pom.xml", "<SECRET", "it is not valid XML, at line 1"),
        (GO, "till/go.mod", "SECRET", "it names no module"),
    ],
)
def test_a_manifest_that_cannot_be_read_is_named_and_nothing_is_excused(files, path, text, reason):
    files = {**files, path: text}
    assert find(files).problems == ((path, reason),)
    assert needed(files, path) == {"core", "till", "web"}
    assert "till" in needed(files, path.replace("till", "web"))


def test_named_checks_replace_their_family_alone():
    own = (
        OwnCheck(("./ci",)),
        OwnCheck(("./own",), name="till", folder="crates/till"),
        OwnCheck(("./docs",), name="docs", paths=("docs/",)),
    )
    assert needed(CARGO, "crates/core/a", *own) == {"./ci", "till"}
    assert needed(CARGO, "crates/web/a", *own) == {"./ci"}
    assert needed(CARGO, "docs/a", *own) == {"./ci", "till", "docs"}
    assert [check.name for check in find(CARGO, *own).checks if check.family == "lint"] == [
        "core lint",
        "till lint",
        "web lint",
    ]


def test_names_and_keys_are_unique():
    checks = find({**python_package("a/core"), **python_package("b/core"), **node_package("b/core")}).checks
    assert sorted(check.name for check in checks) == ["a/core", "b/core javascript", "b/core python"]
    assert len({check.key for check in checks}) == 3


@pytest.mark.parametrize("value", [1, "text", [1, [], {}], {"a": 1, "test": [], "path": {}}, None])
def test_a_setting_of_the_wrong_type_does_not_stop_the_search(value):
    keys = "name scripts workspaces dependencies devDependencies packageManager require jest"
    written = "{ a = 1, test = [], path = {} }" if isinstance(value, dict) else json.dumps(value or 0)
    tables = "project dependency-groups tool.uv tool.poetry tool.pytest tool.tox package workspace target lib"
    fields = "name dependencies members sources workspace group testpaths env_run_base path default-members"
    toml = "".join(f"{table}.{field} = {written}\n" for table in tables.split() for field in fields.split())
    odd = dict.fromkeys(("package.json", "composer.json"), json.dumps(dict.fromkeys(keys.split(), value)))
    odd |= dict.fromkeys(("pyproject.toml", "Cargo.toml", "mise.toml"), toml)
    files = {**PYTEST, "uv.lock": "", **odd, **{f"lib/{path}": text for path, text in (odd | PYTEST).items()}}
    assert find(files).problems == ()
    assert ("lib", "uv run pytest") in commands(files)
