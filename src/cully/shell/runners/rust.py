"""Rust's tools."""

from cully.shell.runners.row import Runner

_CARGO_VALUED = "--features -F --target --profile --manifest-path -j --target-dir --message-format -D -W -A"
_CARGO_PARTS = "-p --package --lib --bin --test --doc --example --exclude"
_FINISHED = r"Finished (?:`[\w-]+` profile|dev|release|test) \[.*\] target\(s\) in "

ROWS = (
    Runner(
        "cargo test",
        "rust",
        "test",
        "cargo test, cargo t, cargo llvm-cov",
        part=(
            r"test result: (?:ok|(?P<bad>FAILED))\. (?P<passed>\d+) passed; (?P<failed>\d+) failed"
            r"(?:; (?P<skipped>\d+) ignored)?(?P<vacant>(?<= 0 ignored); 0 measured; 0 filtered out)?",
        ),
        failure=(r"error: (?:(?:doc)?test failed|\d+ targets? failed)", r"test \S.* \.\.\. FAILED$"),
        trouble=(r"---- \S+ stdout ----$", r"thread '.* panicked at .*:\nassertion "),
        alarm=("test result: FAILED. 1 passed; 1 failed; 0 ignored; 0 measured; 0 filtered out",),
        fails_last=True,
        borrows="cargo build",
        valued=_CARGO_VALUED + " --test-threads",
        narrowing=_CARGO_PARTS + " --skip --ignored",
        last_part=r"Doc-tests |\(line \d+\) \.\.\. ignored",
        picks_by_name=True,
    ),
    Runner(
        "cargo nextest",
        "rust",
        "test",
        "cargo nextest run",
        summary=(r"Summary \[ *[\d.]+s\] [\d/]+ tests? run: (?P<tally>.*)",),
        failure=(r"error: test run failed$",),
        trouble=(r"FAIL \[ *[\d.]+s\] ",),
        unstarted=(r"error: no tests to run",),
        borrows="cargo build",
        valued=_CARGO_VALUED,
        narrowing=_CARGO_PARTS + " -E",
    ),
    Runner(
        "cargo build",
        "rust",
        "build",
        "cargo build, cargo b, cargo doc, cargo test --no-run, rustc",
        summary=(_FINISHED,),
        failure=(r"error: (?:could not (?:compile|document) `|aborting due to |failed to run custom build)",),
        trouble=(
            r"error\[E\d{4}\]: ",
            r"error: .*\n *--> \S+\.rs:\d",
            r"error: (?:cannot find macro|expected .*, found|unused (?:import|variable))",
            r"For more information about (?:this|an) error, try `rustc",
        ),
        unstarted=(
            r"error: (?:could not find `Cargo\.toml`|no such command: |package ID specification "
            r"|no test target)",
            r"error: failed to (?:parse manifest|load manifest|select a version|get `|download)",
        ),
        alarm=("error: could not compile `app` (lib) due to 1 previous error",),
        quiet="-q --quiet",
        unless="-V -vV --explain --print",
        valued=_CARGO_VALUED,
        narrowing=_CARGO_PARTS,
    ),
    Runner(
        "cargo check",
        "rust",
        "types",
        "cargo check, cargo c",
        borrows="cargo build",
        quiet="-q --quiet",
        valued=_CARGO_VALUED,
        narrowing=_CARGO_PARTS,
    ),
    Runner(
        "cargo clippy",
        "rust",
        "lint",
        "cargo clippy",
        borrows="cargo build",
        quiet="-q --quiet",
        valued=_CARGO_VALUED,
        narrowing=_CARGO_PARTS,
    ),
    Runner(
        "rustfmt",
        "rust",
        "lint",
        "cargo fmt --check, rustfmt --check",
        trouble=(r"Diff in \S+\.rs\b",),
        silent=True,
        narrowing="-p",
    ),
)
