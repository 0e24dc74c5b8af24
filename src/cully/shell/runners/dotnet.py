"""C# and F#."""

from cully.shell.runners.row import Runner

_DOTNET = (
    "-c= --configuration= -v= --verbosity= -v:* --no-restore --nologo -nologo /nologo --tl* "
    "-tl* -m -m:* -clp:* --disable-build-servers"
)

ROWS = (
    Runner(
        "dotnet test",
        "dotnet",
        "test",
        "dotnet test",
        summary=(
            r"Test summary: total: \d+[,;] failed: (?P<failed>\d+)[,;] succeeded: (?P<passed>\d+)"
            r"(?:[,;] skipped: (?P<skipped>\d+))?",
            r"Test run summary: (?:Passed|(?P<bad>Failed))!.*(?:\n.*){0,6}?\n *failed: (?P<failed>\d+)"
            r"\n *succeeded: (?P<passed>\d+)",
        ),
        # One for each test project, and nothing after them that speaks for all.
        part=(
            r"(?:Passed|Skipped|(?P<bad>Failed))! +- Failed: +(?P<failed>\d+), Passed: +(?P<passed>\d+)"
            r"(?:, Skipped: +(?P<skipped>\d+))?",
            # Its translations keep the order of the counts.
            r"(?!\w+! +- Failed:)[^\d\n]+(?P<failed>\d+)[^\d\n]+(?P<passed>\d+)[^\d\n]+(?P<skipped>\d+)"
            r"(?:[^\d\n]+\d+){2}.* - \S+\.dll \(",
            r"Test Run (?:Successful|(?P<bad>Failed))\.(?:\nTotal tests: \d+(?:\n +Passed: (?P<passed>\d+))?"
            r"(?:\n +Failed: (?P<failed>\d+))?)?",
            r"failed: (?P<failed>\d+)\n *succeeded: (?P<passed>\d+)$",
            r"Total tests: \d+\n(?: +Passed: (?P<passed>\d+)\n)? +Failed: (?P<failed>\d+)",
        ),
        passing=(r"Tests succeeded: ",),
        failure=(r"Test Run Aborted\.",),
        trouble=(r"Failed \S.* \[(?:< )?\d+ m?s\]$", r"\[xUnit\.net [\d:.]+\] .* \[FAIL\]$"),
        alarm=("Failed!  - Failed:     1, Passed:     2, Skipped:     0, Total:     3",),
        borrows="dotnet build",
        part_per_operand=True,
        always_counts=True,
        unless="-t --list-tests",
        empty=(r"No test (?:matches the given testcase filter|is available in) ",),
        harmless=f"{_DOTNET} -l= --logger= --collect= --results-directory= --blame*",
        valued="-f --framework -o -r --filter",
        path_options="--project --solution",
    ),
    Runner(
        "dotnet build",
        "dotnet",
        "build",
        "dotnet build, dotnet publish, dotnet msbuild, msbuild",
        summary=(r"Build succeeded(?:\.$| in | with \d+ warn)", r"(?:0|(?P<bad>\d+)) Error\(s\)$"),
        failure=(r"Build FAILED\.$", r"Build failed with \d+ error"),
        trouble=(r".*: error (?!TS)[A-Za-z]+\d+: ",),
        unstarted=(
            r"MSBUILD : error MSB10\d\d: ",
            r"A compatible \.NET SDK was not found",
            r"You must install or update \.NET",
        ),
        alarm=("A.cs(1,1): error CS0103: The name 'a' does not exist",),
        harmless=f"{_DOTNET} -o= --output= --no-incremental -warnaserror --warnaserror",
        valued="-f --framework -l --logger -r --collect",
    ),
    Runner(
        "dotnet format",
        "dotnet",
        "lint",
        "dotnet format --verify-no-changes",
        trouble=(r".*: error (?:WHITESPACE|IMPORTS|FINALNEWLINE|IDE\d+): ",),
        silent=True,
        harmless="--no-restore -v= --verbosity=",
    ),
    Runner(
        "csharpier",
        "dotnet",
        "lint",
        "csharpier check, csharpier --check, dotnet csharpier check, dotnet csharpier --check",
        part=(r"Checked \d+ files in \d+ms\.$",),
        failure=(r"Error \S+ - Was not formatted",),
        alarm=("Error ./A.cs - Was not formatted.",),
    ),
)
