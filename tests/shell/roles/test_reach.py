"""A run is full only if each of its options, operands and variables is known to be harmless."""

import pytest

from cully.config.project import OwnCheck
from cully.shell.reader import may_check, narrowing_variables, reach_of, read_or_raise


def read(line, output="", exit_code=0, **more):
    return read_or_raise(line, exit_code, output, "/app", "/app", **more)


def last(line, output="", **more):
    return read(line, output, **more).checks[-1]


FILTERED = """
pytest --ignore-glob=*_b.py
pytest -xk adds
pytest --some-plugins-option
pytest -c other.ini
pytest -p no:python
pytest -o testpaths=tests/unit
pytest tests/test_a.py::test_adds
pytest $FILES
export PYTEST_ADDOPTS=--ignore=tests/test_b.py; pytest -q
PYTEST_ADDOPTS=--lf bash -c pytest
env SKIP_SLOW=1 uv run pytest
docker compose run -e PYTEST_ADDOPTS=--lf web pytest
python -m unittest discover -p 'test_a*.py'
tox -- -k adds
make test T=test_ok.py
T=test_ok.py make test
make -f Other.mk test
just test adds
npm test -- --onlyChanged
npm test a.test.js
pnpm test -t adds
pnpm --filter '...[main]' test
npx jest --changedSince=main
npx jest -c jest.unit.config.js
npx vitest run --exclude b.test.js
bun test --changed
NODE_OPTIONS=--test-only node --test
npx tsc --noEmit --noCheck
npx lerna run test --ignore=b
npx nx affected -t test
turbo run test --affected
npx playwright test --only-changed
go test -short ./...
go test -count=0 ./...
go test -exec=true ./...
GOFLAGS=-run=Adds go test ./...
cargo test 12
cargo test --lib
cargo test --workspace --exclude slow
cargo test -- --skip slow
cargo nextest run --filter-expr='test(a)'
rspec --pattern=spec/a_spec.rb
phpunit --exclude-group=slow
mvn verify -DskipITs
mvn test -Dsurefire.excludes=**/BTest.java
mvn surefire:test
./gradlew check -x integrationTest
dotnet test --no-build
swift test --skip-build
xcodebuild test-without-building -scheme App
ruff check --select F .
pre-commit run
./run_tests.sh --fast
./build/unit_tests
ctest --test-dir build
ctest && make
"""
FULL = """
pytest -xvs -rA -n4 --tb short -W error -p no:cacheprovider
pytest --cov app --cov-report=term-missing --maxfail=1 /app/tests
CI=1 NO_COLOR=1 PYTHONPATH=src DATABASE_URL=postgres:///t pytest
PYTEST_ADDOPTS='-q --color=no' pytest
PYTEST_ADDOPTS=--lf go test ./...
(export PYTEST_ADDOPTS=--lf); pytest
export PYTEST_ADDOPTS=--lf; unset PYTEST_ADDOPTS; pytest
python manage.py test -v 2 --parallel 4 --keepdb
NODE_OPTIONS=--max-old-space-size=4096 npx jest --coverage --maxWorkers=2 --forceExit
npm test --silent -- --watchAll=false
npm test --workspaces
pnpm test -- --run
yarn workspaces foreach -A run test
turbo run test --force
GOCACHE=/tmp/go GOFLAGS=-mod=mod go test -race -count=1 -timeout 5m -coverprofile=/tmp/c ./...
RUST_BACKTRACE=1 cargo +stable test -q --offline --color never -- --test-threads 1
make -j4 -k test V=1
mvn -B -ntp -T 1C clean verify
./gradlew test --console=plain --no-daemon
dotnet test -c Release --logger trx
cmake --build build -j 8 && ctest --test-dir build --output-on-failure
ctest --build-and-test . build --build-generator Ninja --test-command ctest --no-tests=error
make && ./build/unit_tests
./scripts/test -v
"""


@pytest.mark.parametrize("line", FILTERED.strip().splitlines())
def test_what_is_not_known_to_be_harmless_is_a_filter(line):
    check = read(line).checks[0]
    assert (check.narrowed, check.reach.filtered) == (True, True)


@pytest.mark.parametrize("line", FULL.strip().splitlines())
def test_the_usual_options_and_variables_leave_a_run_full(line):
    assert (last(line).result, last(line).narrowed, last(line).reach.filters) == ("passed", False, ())


