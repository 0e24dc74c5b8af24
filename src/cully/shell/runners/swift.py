"""Swift and Xcode."""

from cully.shell.runners.row import Runner

_SWIFT = (
    "-c= --configuration= -j= -scheme= -project= -workspace= -destination= -configuration= "
    "-sdk= -derivedDataPath= -quiet -skipPackagePluginValidation -skipMacroValidation"
)

ROWS = (
    Runner(
        "swift test",
        "swift",
        "test",
        "swift test, xcodebuild test, xcodebuild test-without-building",
        # The second is how xcbeautify and xcpretty put it.
        summary=(r"\*\* TEST (?:EXECUTE )?SUCCEEDED \*\*", r"(?:▸ )?Test (?:Execute )?Succeeded$"),
        # XCTest and Swift Testing each close their own half of the run.
        part=(
            r"Test Suite '(?:All|Selected) tests' (?:passed|(?P<bad>failed)) at .*\n\s*Executed "
            r"(?P<total>[1-9]\d*) tests?, "
            r"with (?:(?P<skipped>\d+) tests? skipped and )?(?P<failed>\d+) failures?",
            # Every suite has such a line, and the last one adds them up.
            r"Executed (?P<total>[1-9]\d*) tests?, with (?:(?P<skipped>\d+) tests? skipped and )?"
            r"(?P<failed>\d+) failures? .*$(?=\s*\Z|\n\S+ +Test run |\n+\*\* TEST)",
        ),
        failure=(
            r"\*\* TEST (?:EXECUTE |BUILD )?FAILED \*\*",
            r"Executed \d+ tests?, with (?:\d+ tests? skipped and )?[1-9]\d* failures? ",
            r"Test [Cc]ase '.*' failed (?:\(|on ')",
            r"Testing failed:$",
            r"error: Exited with (?:unexpected )?signal code",
        ),
        alarm=("\t Executed 3 tests, with 1 failure (0 unexpected) in 0.1 (0.1) seconds",),
        fails_last=True,
        borrows="swift build, Swift Testing",
        unless="list",
        verbs="build clean",
        empty=(r"warning: No matching test cases were run", r"Executed 0 tests, with 0 failures"),
        harmless=f"{_SWIFT} --no-parallel --enable-code-coverage --xunit-output= -resultBundlePath= "
        "-enableCodeCoverage= -parallel-testing-enabled=",
        valued="--package-path --filter --skip",
    ),
    Runner(
        "Swift Testing",
        "swift",
        "test",
        part=(r"\S+ +Test run with (?P<passed>[1-9]\d*) tests? (?:in \d+ suites? )?passed after ",),
        failure=(r"\S+ +Test run with \d+ tests? (?:in \d+ suites? )?failed after ",),
        trouble=(r"\S+ +Test .* recorded an issue at ",),
        alarm=("✘ Test run with 3 tests failed after 0.1 seconds with 1 issue.",),
        fails_last=True,
    ),
    Runner(
        "swift build",
        "swift",
        "build",
        "swift build, swiftc, xcodebuild",
        summary=(
            r"Build (?:of \w+ '.*' )?complete!",
            r"\*\* (?:TEST )?BUILD SUCCEEDED \*\*",
            r"(?:▸ )?(?:Test )?Build Succeeded$",
        ),
        failure=(r"\*\* BUILD FAILED \*\*", r"error: fatalError$", r"The following build commands failed:"),
        trouble=(r".+\.swift:\d+(?::\d+)?: error: ",),
        unstarted=(r"xcodebuild: error: ", r"error: Could not find Package\.swift"),
        unless="-list -version -showBuildSettings -showdestinations -showsdks "
        "-resolvePackageDependencies -downloadPlatform -runFirstLaunch --show-bin-path",
        verbs="build clean",
        harmless=f"{_SWIFT} --build-tests -o=",
        valued="--package-path --target --product",
    ),
    Runner(
        "swiftlint",
        "swift",
        "lint",
        "swiftlint",
        summary=(r"Done linting! Found \d+ violations?, (?:0|(?P<bad>\d+)) serious",),
        unless="--fix rules version autocorrect",
        verbs="lint",
    ),
    Runner(
        "swiftformat",
        "swift",
        "lint",
        "swiftformat --lint",
        summary=(r"(?:0|(?P<bad>\d+))/\d+ files require formatting",),
        failure=(r"Source input did not pass lint check",),
    ),
)
