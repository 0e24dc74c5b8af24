"""Dart and Flutter."""

from cully.shell.runners.row import Runner

ROWS = (
    Runner(
        "dart test",
        "dart",
        "test",
        "dart test, flutter test, dart run test, dart pub run test",
        summary=(
            r"\d+:\d\d \+(?P<passed>\d+)(?: ~(?P<skipped>\d+))?: All (?:other )?tests passed!",
            r"\d+:\d\d \+(?P<passed>\d+)(?: ~\d+)? -(?P<failed>\d+): Some tests failed\.",
        ),
        trouble=(r"\d+:\d\d \+\d+(?: ~\d+)? -[1-9]\d*: ", r"Failing tests:\n +\S+\.dart: "),
        unstarted=(r"Error: No pubspec\.yaml file found", r"No pubspec\.yaml file found"),
        empty=(r"No tests (?:ran|were found)\.", r"\d+:\d\d \+0 ~\d+: All tests skipped\."),
        harmless="-r= -j= --concurrency= --no-pub --test-randomize-ordering-seed= --chain-stack-traces",
        valued="-p -n --name -N --plain-name -t --tags",
    ),
    Runner(
        "dart analyze",
        "dart",
        "lint",
        "dart analyze, flutter analyze",
        summary=(r"No issues found!",),
        failure=(r"\d+ issues? found\. \(ran in ",),
        trouble=(r"(?:error|warning) [-•] .*\.dart:\d+:\d+",),
        tolerant="--no-fatal-infos",
        harmless="--fatal-infos --fatal-warnings --no-fatal-infos --no-pub",
    ),
    Runner(
        "dart build",
        "dart",
        "build",
        "dart compile, flutter build",
        summary=(r"✓ +Built \S", r"Generated: /\S"),
        failure=(
            r"Gradle task \w+ failed with exit code",
            r"Failed to build iOS app",
            r"Error: Failed to compile application",
        ),
        trouble=(r"\S+\.dart:\d+:\d+: Error: ",),
        silent=True,
        chatter=r"Compiling \S+ to kernel file ",
        verbs="exe js kernel apk web ios appbundle",
        harmless="-o= --output= --debug --release --no-pub --no-codesign",
    ),
    Runner(
        "dart format",
        "dart",
        "lint",
        "dart format --set-exit-if-changed",
        summary=(r"Formatted \d+ files? \((?:0|(?P<bad>\d+)) changed\)",),
        harmless="-o= --output=",
    ),
)
