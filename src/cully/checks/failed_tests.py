"""Which tests a run's output says have failed, each by a name that is the same in any checkout.

Unlike the few names that tell one loop from another, these are exact, and come with whether they are all.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple

from cully.journal.event import TestCounts
from cully.shell.judge.output import LINE_CHARS, clean
from cully.shell.runners.failure_names import FAILED_TESTS

NAMES_KEPT = 200
# A file of tests did not load or compile, so none of them ran.
_UNLOADED = (
    r"(?m)^(?:_+ ERROR collecting |ImportError while loading conftest"
    r"|ImportError: Failed to import test module"
    r"|FAIL\s.*\[(?:build|setup) failed\]|error: could not compile|\s*● Test suite failed to run"
    r"|⎯+ Failed Suites|\s*Exception during run:|.*\berror TS\d+:"
    r"|[#\s]*(?:Error(?: \[\w+\])?: Cannot find (?:module|package)"
    r"|SyntaxError: (?:The requested module|Named)))"
)
# It gave up, or failed for more than its tests.
_CUT_SHORT = (
    r"(?m)^(?:!+ (?:stopping after|Interrupted|xdist|KeyboardInterrupt|_pytest)"
    r"|panic: |fatal error: |exit status \d"
    r"|Fatal Python error|\++ Timeout \+|FAIL Required test coverage|ERROR: Coverage|Jest: .*threshold"
    r"|⎯+ Unhandled Errors|.*\(signal: \d|[#ℹ] cancelled [1-9])"
)
_GIVES_UP = (
    r"(?:^| )(?:--?failfast|--bail|--fail-fast|--stop-on-\w+)\b"
    r"|(?:unittest|manage\.py).* -f\b|(?:mocha|jest).* -b\b"
)


class FailedTests(NamedTuple):
    names: tuple[str, ...] = ()
    complete: bool = False
    """Every test ran, and nothing else failed."""
    unloaded: bool = False


def _sections(text: str, heading: str, name: str) -> Iterator[str]:
    """Names that are a test's own only within the file or program whose heading came last."""
    where = ""
    for found in re.finditer(rf"(?m)^(?:{heading}|{name})", text):
        if found[1]:
            where = found[1]
        else:
            yield f"{where} {found[2]}"


def _pytest(text: str) -> list[str]:
    summary = text.rpartition(" short test summary info ")[2]
    return re.findall(r"(?m)^(?:FAILED|ERROR) (\S+::[^\s\[]+(?:\[.*?\])?)(?: - .*)?$", summary)


def _unittest(text: str) -> list[str]:
    return re.findall(r"(?m)^=+\n(?:FAIL|ERROR): (\w+ \((?!unittest\.loader)[\w.]+\).*)", text)


def _go(text: str) -> list[str]:
    """A package's line comes after its tests, and a test is reported along with its subtests."""
    names: list[str] = []
    tests: list[str] = []
    for test, package in re.findall(r"(?m)^(?: *--- FAIL: (\S+)|FAIL\t(\S+))", text):
        if test:
            tests.append(test)
        else:
            above = {each[: at.start()] for each in tests for at in re.finditer("/", each)}
            names, tests = names + [f"{package} {each}" for each in tests if each not in above], []
    return names


def _cargo(text: str) -> list[str]:
    heading = r" +(?:Running|Doc-tests) (.*?)(?:-[0-9a-f]{16}\))?$"
    names = _sections(text, heading, r"test (\S.*) \.\.\. FAILED$")
    return [re.sub(r"\(\S*/|\(line \d+\)", "", name) for name in names]


def _jest(text: str) -> list[str]:
    text = text.partition("\nSummary of all failing tests\n")[0]
    name = r"  ● (?!Console$|Test suite failed)(.+)"
    return list(dict.fromkeys(_sections(text, r" ?FAIL +(.+?)(?: \([\d.]+ m?s.*\))?$", name)))


def _vitest(text: str) -> list[str]:
    return list(dict.fromkeys(re.findall(r"(?m)^ FAIL +(.+ > .+)", text)))


def _mocha(text: str) -> list[str]:
    listed = "".join(re.split(r"(?m)^ +\d+ failing$", text)[1:])
    return [" ".join(name.split()) for name in re.findall(r"(?m)^  \d+\) ((?:.+\n){0,12}?.+):$", listed)]


def _node(text: str) -> list[str]:
    """A file that does not load is reported as a test with the file's name."""
    names = [
        f"{file} {name}"
        for file, name in re.findall(r"(?m)^test at (.+):\d+:\d+\n✖ (.+) \([\d.]+ms\)$", text)
    ]
    for name, details in re.findall(r"(?m)^ *not ok \d+ - (?!.*# TODO)(.*)\n *---\n((?:.*\n){1,6})", text):
        if "subtestsFailed" not in details and (file := re.search(r"location: '(.*):\d+:\d+'", details)):
            names.append(f"{file[1]} {name}")
    return [name for name in names if not re.fullmatch(r"\S+ \S+\.[cm]?[jt]sx?", name)]


def _any_other(text: str) -> list[str]:
    lines = [line.strip()[:LINE_CHARS] for line in text.splitlines()[-5000:]]
    found = (re.match(pattern, line) for pattern in FAILED_TESTS for line in lines)
    return list(dict.fromkeys(" ".join(filter(None, each.groups())) for each in found if each))


_RUNNERS: tuple[tuple[str, Callable[[str], list[str]]], ...] = (
    (r"^(?:=+ )?\d+ (?:failed|passed|errors?)\b.* in [\d.]+s|^FAILED \S+\.py::", _pytest),
    (r"^Ran \d+ tests? in ", _unittest),
    (r"^FAIL\t", _go),
    (r"^test result: ", _cargo),
    (r"^Test Suites: ", _jest),
    (r"^ *Test Files ", _vitest),
    (r"^ +\d+ failing$", _mocha),
    (r"^[#ℹ] fail \d", _node),
)


def _ran_to_its_end(text: str, command: str) -> bool:
    if re.search(_CUT_SHORT, text) or re.search(
        _GIVES_UP, "\n".join([command, *re.findall(r"(?m)^> .*", text)])
    ):
        return False
    # Cargo stops at the first program of tests that fails. Those in the documentation come last.
    return "\nerror: test failed" not in text or bool(re.search(r"(?m)^error: \d+ targets? failed", text))


def failed_tests(
    output: str, command: str, root: str, counts: TestCounts | None, *, whole: bool
) -> FailedTests:
    """`whole` says that nothing has filtered or cut the output. Names are content, and stay in memory."""
    text, gapped = clean(output.replace(f"{root}/", ""), tasks=False, numbered=False)
    readers = [read for sign, read in _RUNNERS if re.search(sign, text, re.MULTILINE)] or [_any_other]
    names = [name for read in readers for name in read(text)]
    unloaded = re.search(_UNLOADED, text) is not None
    if readers == [_go]:  # it gives no count, but each package that failed must name a test
        failed = set(re.findall(r"(?m)^FAIL\t(\S+)", text))
        counted = whole and not gapped and failed == {name.split()[0] for name in names}
    else:
        counted = counts is not None and counts.failed == len(names) and (whole or len(readers) == 1)
        counted = counted and (whole or _cargo not in readers)
    # Of two tests with one name, nothing tells which has failed.
    distinct = [name for name, times in Counter(names).items() if times == 1][:NAMES_KEPT]
    complete = bool(names) and counted and len(distinct) == len(names) and not unloaded
    return FailedTests(tuple(distinct), complete and _ran_to_its_end(text, command), unloaded)
