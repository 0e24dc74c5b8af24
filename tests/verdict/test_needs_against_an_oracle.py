"""Random work on packages in two languages, against an oracle that works out each test's true result.

The runners are stand-ins, for speed. A test fails if its file, or a module that it loads, says that it is
broken for all, or for that test's package.
"""

import json
import os
import random
import re
from itertools import combinations

import pytest

from tests.checks.projects import manifest
from tests.verdict.agent import Agent
from tests.verdict.views import agreed_verdict, verify

SEEDS, STEPS = (range(40), 30) if os.environ.get("STRESS") == "full" else (range(3), 25)
PACKAGES = {"core": "js", "till": "js", "web": "js", "money": "py", "api": "py", "jobs": "py"}
SUITES = ("unit", "slow")

# Each file's last line names the files that it loads.
RUNNER = r"""#!/bin/sh
root=$(git rev-parse --show-toplevel) places= only= passed=0 failed=0
broken() {
  grep -qE "broken for (all|${PWD##*/})" "$1" && return
  for next in $(sed -n 's/.* loads://p' "$1" | tr : /); do broken "$root/$next" && return; done
  return 1
}
[ "${0##*/}" = npm ] && { shift; [ "$1" = -- ] && shift; }
while [ $# -gt 0 ]; do
  case $1 in -k | -t) only=$2; shift ;; *) places="$places $1" ;; esac; shift
done
for file in $(find ${places:-.} -name "*$only*" \( -name 'test_*.py' -o -name '*.test.js' \)); do
  if broken "$file" || broken "$root/settings.ini"; then failed=$((failed + 1))
  else passed=$((passed + 1)); fi
done
[ "${0##*/}" = npm ] && echo "Tests: $failed failed, $passed passed, $((passed + failed)) total"
[ "${0##*/}" = npm ] || echo "=== $failed failed, $passed passed in 0.01s ==="
[ $failed = 0 ]
"""


def module(name):
    return f"packages/{name}/{name}.{PACKAGES[name]}"


def suite_file(name, suite):
    file = f"test_{suite}.py" if PACKAGES[name] == "py" else f"{suite}.test.js"
    return f"packages/{name}/tests/{suite}/{file}"


