"""`make fuzz ARGS="SECONDS [TARGET...]"`. Findings land in tests/fuzz/cases, for the tests to replay."""

import random
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["cully"]):
    from fuzz.targets import AGENTS, TARGETS, TESTS, payloads

    for index in range(len(AGENTS)):
        payloads(bytes([index]))  # adapters load on first use, and must be instrumented too

_JSON_VALUE = re.compile(rb'(?<=:) ?(?:"(?:[^"\\]|\\.)*"|[-\d.]+|true|false|null|\[[^][]*\]|\{[^{}]*\})')
_ODD_VALUES = (
    *b'null true 0 -1 1.5 1e999 NaN 99999999999999999999 "" [] {} [[]] [null] [{}] {"a":null}'.split(),
    *rb'"\u0000" "\ud800" "/" ".." "-"'.split(),
)


def swap_a_value(data: bytes, max_size: int, seed: int) -> bytes:
    """Changing bytes at random seldom leaves JSON valid, so most turns change one whole value."""
    chance, values = random.Random(seed), list(_JSON_VALUE.finditer(data))
    if not values or chance.random() < 0.3:
        return atheris.Mutate(data, max_size)
    old = chance.choice(values)
    new = chance.choice(_ODD_VALUES) if chance.random() < 0.6 else chance.choice(values)[0]
    return (data[: old.start()] + new + data[old.end() :])[:max_size]


def fuzz(name: str, seconds: str) -> None:
    target, cases = TARGETS[name], TESTS / "fuzz/cases"
    cases.mkdir(exist_ok=True)
    options = [
        f"-max_total_time={seconds}",
        f"-artifact_prefix={cases}/{name}-",
        "-max_len=8192",
        "-timeout=10",
    ]
    mutator = {"custom_mutator": swap_a_value} if target.holds_json else {}
    for number, seed in enumerate(target.seeds()):
        Path(str(number)).write_bytes(seed)
    atheris.Setup([sys.argv[0], ".", "-verbosity=0", "-print_final_stats=1", *options], target.run, **mutator)
    atheris.Fuzz()


def main(seconds: str = "60", *names: str) -> int:
    failures = 0
    for name in names or TARGETS:
        print(f"Fuzzing {name} for {seconds} seconds", flush=True)
        with tempfile.TemporaryDirectory() as corpus:  # libFuzzer ends its process, so each target gets one
            command = [sys.executable, "-B", "-m", "fuzz", "--child", name, seconds]
            done = subprocess.run(command, cwd=corpus, env={"PYTHONPATH": str(TESTS.parent)})
            failures += done.returncode != 0
    return failures


if __name__ == "__main__":
    sys.exit(fuzz(*sys.argv[2:]) if sys.argv[1:2] == ["--child"] else main(*sys.argv[1:]))
