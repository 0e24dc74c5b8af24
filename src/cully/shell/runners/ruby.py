"""Ruby's tools."""

from cully.shell.runners.row import Runner

ROWS = (
    Runner(
        "rspec",
        "ruby",
        "test",
        "rspec, parallel_rspec, turbo_tests",
        summary=(
            r"(?P<total>\d+) examples?, (?P<failed>\d+) failures?(?:, (?P<skipped>\d+) pending)?"
            r"(?P<bad>, \d+ errors? occurred)?",
        ),
        failure=(r"rspec '?\./\S+ # ", r"Failed examples:$", r"SimpleCov failed with exit "),
        trouble=(r"Failure/Error: ", r"An error occurred while loading ", r"Failures:\n\n +1\) "),
        valued="-f -r -I --seed --order",
        narrowing="-e --example -t --tag --only-failures",
    ),
    Runner(
        "minitest",
        "ruby",
        "test",
        "rails test",
        summary=(
            r"(?P<total>\d+) (?:runs|tests), \d+ assertions, (?P<failed>\d+) failures, (?P<errors>\d+) errors"
            r"(?:, (?P<skipped>\d+) (?:skips|pendings))?",
        ),
        trouble=(
            r"(?:bin/)?rails test \S+\.rb:\d+$",
            r"(?:\d+\) )?Failure:\n\S+#test_",
            r"(?:\d+\) )?Error:\n\S+#test_",
        ),
        unstarted=(r"Migrations are pending\. To resolve",),
        narrowing="-n --name",
        failure=(r"SimpleCov failed with exit ",),
        chatter="You have skipped tests",
    ),
    Runner(
        "rubocop",
        "ruby",
        "lint",
        "rubocop, standardrb",
        summary=(
            r"(?:(?P<idle>0)|\d+) files? inspected, (?:no offenses detected"
            r"|(?P<found>\d+) offenses? detected, (?P=found) offenses? corrected|(?P<bad>\d+) offense)",
        ),
        trouble=(r"\S+\.rb:\d+:\d+: [CWEF]: (?!\[Corrected)", r"\S+\.rb:\d+:\d+: [A-Z]\w+/\w+: "),
        unless="-V --auto-gen-config --show-cops",
        valued="-c -f",
        narrowing="--only",
        mending="-a -A -x --autocorrect-all --auto-correct",
    ),
    Runner(
        "ruby -c",
        "ruby",
        "lint",
        "ruby -c",
        summary=(r"Syntax OK$",),
        trouble=(r"(?:ruby: )?\S+\.rb:\d+: syntax errors?\b",),
    ),
    Runner(
        "cucumber",
        None,
        "test",
        "cucumber, cucumber-js, behat",
        empty=(r"0 scenarios$",),
        summary=(r"\d+ scenarios? \((?P<tally>[^)\n]*)\)$",),
        failure=(r"Fail(?:ing|ed) [Ss]cenarios:$",),
        narrowing="-t --tags -n --name",
    ),
    Runner(
        "sorbet",
        "ruby",
        "types",
        "srb tc, srb typecheck",
        summary=(r"No errors! Great job\.",),
        failure=(r"Errors: [1-9]\d*$",),
    ),
)