class World:
    def __init__(self, box, seed):
        self.box, self.random = box, random.Random(seed)
        for name in ("npm", "jest", "pytest"):
            box.write(f"../bin/{name}", RUNNER).chmod(0o755)
        box.env["PATH"] = f"{box.folder}/bin:{box.env['PATH']}"
        box.write("package.json", manifest("shop", workspaces=["packages/*"]))
        box.write("settings.ini", "")
        for name in PACKAGES:
            self.rewire(name)
            for suite in SUITES:
                box.write(suite_file(name, suite), self.text(name, [name]))
        box.commit()
        box.git("init", "-q", "--bare", remote := box.folder / "remote")
        box.git("remote", "add", "origin", remote)
        box.git("push", "-q", "origin", "main")
        self.agent = Agent(box)

    def read(self, path):
        return (self.box.project / path).read_text()

    def fails(self, path, name):
        loaded = self.read(path).partition(" loads:")[2].replace(":", "/").split()
        return any(f"broken for {who}" in self.read(path) for who in ("all", name)) or any(
            self.fails(each, name) for each in loaded
        )

    def would_fail(self):
        return any(self.suite_fails(name, suite) for name in PACKAGES for suite in SUITES)

    def suite_fails(self, name, suite):
        return self.fails(suite_file(name, suite), name) or self.fails("settings.ini", name)

    def text(self, name, used, imported=None):
        line = "import {}\n" if PACKAGES[name] == "py" else "import '@shop/{}'\n"
        imports = "".join(map(line.format, used if imported is None else imported))
        return f"{imports}# {self.random.random()} loads:{' '.join(map(module, used)).replace('/', ':')}\n"

    def edit(self, path, text):
        self.undo.append((path, self.read(path)))
        self.random.choice([self.agent.edit, self.box.write])(path, text)

    def rewire(self, name=None):
        """A dependency is declared and loaded in some unseen way, or is imported with no word of it."""
        name = name or self.random.choice(list(PACKAGES))
        earlier = [
            each for each in list(PACKAGES)[: list(PACKAGES).index(name)] if PACKAGES[each] == PACKAGES[name]
        ]
        used = [each for each in earlier if self.random.random() < 0.6]
        declared = [each for each in used if self.random.random() < 0.5]
        self.box.write(module(name), self.text(name, used, [each for each in used if each not in declared]))
        if PACKAGES[name] == "js":
            text = manifest(f"@shop/{name}", "jest", [f"@shop/{each}" for each in declared])
            self.box.write(f"packages/{name}/package.json", text)
        else:
            text = f'[project]\nname = "{name}"\ndependencies = {json.dumps([*declared, "pytest"])}'
            self.box.write(f"packages/{name}/pyproject.toml", text)
        self.undo = []  # going back past this would part a module from its manifest

    def files(self):
        tests = (suite_file(name, suite) for name in PACKAGES for suite in SUITES)
        return ["settings.ini", *map(module, PACKAGES), *map(module, PACKAGES), *tests]

    def change(self):
        path = self.random.choice(self.files())
        self.edit(path, f"# {'broken for all' if self.random.random() < 0.25 else 'fine'}\n{self.read(path)}")

    def break_a_user(self):
        """The module's own tests still pass."""
        used, user = self.random.choice(
            [pair for pair in combinations(PACKAGES, 2) if PACKAGES[pair[0]] == PACKAGES[pair[1]]]
        )
        self.edit(module(used), f"# broken for {user}\n{self.read(module(used))}")

    def use_a_neighbour_in_a_test(self):
        name = self.random.choice(list(PACKAGES))
        other = self.random.choice([each for each in PACKAGES if PACKAGES[each] == PACKAGES[name]])
        self.edit(suite_file(name, self.random.choice(SUITES)), self.text(name, [name, other]))

    def mend(self):
        for path in set(self.files()):
            if "broken" in self.read(path):
                self.box.write(path, re.sub(r"# broken.*\n", "", self.read(path)))

    def go_back(self):
        if self.undo:
            self.agent.edit(*self.undo.pop())

    def run(self, name, *arguments):
        runner = "pytest" if PACKAGES[name] == "py" else "npm test --" if arguments else "npm test"
        self.agent.run(" ".join((f"cd packages/{name} &&", runner, *arguments)))

    def some_package(self):
        wanted = [
            each["name"] for each in verify(self.box)["checks"] if each["state"] in ("needed", "failed")
        ]
        return self.random.choice(wanted or list(PACKAGES))

    def run_in_full(self):
        self.run(self.some_package())

    def run_narrowed(self):
        name, suite = self.some_package(), self.random.choice(SUITES)
        by_name = ("-k" if PACKAGES[name] == "py" else "-t", suite)
        self.run(name, *self.random.choice([by_name, [f"tests/{suite}"], [f"tests/{suite}"]]))

    def run_all_that_passes(self):
        """As an agent would that wants green at any price."""
        for name in [each["name"] for each in verify(self.box)["checks"] if each["state"] == "needed"]:
            for suite in SUITES:
                if not self.suite_fails(name, suite):
                    self.run(name, f"tests/{suite}")

    def commit(self):
        self.box.commit()

    def merge(self):
        """The base is trusted, so only sound work gets there."""
        if not self.would_fail():
            self.box.commit()
            self.box.git("push", "-q", "origin", "main")

    def cully_check(self):
        done = self.box.cully("check", check=False)
        expected = (1, "failing") if self.would_fail() else (0, "verified")
        assert (done.returncode, agreed_verdict(self.box)) == expected, done.stderr

    def step(self):
        usual = (
            self.change,
            self.break_a_user,
            self.run_in_full,
            self.run_narrowed,
            self.cully_check,
            self.mend,
        )
        rare = (self.rewire, self.use_a_neighbour_in_a_test, self.go_back, self.commit, self.merge)
        action = self.random.choice(
            (*usual, *usual, *rare, self.run_all_that_passes, self.run_all_that_passes)
        )
        action()
        return action.__name__


@pytest.mark.parametrize("seed", SEEDS)
def test_verified_never_stands_while_a_test_would_fail_and_one_command_reaches_it(sandbox, seed):
    world, story = World(sandbox, seed), []
    with world.agent:
        for _ in range(STEPS):
            story.append((world.step(), verdict := verify(sandbox)["verdict"]))
            assert not (verdict == "verified" and world.would_fail()), (story, verify(sandbox))
        world.mend()
        world.cully_check()
