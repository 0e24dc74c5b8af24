"""Java, Kotlin and Scala. Which goals of Maven and Gradle are checks is decided in roles/tasks.py."""

from cully.shell.runners.row import Runner

_LEVEL = r"(?:\[(?:INFO|WARNING|ERROR)\] +)?"
_TEST_TASK = r"> Task \S*:(?:test(?:\w*UnitTest)?|[a-z\d]+Test)"
_NO_JAVA = r".*Unable to locate a Java Runtime"

ROWS = (
    Runner(
        "maven",
        "java",
        None,
        "mvn, mvnw, mvnd",
        summary=(rf"{_LEVEL}BUILD SUCCESS$",),
        part=(
            rf"{_LEVEL}Tests run: (?P<total>\d+), Failures: (?P<failed>\d+), Errors: (?P<errors>\d+), "
            r"Skipped: (?P<skipped>\d+)(?:, Flakes: \d+)?$",
            r"\[INFO\] Finished at: ",  # a failed build goes on with its errors
        ),
        failure=(
            rf"{_LEVEL}BUILD FAILURE$",
            r"\[ERROR\] (?:Failed to execute goal|COMPILATION ERROR|.*-> \[Help 1\]|\[Help 1\] http)",
            r"\[ERROR\] (?:Re-run Maven|To see the full stack|For more information about the err"
            r"|  mvn <args> -rf)",
        ),
        trouble=(r"\[ERROR\] \S+\.(?:java|kt):\[\d+,\d+\] ", r".* <<< (?:FAILURE|ERROR)!"),
        unstarted=(
            r"\[ERROR\] (?:Unknown lifecycle phase|The goal you specified requires a project)",
            r"The JAVA_HOME environment variable is not defined",
            _NO_JAVA,
        ),
        alarm=("[INFO] BUILD FAILURE\n[ERROR] Tests run: 2, Failures: 1, Errors: 0, Skipped: 0",),
        fails_last=True,
        quiet="-q --quiet",
        unless="-v",
        always_zero="-fn --fail-never",
        empty=(
            r"\[INFO\] No tests to run\.",
            r"\[INFO\] Tests are skipped\.",
            r"\[INFO\] --- \S*surefire\S*:test .*\n(?:\[INFO\] Using .*\n)?"
            r"\[INFO\] -+\n\[INFO\] BUILD SUCCESS",
        ),
        harmless="-B --batch-mode -e --errors -X -V -U -o -ntp --no-transfer-progress -T= -T[0-9]* "
        "--threads= -fae --fail-at-end -ff -am --also-make -amd -s= --settings= -f= --file= "
        "-Dstyle.color=* -Dmaven.repo.local=* -Dfile.encoding=* -DtrimStackTrace=* "
        "-Dsurefire.useFile=* -Dorg.slf4j.* -Dmaven.javadoc.skip* -Dgpg.skip*",
        valued="-P -rf -D",
        package_options="-pl --projects",
        variables="MAVEN_ARGS",
    ),
    Runner(
        "gradle",
        "java",
        None,
        "gradle, gradlew",
        summary=(r"BUILD SUCCESSFUL(?: in \d|$)",),
        part=(r"(?P<total>\d+) tests? completed, (?P<failed>\d+) failed(?:, (?P<skipped>\d+) skipped)?",),
        failure=(
            r"BUILD FAILED(?: in \d|$)",
            r"FAILURE: Build (?:failed|completed) with ",
            r"\* What went wrong:$",
            r"Execution failed for task '",
            r"> Task \S+ FAILED$",
        ),
        trouble=(r"\S+ > .+ FAILED$",),
        unstarted=(r"Task '.+' not found in (?:root )?project", r"ERROR: JAVA_HOME is ", _NO_JAVA),
        alarm=("BUILD FAILED in 1s",),
        quiet="-q --quiet",
        borrows="javac, kotlinc",
        unless="-v -m -t --continuous --test-dry-run",
        empty=(rf"{_TEST_TASK} (?:NO-SOURCE|SKIPPED)$",),
        passing=(rf"{_TEST_TASK}(?: UP-TO-DATE| FROM-CACHE)?$",),
        harmless="-i --info -s --stacktrace -S --full-stacktrace -w --warn --console= --warning-mode= "
        "--continue --daemon --no-daemon --no-parallel --max-workers= --build-cache "
        "--no-build-cache --configuration-cache --no-configuration-cache --rerun --rerun-tasks "
        "--refresh-dependencies --scan --no-scan -Dorg.gradle.*",
        valued="-x --exclude-task -p --configuration --dependency --task --tests",
    ),
    Runner(
        "sbt",
        "java",
        None,
        "sbt",
        part=(
            r"\[success\] (?:Total|elapsed) time: ",
            r"\[info\] Tests: succeeded (?P<passed>\d+), failed (?P<failed>\d+),(?!.*\n.*\n.*: Total \d)",
            r"\[\w+\] (?:Passed|Failed|Error): Total \d+, Failed (?P<failed>\d+), "
            r"Errors (?P<errors>\d+), Passed (?P<passed>\d+)",
        ),
        failure=(r"\[error\] (?:Total time: |elapsed time: |Failed tests:|.*Compilation failed$)",),
        alarm=("[error] Total time: 1 s",),
        fails_last=True,
        empty=(r"\[info\] No tests (?:to run for|were executed)",),
        harmless="-batch --batch -no-colors --client -J* -Dsbt.*",
    ),
    Runner(
        "javac",
        "java",
        "build",
        "javac",
        trouble=(r"\S+\.java:\d+: error: ",),
        silent=True,
        chatter="Note: ",
        unless="-version",
        harmless="-d= -cp= -classpath= --class-path= --release= -sourcepath= -encoding= -g -Xlint* -Werror",
    ),
    Runner(
        "kotlinc",
        "java",
        "build",
        "kotlinc",
        trouble=(r"\S+\.kts?:\d+:\d+: error: ", r"e: \S+\.kts?:"),
        silent=True,
        unless="-version -script",
        harmless="-d= -cp= -include-runtime -Werror",
    ),
    Runner(
        "ktlint",
        "java",
        "lint",
        "ktlint",
        trouble=(r"\S+\.kts?:\d+:\d+: .* \([\w:-]+\)$",),
        failure=(r"Summary error count \(descending\) by rule:",),
        silent=True,
        unless="-F --format",
        harmless="--relative",
    ),
)