@pytest.mark.parametrize(
    ("line", "paths", "packages", "all_packages"),
    [
        ("cd api && pytest tests/unit ../b", ("/app/api/tests/unit", "/app/b"), (), False),
        ("npx jest --color a.test.js", ("/app/a.test.js",), (), False),
        ("npx jest --bail 1 --ci 404", ("/app/404",), (), False),
        ("go test ./cart/...", ("/app/cart/...",), (), False),
        ("go vet", ("/app",), (), False),
        ("tsc -p web --noEmit", ("/app/web",), (), False),
        ("dotnet test --project tests/A", ("/app/tests/A",), (), False),
        ("npm test -w a --workspace=b", (), ("a", "b"), False),
        ("pnpm -F a --filter b exec vitest run", (), ("a", "b"), False),
        ("pnpm --filter a vitest run", (), ("a",), False),
        ("pnpm -r --filter a test", (), ("a",), False),
        ("pnpm -F '*' -F '!a' test", (), ("*", "!a"), False),
        ("yarn workspace a test", (), ("a",), False),
        ("uv run --package a pytest", (), ("a",), False),
        ("cargo test -p a -p b", (), ("a", "b"), False),
        ("mvn test -pl a,b -am", (), ("a", "b"), False),
        ("./gradlew :a:test :b:c:test", (), (":a", ":b:c"), False),
        ("turbo run web#test", (), ("web",), False),
        ("nx test web", (), ("web",), False),
        ("turbo test", (), (), True),
        ("pnpm -r test", (), (), True),
        ("pnpm -r exec tsc", (), (), True),
        ("bun --filter '*' test:all", (), (), True),
        ("cargo test --workspace", (), (), True),
    ],
)
def test_paths_and_packages_are_no_filters(line, paths, packages, all_packages):
    [reach] = reach_of(line, cwd="/app", root="/app")
    assert (reach.paths, reach.packages, reach.all_packages) == (paths, packages, all_packages)
    assert (reach.filtered, last(line).narrowed) == (False, not all_packages)


def test_a_variable_stays_in_force_from_call_to_call():
    assert read("export PYTEST_ADDOPTS=--lf CI=1; unset T; (export A=1)").exports == (
        ("PYTEST_ADDOPTS", True),
        ("CI", False),
        ("T", False),
    )
    lines = ("pytest", "make test", "go test ./...", "PYTEST_ADDOPTS= pytest", "unset PYTEST_ADDOPTS; pytest")
    narrowed = [last(line, exported={"PYTEST_ADDOPTS"}).narrowed for line in lines]
    assert narrowed == [True, True, False, False, False]


def test_of_a_whole_environment_only_what_a_runner_reads_counts():
    environment = {"EDITOR": "vi", "PYTEST_ADDOPTS": "-k adds", "GOFLAGS": "-mod=mod", "TOXENV": "lint"}
    assert narrowing_variables(environment) == {"PYTEST_ADDOPTS", "TOXENV"}


@pytest.mark.parametrize(
    ("line", "narrowed"),
    [
        ("pytest -m fast tests/unit", False),
        ("pytest -m fast tests/unit -q", False),
        ("pytest -m fast tests/unit --lf", True),
        ("PYTEST_ADDOPTS=--lf pytest -m fast tests/unit", True),
    ],
)
def test_a_named_check_is_narrowed_only_by_what_a_run_adds(line, narrowed):
    check = last(line, own_checks=(OwnCheck(("pytest", "-m", "fast", "tests/unit"), "test"),))
    assert (check.narrowed, check.reach.filtered) == (narrowed, True)


@pytest.mark.parametrize(
    ("line", "output"),
    [
        ("cargo test", "test result: ok. 1 passed; 0 failed; 0 ignored; 0 measured; 3 filtered out"),
        ("bun test", " 1 pass\n 2 filtered out\n 0 fail"),
        ("rake spec", "Run options: include {:focus=>true}\n.\n1 example, 0 failures"),
    ],
)
def test_output_may_show_that_tests_were_left_out(line, output):
    assert (last(line, output).result, last(line, output).narrowed) == ("passed", True)


@pytest.mark.parametrize(
    ("check", "formatter", "tool"),
    [
        ("ruff format --check .", "uv run ruff format .", "ruff format"),
        ("cargo fmt --all -- --check", "cargo fmt; git status", "rustfmt"),
        ("npx prettier --check .", "pnpm prettier --write . && pytest", "prettier"),
        ("gofmt -l .", "go fmt ./...", "gofmt"),
        ("deno fmt --check", "deno fmt", "deno fmt"),
    ],
)
def test_a_format_check_and_its_formatter_are_one_tool(check, formatter, tool):
    assert (last(check).reach.tool, read(check).formatted, read(formatter).formatted) == (tool, (), (tool,))
    assert last("ruff check").reach.tool == "ruff check"


@pytest.mark.parametrize(
    ("line", "exit_code", "output"),
    [
        ("cargo fmt", 1, ""),
        ("cargo fmt; true", 0, "error: expected item"),
        ("cargo fmt 2>/dev/null; true", 0, ""),
        ("test -f a && cargo fmt; true", 0, ""),
        ("black --diff .", 0, ""),
        ("prettier .", 0, ""),
    ],
)
def test_a_formatter_that_may_not_have_rewritten_mends_nothing(line, exit_code, output):
    assert read(line, output, exit_code).formatted == ()


def test_a_line_may_check_if_any_output_could_make_it_a_check():
    lines = ("pytest | tail", "make gate", "./scripts/gate.sh", "just", "git status", "pytest --version")
    assert [may_check(line, cwd="/app", root="/app") for line in lines] == [True] * 4 + [False] * 2
