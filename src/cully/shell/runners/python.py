"""Python's test runners, linters, type checkers and builds."""

from cully.shell.runners.row import Runner

_OUTCOME = r"\d+ (?:subtests )?(?:passed|failed|errors?|skipped|xfailed|xpassed|warnings?|deselected|rerun)"

ROWS = (
    Runner(
        "pytest",
        "python",
        "test",
        "pytest",
        summary=(rf"(?:=+ )?(?P<tally>(?:{_OUTCOME}(?:, )?)+) in [\d.]+ ?s",),
        failure=(
            r"FAIL Required test coverage of ",
            r"ERROR: Coverage failure: ",
            r"!+ Interrupted: \d+ errors? during collection",
            r"!+ KeyboardInterrupt !+$",
            r"\(to show a full traceback on KeyboardInterrupt ",
            r"Results \([\d.]+s\):(?:\n +\d+ \w+)*?\n +\d+ (?:failed|errors?)$",  # pytest-sugar
            r"!+ stopping after \d+ failures",
            r"ImportError while loading conftest ",
            r"INTERNALERROR> ",
        ),
        trouble=(
            r"FAILED \S+\.py(?:::| - |$)",
            r"ERROR \S+\.py(?:::| - |$)",
            r"\S+\.py::.* FAILED\b",
            r"=+ FAILURES =+$",
            r"=+ ERRORS =+$",
            r"\++ Timeout \++$",
            r"Fatal Python error: ",
            r"(?:\S+\.py )?[.sxX]*[FE][.sxXFE]* +\[ *\d+%\]$",
            r"E   +(?:assert |[\w.]*(?:Error|Exception)\b|[\w.]+: )",
            r"\[gw\d+\] \[ *\d+%\] (?:FAILED|ERROR) ",
        ),
        unstarted=(
            r"inifile: .*\n *rootdir: ",
            r"ERROR: (?:file or directory not found|not found: |usage: )",
            r"\S+: error: unrecognized arguments: ",
        ),
        alarm=("1 failed, 2 passed in 0.12s",),
        unless="--collect-only --collectonly --co --setup-only "
        "--fixtures-per-test --fixtures --markers --setup-plan -V",
        last_word=r"(?:\S+\.py )?[sxX]*\.[.sxX]* +\[100%\]$",
        fails_last=True,
        empty=(r"(?:=+ )?no tests ran in [\d.]+s", r"(?:\S+\.py )?s+ +\[100%\]$"),
        passing=(r"(?:\S+\.py )?[sxX]*\.[.sxX]* +\[ *\d+%\]$",),
        chatter=r"=+ test session starts |platform \w+ -- |rootdir: |configfile: |plugins: |collected \d",
        harmless="-x -s -l --exitfirst --tb= -r= -n= --numprocesses= --dist= --maxfail= --cov= --cov-* "
        "--no-cov --cov-report= --cov-config= --cov-fail-under= --durations= --durations-min= "
        "--junitxml= --junit-xml= -W= --capture= --showlocals --no-header --no-summary "
        "--disable-warnings --strict-* --import-mode= --basetemp= --rootdir= --log-cli-level= "
        "--show-capture= --full-trace --ff --failed-first --nf --new-first --cache-clear "
        "--doctest-modules --asyncio-mode= --reuse-db --create-db --randomly-seed= "
        "--hypothesis-seed= --html= --runslow --run-slow --benchmark-disable "
        "-p=no:cacheprovider|no:warnings|no:randomly|no:sugar|no:xdist|no:logging|no:cov "
        "-o=log_cli*|cache_dir*|console_output_style*|addopts= "
        "-c=pytest.ini|pyproject.toml|setup.cfg|tox.ini",
        valued="-k -m --deselect --ignore",
        variables="PYTEST_ADDOPTS",
        appendix=r"(?:SKIPPED|XFAIL|XPASS|PASSED) |[\d.]+s (?:call|setup|teardown) |=+ s(?:hort|lowest)",
    ),
    Runner(
        "unittest",
        "python",
        "test",
        "unittest, manage.py test, django-admin test, nose2",
        summary=(
            r"Ran (?P<total>[1-9]\d*) tests? in [\d.]+s\n+(?:OK|(?P<bad>FAILED))(?: \("
            r"(?P<tally>[^)\n]*)\))?$",
            r"(?<!s\n\n)(?<!s\n)OK$(?=\n*\Z|\nDestroying test)",
        ),
        failure=(r"FAILED \((?:failures|errors|unexpected successes)=\d+",),
        trouble=(r"(?:FAIL|ERROR): test\w* \([\w.]+\)", r"test\w* \([\w.]+\) \.\.\. (?:FAIL|ERROR)$"),
        empty=(r"NO TESTS RAN$", r"Ran 0 tests in "),
        alarm=("FAILED (failures=1)",),
        verbs="discover",
        harmless="-b --buffer -f --failfast -c --catch --locals -t= --top-level-directory= -p=test[*].py "
        "--durations= --verbosity= -v=0|1|2|3 --parallel=auto --settings= --keepdb --noinput "
        "--no-input --shuffle",
        valued="-k --tag",
        path_options="-s --start-directory",
    ),
    Runner(
        "doctest",
        "python",
        "test",
        "doctest",
        part=(r"(?P<passed>\d+) passed(?: and 0 failed)?\.\nTest passed\.$",),
        failure=(r"\*\*\*Test Failed\*\*\* \d+ failure",),
        harmless="-f -o=ELLIPSIS|NORMALIZE_WHITESPACE",
    ),
    Runner(
        "import-linter",
        "python",
        "lint",
        "lint-imports",
        summary=(r"Contracts: (?:(?P<idle>0)|\d+) kept, (?:0|(?P<bad>\d+)) broken\.$",),
        failure=(r"\S+ is not allowed to import \S+:$",),
        harmless="--show-timings",
        valued="--contract",
    ),
    Runner(
        "ruff",
        "python",
        "lint",
        "ruff check",
        summary=(r"All checks passed!$", r"Found \d+ errors? \(\d+ fixed, (?:0|(?P<bad>\d+)) remaining\)\.$"),
        failure=(
            r"Found [1-9]\d* errors?\.$",
            r"\[\*\] \d+ fixable with the ",
            r"No fixes available \(\d+ hidden fix",
        ),
        trouble=(
            r"\S+\.pyi?:\d+:\d+: [A-Z]+\d+ ",
            r"--> \S+\.pyi?:\d+:\d+$",
            r"\d+\s+[A-Z]+\d+\s+\[[ *-]\] [a-z]",
        ),
        unstarted=(r"ruff failed$",),
        alarm=("Found 1 error.",),
        quiet="-q --quiet",
        unless="--fix-only --show-settings --show-files --add-noqa",
        always_zero="--exit-zero -e",
        empty=(r"warning: No Python files found under",),
        harmless="--statistics --show-fixes --unsafe-fixes --no-fix --exit-non-zero-on-fix "
        "--extend-select= --preview --target-version= --force-exclude "
        "--config=pyproject.toml|ruff.toml|.ruff.toml",
        valued="--ignore --line-length --select",
    ),
    Runner(
        "ruff format",
        "python",
        "lint",
        "ruff format --check, ruff format --diff",
        summary=(r"\d+ files? already formatted$",),
        empty=(r"warning: No Python files found under",),
        failure=(r"\d+ files? would be reformatted", r"Would reformat: \S"),
        alarm=("1 file would be reformatted",),
        harmless="--check --diff --force-exclude --config=pyproject.toml|ruff.toml|.ruff.toml",
    ),
    Runner(
        "black",
        "python",
        "lint",
        "black --check",
        summary=(r"\d+ files? would be left unchanged\.$",),
        failure=(r"\d+ files? would (?:be reformatted|fail to reformat)", r"would reformat \S"),
        quiet="-q --quiet",
        harmless="--diff --fast --safe --config=pyproject.toml",
        valued="-l --line-length",
    ),
    Runner(
        "isort",
        "python",
        "lint",
        "isort --check, isort --check-only, isort -c",
        failure=(r"ERROR: .* Imports are incorrectly sorted",),
        silent=True,
        chatter=r"Skipped \d+ files",
        harmless="--diff --profile=",
    ),
    Runner(
        "flake8",
        "python",
        "lint",
        "flake8, pycodestyle, pyflakes",
        trouble=(r"\S+\.py:\d+:\d+: (?:[A-Z]+\d+ |undefined name|'.+' imported but unused)",),
        silent=True,
        always_zero="--exit-zero",
        harmless="--count --statistics --show-source -j= --max-line-length= --max-complexity= "
        "--config=.flake8|setup.cfg|tox.ini",
        valued="--ignore --extend-ignore --select",
    ),
    Runner(
        "pylint",
        "python",
        "lint",
        "pylint",
        summary=(r"Your code has been rated at 10\.00/10",),
        trouble=(r"\S+\.py:\d+:\d+: [CRWEF]\d{4}: ", r"Your code has been rated at -?\d\.\d+/10"),
        quiet="-E --errors-only",
        always_zero="--exit-zero",
        harmless="-j= -f= --score= --recursive= --rcfile=.pylintrc|pylintrc|pyproject.toml",
        valued="--disable -d",
    ),
    Runner(
        "mypy",
        "python",
        "types",
        "mypy, dmypy run, dmypy check",
        summary=(r"Success: no issues found in \d+ source file",),
        failure=(r"Found \d+ errors? in \d+ files? \(",),
        trouble=(r"\S+\.pyi?:\d+(?::\d+)?: error: ",),
        unstarted=(r"mypy: (?:can't read file|cannot read file|error: )",),
        alarm=("Found 1 error in 1 file (checked 2 source files)",),
        harmless="--pretty --show-* --no-error-summary --no-color-output --no-incremental "
        "--python-version= --warn-* --disallow-* --check-untyped-defs --ignore-missing-imports "
        "--explicit-package-bases --install-types --non-interactive "
        "--config-file=mypy.ini|.mypy.ini|pyproject.toml|setup.cfg",
        valued="--cache-dir -m",
    ),
    Runner(
        "pyright",
        "python",
        "types",
        "pyright, basedpyright",
        summary=(r"(?:0|(?P<bad>\d+)) errors?, \d+ warnings?, \d+ (?:informations?|notes?)",),
        trouble=(r"\S+\.pyi?:\d+:\d+ - error: ",),
        harmless="--warnings --outputjson --stats --pythonpath= --pythonversion= --venvpath=",
        path_options="-p --project",
    ),
    Runner(
        "ty",
        "python",
        "types",
        "ty check",
        summary=(r"All checks passed!$",),
        trouble=(r"error\[[a-z]+(?:-[a-z]+)+\]",),
        harmless="--error-on-warning --python= --python-version=",
    ),
    Runner(
        "pyrefly",
        "python",
        "types",
        "pyrefly check",
        summary=(r"INFO (?:0|(?P<bad>[\d,]+)) errors?(?: \(|$)",),
        harmless="--summarize-errors",
    ),
    Runner(
        "py_compile",
        "python",
        "build",
        "py_compile, compileall",
        trouble=(
            r"(?:Sorry: )?(?:Syntax|Indentation|Tab)Error: (?:invalid|unexpected|expected|unterm"
            r"|unind|'.' was)",
        ),
        silent=True,
        chatter=r"(?:Listing|Compiling) '",
        harmless="-f -j=",
    ),
    Runner(
        "build",
        "python",
        "build",
        "pyproject-build, uv build, poetry build, hatch build, pdm build",
        part=(r"Successfully built \S+(?: and \S+)?\.(?:whl|tar\.gz)$",),
        failure=(r"ERROR Backend subprocess exited when trying to invoke", r"(?:×|error:) Failed to build `"),
        fails_last=True,
        harmless="--wheel --sdist -w -s -o= --outdir= --out-dir= --no-isolation --no-sources",
        package_options="--package",
        all_packages="--all-packages --all",
    ),
)
