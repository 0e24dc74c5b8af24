"""Which tests a run's output says have failed, each by a name that is the same in any checkout.

Unlike the few names that tell one loop from another, these are exact, and come with whether they are all.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple

from cully.journal.event import TestCounts
from cully.shell.judge.output import LINE_CHARS, clean
from cully.shell.model import Reach, Reading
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
    """Which program failed is told on the other stream, so only the order of each can be relied on."""
    printed = re.sub(r"(?m)^(?:error: | +(?:Running |Doc-tests |`)).*\n", "", text)
    lists = re.findall(r"(?m)^failures:\n((?:    .*\n)+)\n+test result: FAILED", printed)
    targets = re.findall(r"(?m)^error: (?:doc)?test failed, to rerun pass .(.*).$", text)
    pairs = zip(targets, lists, strict=True) if len(targets) == len(lists) else ()
    names = (f"{target} {name.strip()}" for target, listed in pairs for name in listed.splitlines())
    return [re.sub(r" \(line \d+\)", "", name) for name in names]


def _jest(text: str) -> list[str]:
    text = text.partition("\nSummary of all failing tests\n")[0]
    _, *parts = re.split(r"(?m)^ ?FAIL +(.+?)(?: \([\d.]+ m?s.*\))?$", text)
    return [
        f"{file} {name}"
        for file, part in zip(parts[::2], parts[1::2], strict=True)
        for name in dict.fromkeys(re.findall(r"(?m)^  ● (?!Console$|Test suite failed)(.+)", part))
    ]


def _vitest(text: str) -> list[str]:
    return list(dict.fromkeys(re.findall(r"(?m)^ FAIL +(.+ > .+)", text)))


def _mocha(text: str) -> list[str]:
    listed = "".join(re.split(r"(?m)^ +\d+ failing$", text)[1:])
    return [" ".join(name.split()) for name in re.findall(r"(?m)^  \d+\) ((?:.+\n){0,12}?.+):$", listed)]


def _nested(text: str, opening: str, failure: str) -> Iterator[tuple[str, re.Match[str]]]:
    """Each failure with the titles of the groups around it, which only its indentation tells."""
    groups: dict[int, str] = {}
    for found in re.finditer(rf"(?m)^( *)(?:{opening}|{failure})", text):
        closes = groups.get(depth := len(found[1])) == found[3]
        groups = {outer: title for outer, title in groups.items() if outer < depth}
        if found[2]:
            groups[depth] = found[2]
        elif not (closes and found[0].lstrip().startswith("✖")):
            yield " > ".join([*groups.values(), found[3]]), found


def _node(text: str) -> list[str]:
    """Its two reporters give the same names. A file that does not load is a test with the file's name."""
    names = []
    for title, found in _nested(text, r"# Subtest: (.*)", r"not ok \d+ - (?!.*# TODO)(.*)\n *---\n"):
        details = text[found.end() : found.end() + 2000].partition(" error: ")[0]
        if "subtestsFailed" not in details and (file := re.search(r"location: '(.*):\d+:\d+'", details)):
            names.append(f"{file[1]} {title}")
    tree, _, listed = text.partition("\n✖ failing tests:")
    titles = [title for title, _ in _nested(tree, r"▶ (.*)", r"✖ (.*) \([\d.]+ms\)$")]
    places = re.findall(r"(?m)^test at (.+):\d+:\d+\n✖ (.+) \([\d.]+ms\)$", listed)
    if len(titles) == len(places):
        pairs = zip(titles, places, strict=True)
        names += (f"{file} {title}" for title, (file, name) in pairs if title.endswith(name))
    return [name for name in names if not re.fullmatch(r"\S+ \S+\.[cm]?[jt]sx?", name)]


def _any_other(text: str, failed: int) -> list[str]:
    """A runner may name each test in two ways, so one that accounts for all failures is enough."""
    lines = [line.strip()[:LINE_CHARS] for line in text.splitlines()[-5000:]]
    ways = [
        {" ".join(filter(None, found.groups())) for line in lines if (found := re.match(pattern, line))}
        for pattern in FAILED_TESTS
    ]
    return sorted(next((names for names in ways if len(names) == failed > 0), set[str]().union(*ways)))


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
    output: str, command: str, folder: str, counts: TestCounts | None, *, whole: bool
) -> FailedTests:
    """`whole` says that nothing has filtered or cut the output. Names are content, and stay in memory."""
    text, gapped = clean(
        output.replace(f"file://{folder}/", "").replace(f"{folder}/", ""), tasks=False, numbered=False
    )
    readers = [read for sign, read in _RUNNERS if re.search(sign, text, re.MULTILINE)]
    readers = readers or [lambda text: _any_other(text, counts.failed if counts else 0)]
    names = [name for read in readers for name in read(text)]
    unloaded = re.search(_UNLOADED, text) is not None
    if readers == [_go]:  # it gives no count, but each package that failed must name a test
        failed = set(re.findall(r"(?m)^FAIL\t(\S+)", text))
        counted = whole and not gapped and failed == {name.split()[0] for name in names}
    elif readers == [_node]:
        counted = sum(map(int, re.findall(r"(?m)^[#ℹ] fail (\d+)", text))) == len(names)
    else:
        counted = counts is not None and counts.failed == len(names) and (whole or len(readers) == 1)
        counted = counted and (whole or _cargo not in readers)
    # Of two tests with one name, nothing tells which has failed.
    distinct = [name for name, times in Counter(names).items() if times == 1][:NAMES_KEPT]
    complete = bool(names) and counted and len(distinct) == len(names) and not unloaded
    return FailedTests(tuple(distinct), complete and _ran_to_its_end(text, command), unloaded)


def _is_last(reach: Reach | None) -> bool:
    """A task stops at its first failure, so what comes after its tests has not run. One that cannot be read
    whole may have more after them."""
    if reach is None or not (reach.task or reach.inside):
        return True
    inside = reach.inside
    in_order = bool(inside) and all(each.family != "test" for each in inside[:-1])
    return in_order and not reach.opaque and _is_last(inside[-1])


def failures_in(reading: Reading, command: str, output: str, *, cut: bool = False) -> FailedTests:
    """For a line in which one check ran tests and failed. Of several, nothing tells whose a name is."""
    tests = [each for each in reading.checks if each.family == "test"]
    if len(tests) != 1 or tests[0].result != "failed":
        return FailedTests()
    check = tests[0]
    found = failed_tests(output, command, check.folder, check.tests, whole=not (cut or reading.filters))
    return found._replace(complete=found.complete and _is_last(check.reach))
