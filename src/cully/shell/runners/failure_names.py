"""The lines that name what failed. A pattern's groups together are the name; they decide no result."""

FAILED_TESTS = (
    r"FAILED (\S+\.py::\S+)",  # pytest
    r"ERROR (\S+\.py(?:::\S+)?)(?: - |$)",
    r"(\S+\.py::\S+) FAILED\b",
    r"___+ (\S+) ___+$",
    r"FAIL: (test\w* \([\w.]+\))",  # unittest
    r"ERROR: (test\w* \([\w.]+\))",
    r"--- FAIL: (\S+)",  # go test
    r"test (\S.*) \.\.\. FAILED$",  # cargo test
    r"---- (\S+) stdout ----$",
    r"FAIL \[ *[\d.]+s\] (.+)",  # cargo nextest
    r"● (?!Console$|Test suite failed|Validation|Deprecation)(.+)",  # jest
    r"FAIL +(?:\S+ +)?(\S+ (?:>|\[) .+)",  # vitest
    r"× (\S.*) \d+ms$",
    r"\(fail\) (.+?)(?: \[[\d.]+m?s\])?$",  # bun
    r"not ok \d+ (?:- )?(?!.*# (?i:todo))([^#\n]+)",  # TAP
    r"✖ (.+) \([\d.]+ms\)$",  # node --test
    r"✘ \[fail\]: (.+)",  # ava
    r"(.+) \.\.\. FAILED \(\d",  # deno
    r"\d+\) (.* › .*?)[ ─]*$",  # playwright
    r"\d+\) (.+\n(?: {7,}.+\n){0,3}? {7,}.+:)$",  # mocha
    r"\d+\) ((?:doc)?test .+|[\w\\]+::\w+)",  # mix test, phpunit
    r"rspec '?\./\S+ # (.+)",
    r"(\S+#test_\w+)(?: \[.*\])?:$",  # minitest
    r"FAILED  +(Tests\\.+ > .+?)(?:  |$)",  # pest
    r"\[ERROR\] +(\S+) +(?:-- )?Time elapsed.*<<< ",  # maven
    r"\[ERROR\]   (\w+\.\w+):\d",
    r"(\S+ > .+) FAILED$",  # gradle
    r"Failed (\S.*) \[(?:< )?\d+ m?s\]$",  # dotnet test
    r"\[  FAILED  \] (\w[\w/]*\.[\w/]+)",  # GoogleTest
    r"\d+ - (.+) \((?:Failed|Timeout|SEGFAULT|Subprocess aborted)\)",  # ctest
    r"Test Case '(.+)' failed ",  # XCTest
    r"\d+:\d\d \+\d+(?: ~\d+)? -\d+: (.+) \[E\]$",  # dart test
)

FINDINGS = (
    r"(?:vet: |at )?(\S+\.\w+):\d+:\d+:? (?!(?:- )?(?:warning|note)\b)(\S.*?)[ ━]*$",
    r"(\S+\.\w+):\d+: error(.*)",
    r"(\S+\.\w+)\(\d+,\d+\): error (.*)",  # tsc, dotnet
    r"\[ERROR\] (\S+):\[\d+,\d+\] (.*)",  # maven
    r"\d+:\d+ +error +(.*)",  # eslint
    r"error(\[[\w-]+\]: .*|: .*(?=\n *--> ))",  # rustc, ty
    r"--> (\S+\.pyi?):\d+:\d+\n(?: *\d* \|.*\n){0,4}? *\d+ \| (.*)\n *\| +\^",  # ruff
    r"error: (.*)\n(?:.*│.*\n){0,8}? *└─ (\S+\.exs?):\d",  # elixir
    r"\*\* \(\w+Error\) (\S+\.exs?):\d+(.*)",
    r"(?:at )?(\S+\.\w+) format ━",  # biome
    r"\[warn\] (\S+\.\w+)$",  # prettier
    r"Would reformat: (\S+)",
    r"Diff in (\S+\.rs)",
    r"(?:E +)?((?:Import|ModuleNotFound|Syntax|Name|Type|Reference|Attribute))Error: (.*)",
)
