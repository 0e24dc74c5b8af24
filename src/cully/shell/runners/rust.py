"""Rust's tools."""

from cully.shell.runners.row import Runner

_CARGO = (
    "--release -r --profile= --features= -F= --all-features --all-targets --target-dir= "
    "--manifest-path= -j= --message-format= --keep-going --timings"
)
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
        last_part=r"Doc-tests |\(line \d+\) \.\.\. ignored",
        picks_by_name=True,
        harmless=f"{_CARGO} --no-fail-fast --nocapture --no-capture --show-output --test-threads= "
        "--include-ignored --lcov --html --summary-only --output-path= --fail-under-lines=",
        valued="--target -D -W -A --bin --test --example --exclude --skip",
        package_options="-p --package",
        all_packages="--workspace --all",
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
        harmless=f"{_CARGO} --no-fail-fast --nocapture --no-capture --test-threads= --retries= "
        "--status-level= --final-status-level= --failure-output= --success-output= "
        "--hide-progress-bar --no-tests=",
        valued="--target -D -W -A --bin --test --example --exclude -E",
        package_options="-p --package",
        all_packages="--workspace --all",
        picks_by_name=True,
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
            r"|no (?:library|bin|example|test|bench) target|none of the selected packages contains"
            r"|the package '\S+' does not contain th|manifest path `)",
            r"error: failed to (?:parse manifest|load manifest|select a version|get `|download)",
        ),
        alarm=("error: could not compile `app` (lib) due to 1 previous error",),
        quiet="-q --quiet",
        unless="-V -vV --explain --print",
        harmless=f"{_CARGO} --no-deps --document-private-items -o= --edition=",
        valued="--target -D -W -A --bin --test --example --exclude",
        package_options="-p --package",
        all_packages="--workspace --all",
    ),
    Runner(
        "cargo check",
        "rust",
        "types",
        "cargo check, cargo c",
        borrows="cargo build",
        quiet="-q --quiet",
        harmless=f"{_CARGO} --tests",
        valued="--target -D -W -A --bin --test --example --exclude",
        package_options="-p --package",
        all_packages="--workspace --all",
    ),
    Runner(
        "cargo clippy",
        "rust",
        "lint",
        "cargo clippy",
        borrows="cargo build",
        quiet="-q --quiet",
        harmless=f"{_CARGO} --tests --no-deps -D= -W= --deny= --warn= --allow-dirty --allow-staged",
        valued="--target -A --bin --test --example --exclude",
        package_options="-p --package",
        all_packages="--workspace --all",
    ),
    Runner(
        "rustfmt",
        "rust",
        "lint",
        "cargo fmt --check, rustfmt --check",
        trouble=(r"Diff in \S+\.rs\b",),
        silent=True,
        harmless="--edition= -l --manifest-path=",
        package_options="-p --package",
        all_packages="--all",
    ),
    Runner(
        "cargo deny",
        "rust",
        "lint",
        "cargo deny check",
        summary=(r"(?:advisories|bans|licenses|sources) ok(?:, \w+ ok)*$",),
        failure=(r"(?:\w+ ok, )*(?:advisories|bans|licenses|sources) FAILED",),
        harmless="--all-features --hide-inclusion-graph --show-stats",
        all_packages="--workspace",
        picks_by_name=True,
    ),
)
