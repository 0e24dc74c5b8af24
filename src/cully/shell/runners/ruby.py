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
        harmless="-f= -r= --require= -I= -b --backtrace -p --profile --seed= --order= -o= --out= "
        "--force-color -w --warnings -n=",
        valued="-e --example -t --tag",
        variables="SPEC_OPTS",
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
        failure=(r"SimpleCov failed with exit ",),
        chatter="You have skipped tests",
        harmless="-b --backtrace -f -d --defer-output -s= --seed=",
        valued="-n --name",
        variables="TESTOPTS",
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
        mending="-a -A -x --autocorrect-all --auto-correct",
        harmless="-f= -P -D -E -S --display-* --extra-details --force-exclusion -a -A --autocorrect "
        "--autocorrect-all --auto-correct --cache=true|false -c=.rubocop.yml "
        "--config=.rubocop.yml",
        valued="--only",
    ),
    Runner(
        "ruby -c",
        "ruby",
        "lint",
        "ruby -c",
        summary=(r"Syntax OK$",),
        trouble=(r"(?:ruby: )?\S+\.rb:\d+: syntax errors?\b",),
        harmless="-w",
    ),
    Runner(
        "cucumber",
        None,
        "test",
        "cucumber, cucumber-js, behat",
        empty=(r"0 scenarios$",),
        summary=(r"\d+ scenarios? \((?P<tally>[^)\n]*)\)$",),
        failure=(r"Fail(?:ing|ed) [Ss]cenarios:$",),
        harmless="-f= --publish-quiet --order= --retry=",
        valued="-t --tags -n --name",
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
