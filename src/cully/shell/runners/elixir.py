"""Elixir's tools."""

from cully.shell.runners.row import Runner

ROWS = (
    Runner(
        "mix test",
        "elixir",
        "test",
        "mix test, mix coveralls",
        # One for each application of an umbrella project.
        part=(
            r"(?=(?P<tally>[^(\n]*))(?:\d+ (?:doctests?|propert(?:y|ies)|tests?), )+\d+ failures?"
            r"(?:, \d+ \w+)*(?: \(\d+ excluded\))?$",
            r"Result: (?P<passed>\d+) passed\b(?!,? \d+ failed)",  # from Elixir 1.20
            r"Result: (?P<passed>\d+)/\d+ passed.*\nFailed: (?P<failed>\d+) \w+(?:, (?P<errors>\d+))?",
        ),
        failure=(r"Failed: [1-9]\d* (?:doc)?tests?$", r"Result: (?!(\d+)/\1 )\d+/\d+ passed"),
        trouble=(r"\d+\) (?:doc)?test .+ \([A-Z][\w.]*\)$",),
        alarm=("3 tests, 1 failure",),
        fails_last=True,
        borrows="mix compile",
        empty=(r"There are no tests to run", r"0 failures$"),
        harmless="--seed= --max-failures= --max-cases= --trace --cover --slowest= --warnings-as-errors "
        "--include= --force",
        valued="--only --exclude",
    ),
    Runner(
        "mix compile",
        "elixir",
        "build",
        "mix compile",
        part=(r"Generated \w+ app$",),
        failure=(r"== Compilation error in file ", r"Compilation failed due to warnings"),
        trouble=(r"\*\* \((?:Compile|Syntax|TokenMissing|MismatchedDelimiter)Error\) ",),
        unstarted=(r"\*\* \(Mix\) (?!mix format)",),
        fails_last=True,
        silent=True,
        chatter=r"Compiling \d+ files? ",
        harmless="--force --warnings-as-errors --all-warnings",
    ),
    Runner(
        "mix format",
        "elixir",
        "lint",
        "mix format --check-formatted",
        failure=(r"\*\* \(Mix\) mix format failed due to ",),
        silent=True,
        harmless="--dry-run",
    ),
    Runner(
        "credo",
        "elixir",
        "lint",
        "mix credo",
        summary=(r"\d+ mods/funs, found (?:no issues|(?P<bad>\d+))",),
        harmless="-a --all",
    ),
    Runner(
        "dialyzer",
        "elixir",
        "types",
        "mix dialyzer",
        summary=(r"done \(passed successfully\)",),
        failure=(r"done \(warnings were emitted\)",),
    ),
)
