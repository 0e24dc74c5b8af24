"""Go's tools."""

from cully.shell.runners.row import Runner

_GO = "-race -tags= -p= -mod= -modcacherw -trimpath -buildvcs -ldflags= -gcflags= -a -x -json"
_GO_TEST = (
    "-count=[1-9]* -timeout= -parallel= -cpu= -failfast -shuffle= -fullpath -cover "
    "-coverprofile= -coverpkg= -covermode= -bench= -benchmem -benchtime="
)
_DIAGNOSTICS = (
    r"(?:vet: )?\S+\.go:\d+:\d+: \S",
    r"want \(.*\)$",
    r"imports \S+.*: import cycle not allowed",
    r"go: (?:updates to go\.mod needed|errors parsing go\.mod|inconsistent vendoring|.* requires go >= )",
)
_UNSTARTED = (
    r"go: (?:cannot find main module|go\.mod file not found)",
    r"pattern \S+: (?:directory prefix|lstat|main module) ",
    r"no Go files in /",
    r"stat \S+: directory not found$",
    r"package \S+ is not in (?:std|GOROOT)",
    r"flag provided but not defined: -",
)
_COMPLAINT = r"go: (?!warning)"
_DOWNLOADS = r"go: (?:downloading|finding) "

ROWS = (
    Runner(
        "go test",
        "go",
        "test",
        "go test",
        part=(
            r"ok \s+\S+\s+(?:[\d.]+s|\(cached\))(?:.*(?P<idle>\[no tests to run\])|(?P<some>))",
            r"\?\s+\S+\s+\[no test files\](?P<idle>)",
            r"FAIL(?P<bad>[ \t]+)\S+[ \t]+(?:[\d.]+s$|\[(?:build|setup) failed\])",
        ),
        failure=(r"FAIL$", r"--- FAIL: \S+ \([\d.]+s\)", r'\{"Time":"[^"]*","Action":"(?:build-)?fail"'),
        trouble=(
            r"panic: (?:test timed out|runtime error)",
            r"WARNING: DATA RACE$",
            r"panic: .*(?:\[recovered|\n\ngoroutine \d)",
            r"Error Trace:\s+\S+\.go:\d",
        ),
        alarm=("FAIL\texample.org/app\t0.01s", "FAIL"),
        fails_last=True,
        borrows="go build",
        unless="-list",
        last_word=r"PASS$",
        empty=(r'(?:\{"Time":.*"Output":")?testing: warning: no tests to run',),
        passing=(r"--- PASS: ", r'\{"Time":"[^"]*","Action":"pass","Package":"[^"]*","Test"'),
        skipping=(r"--- SKIP: ", r'\{"Time":"[^"]*","Action":"skip","Package":"[^"]*","Test"'),
        part_per_operand=True,
        complains_as=_COMPLAINT,
        chatter=r"=== (?:RUN|PAUSE|CONT) |PASS$",
        harmless=f"{_GO} {_GO_TEST}",
        valued="-o -C -exec -run -skip -fuzz",
        variables="GOFLAGS",
        default_path=".",
    ),
    Runner(
        "gotestsum",
        "go",
        "test",
        "gotestsum",
        summary=(
            r"DONE (?P<total>\d+) tests?(?:, (?P<skipped>\d+) skipped)?(?:, (?P<failed>\d+) failures?)?"
            r"(?P<bad>, \d+ errors?)? in ",
        ),
        harmless=f"{_GO} {_GO_TEST} -f= --format-* --junitfile= --jsonfile= --hide-summary=",
        valued="-o -C -run -skip",
        variables="GOFLAGS",
    ),
    Runner(
        "go build",
        "go",
        "build",
        "go build, go test -c",
        trouble=_DIAGNOSTICS,
        unstarted=_UNSTARTED,
        empty=(r'go: warning: ".*" matched no packages',),
        complains_as=_COMPLAINT,
        silent=True,
        chatter=_DOWNLOADS,
        harmless=f"{_GO} -o=",
        valued="-C -count -timeout -parallel -coverprofile -coverpkg -covermode -cpu",
        default_path=".",
    ),
    Runner(
        "go vet",
        "go",
        "lint",
        "go vet",
        borrows="go build",
        silent=True,
        chatter=_DOWNLOADS,
        complains_as=_COMPLAINT,
        harmless=_GO,
        valued="-o -C -count -timeout -parallel -coverprofile -coverpkg -covermode -cpu",
        default_path=".",
    ),
    Runner(
        "golangci-lint",
        "go",
        "lint",
        "golangci-lint run",
        summary=(r"0 issues\.$",),
        failure=(r"[1-9]\d* issues:$", r"level=error msg=.Timeout exceeded"),
        trouble=(r"\S+\.go:\d+(?::\d+)?: .* \(\w+\)$", r"\* [a-z]\w+: [1-9]\d*$(?=\n\* |\n*\Z)"),
        unstarted=(
            r"Error: (?:can't load config|parallel golangci-lint)",
            r"level=error msg=.Running error",
        ),
        alarm=("1 issues:",),
        silent=True,
        borrows="go build",
        always_zero="--issues-exit-code",
        harmless="-E= --enable= --build-tags= --out-format= --output.* -j= --concurrency= "
        "--max-issues-per-linter= --max-same-issues= --allow-parallel-runners --show-stats "
        "-c=.golangci.* --config=.golangci.*",
        valued="-D --new-from-rev --enable-only",
    ),
    Runner(
        "staticcheck",
        "go",
        "lint",
        "staticcheck",
        borrows="go build",
        silent=True,
        harmless="-f= -tags= -checks=all",
        default_path=".",
    ),
    Runner(
        "gofmt",
        "go",
        "lint",
        "gofmt -l, gofmt -d, gofumpt -l, gofumpt -d, goimports -l",
        trouble=(r"(?<![ \t])[\w./-]+\.go$", r"diff (?:-u )?\S+\.go\.orig "),
        silent=True,
        unless="-w",
        always_zero="-l -d",
        plain_lines=True,
        harmless="-l -d -s -e -extra -local=",
    ),
)
