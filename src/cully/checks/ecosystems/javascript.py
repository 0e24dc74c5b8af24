"""JavaScript and TypeScript: the scripts of npm, pnpm, Yarn and Bun, and their workspaces."""

import re
import shlex
from collections.abc import Iterator
from itertools import islice

from cully.checks.ecosystems import Manifests
from cully.checks.files import (
    Files,
    Table,
    is_within,
    join,
    matches_folder,
    name_of,
    parent,
    strings,
    table_at,
    upwards,
)
from cully.checks.packages import Package, find_tests
from cully.checks.tasks import TASK_NAMES
from cully.config.project import Family

_LOCKS = {
    "pnpm-lock.yaml": "pnpm",
    "pnpm-workspace.yaml": "pnpm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
    "package-lock.json": "npm",
}
_RUN = {"npm": "npm run", "pnpm": "pnpm run", "yarn": "yarn run", "bun": "bun run"}
_EXECUTE = {"npm": "npx", "pnpm": "pnpm exec", "yarn": "yarn", "bun": "bunx"}
_DEPENDENCIES = ("dependencies", "devDependencies", "peerDependencies", "optionalDependencies")
_RUNNERS = {"vitest": "vitest run", "jest": "jest", "mocha": "mocha --recursive", "ava": "ava"}
_DOES_NOTHING = re.compile(
    r"""(?:\s*(?:echo\b(?:"[^"]*"|'[^']*'|[^&|;"'])*+|exit \d|true|:)\s*(?:&&|;|$))*"""
)
_WATCH_OPTION = (
    r" --watch(?:All)?(?:=true)?(?= |$)(?! false)| --ui(?= |$)|(?:(?<=vitest) (?:watch|dev)|(?<=vitest) -w)\b"
)
_WATCHES = re.compile(rf"{_WATCH_OPTION}|\b(?:tsc|mocha|ava)\b[^&|;]* -w\b|\bnodemon\b|\bcypress open\b")
_MENDS = re.compile(r" --(?:fix|write|apply|unsafe|updateSnapshot)\b(?!-)")
# What watches unless it is told not to, what says that it was, and how to tell it.
_ONCE = (("ng test", "-watch", "--watch=false"), ("karma start", "single-run", "--single-run"))


def packages(files: Files, manifests: Manifests) -> Iterator[Package]:
    for folder, manifest in manifests.items():
        table = files.table(folder, manifest)
        package = Package(folder, "javascript", manifest, "".join(strings(table.get("name"))))
        workspace = workspace_of(files, folder)
        package.member = workspace is not None
        package.gathers = bool(_members(files, folder))
        wanted = {name: source for key in _DEPENDENCIES for name, source in table_at(table, key).items()}
        if workspace is not None:  # the root's tools are every member's
            wanted |= table_at(files.table(workspace, manifest), "devDependencies")
        for name, source in wanted.items():
            package.needs.add(name)
            if path := re.match(r"(?:(?:file|link|portal):|(?:workspace:)?(?=\.))(.+)", str(source)):
                package.links.add(join(folder, path[1]))
            elif alias := re.match(r"(?:workspace|npm):(@?[^@]+)@", str(source)):
                package.needs.add(alias[1])
        package.links |= _typescript_links(files, folder)
        _add_commands(files, package, table, manifests)
        if package.name or package.commands or wanted or package.gathers:  # or else it only sets "type"
            yield package


def _members(files: Files, folder: str) -> list[str]:
    listed = files.table(folder, "package.json").get("workspaces")
    patterns = strings(listed.get("packages") if isinstance(listed, dict) else listed)
    if files.has(folder, "pnpm-workspace.yaml"):
        return strings(files.table(folder, "pnpm-workspace.yaml").get("packages"))
    return patterns or strings(files.table(folder, "lerna.json").get("packages"))


def workspace_of(files: Files, folder: str) -> str | None:
    for above in upwards(parent(folder)) if folder else ():
        if matches_folder(_members(files, above), folder[len(above) :].lstrip("/")):
            return above
    return None


def _typescript_links(files: Files, folder: str) -> set[str]:
    """References, aliases and shared settings. The file has comments, so it is searched and not parsed."""
    paths = re.findall(r'"(\.\.?/[^"*]*)', files.text(folder, "tsconfig.json"))
    return {join(folder, path) for path in paths}


def _manager(files: Files, folder: str) -> str:
    for above in upwards(folder):
        named = str(files.table(above, "package.json").get("packageManager")).partition("@")[0]
        if named in _RUN:
            return named
        if lock := files.has(above, *_LOCKS):
            return _LOCKS[lock]
    return "npm"


def _add_commands(files: Files, package: Package, table: Table, apart: Manifests) -> None:
    folder, manager = package.folder, _manager(files, package.folder)
    scripts = {
        name: script
        for name, script in table_at(table, "scripts").items()
        if isinstance(script, str) and not _DOES_NOTHING.fullmatch(script[:400])
    }
    if join(folder, "package.json") in files.problems:
        scripts = {"test": "unknown"}
    for family in TASK_NAMES:
        command = _script(scripts, family, manager)
        package.add(family, command and _through_turbo(files, package, command))
    tests = list(islice(find_tests(files, folder, "javascript", apart), 3))
    if "test" not in package.commands:
        for name in ("test:unit", "test:integration"):
            package.add(
                "test",
                f"{_RUN[manager]} {name}" if name in scripts and not _WATCHES.search(scripts[name]) else None,
            )
    if "test" not in package.commands and tests and not _has_test_script_above(files, folder):
        package.add("test", _runner(files, package, manager, tests))
    script = scripts.get("test", "")
    # Tests in a browser drive the whole application, with its server.
    package.whole_tree = bool(
        re.search(r"\b(?:playwright|cypress)\b", f"{script} {package.commands.get('test')}")
    )
    if (
        not tests
        and re.fullmatch(r"(?:vitest|jest)(?: run)?(?: --[\w=-]+)*", script)
        and _has_only_source(files, folder)
    ):
        package.commands.pop("test", None)
    settings = files.text(folder, "tsconfig.json")
    # With references, plain `tsc` checks none of them, and says nothing.
    build = '"references"' in settings and re.search(r'"(?:files|include)"\s*:\s*\[\s*\]', settings)
    said = next((scripts[name] for name in TASK_NAMES["types"] if name in scripts), "")
    if build and (not said or re.fullmatch(r"(?:vue-)?tsc(?: --noEmit)?", said)):
        package.commands["types"] = [f"{_EXECUTE[manager]} {said.partition(' ')[0] or 'tsc'} --build"]
    elif settings and "types" not in package.commands and not package.gathers:
        package.add(
            "types", f"{_EXECUTE[manager]} {'vue-tsc' if 'vue-tsc' in package.needs else 'tsc'} --noEmit"
        )


def _has_only_source(files: Files, folder: str) -> bool:
    """A member whose script is the workspace's usual one, before it has any test."""
    set_up = any(files.starting(join(folder, name)) for name in ("vite", "jest."))
    return bool(folder) and not set_up and "jest" not in files.table(folder, "package.json")


def _has_test_script_above(files: Files, folder: str) -> bool:
    """Then that runs the tests, with settings that the runner would not find from here."""
    for above in upwards(parent(folder)) if folder else ():
        script = table_at(files.table(above, "package.json"), "scripts").get("test")
        if isinstance(script, str) and re.search(r"\b(?:vitest|jest|mocha|ava|node)\b|bun test", script):
            words = (
                word.strip("\"'").partition("*")[0] for word in script.split() if not word.startswith("-")
            )
            places = [place for word in words if files.under(place := join(above, word))]
            if not places or any(is_within(folder, each) or is_within(each, folder) for each in places):
                return True
    return False


def _script(scripts: dict[str, str], family: Family, manager: str) -> str | None:
    names = [name for name in TASK_NAMES[family] if name in scripts]
    if not names:
        return None
    # A twin that runs once, and mends nothing, serves where the usual one does not.
    names += (f"{names[0]}:{how}" for how in ("ci", "run", "once", "check") if f"{names[0]}:{how}" in scripts)
    for name in names:
        script = scripts[name]
        if _WATCHES.search(script) or (family != "build" and _MENDS.search(script)):
            continue
        command = f"{manager} test" if name == "test" and manager != "bun" else f"{_RUN[manager]} {name}"
        for program, told, option in _ONCE:
            if re.search(rf"\b{program}\b[^&|;]*$", script) and told not in script:
                return f"{command}{' --' if manager == 'npm' else ''} {option}"
        return command
    plain = _MENDS.sub("", re.sub(rf"{_WATCH_OPTION}| -w\b", "", scripts[names[0]]))
    parts = re.fullmatch(r"((?:\w+=[\w.=-]* )*)([^&|;<>$`]+)", plain)
    if not parts or _WATCHES.search(plain):
        return None
    program = re.sub(r"^vitest(?! run)", "vitest run", parts[2])
    launcher = "" if program.startswith(("node ", "bun ", "npx ")) else f"{_EXECUTE[manager]} "
    return parts[1] + launcher + program


def _runner(files: Files, package: Package, manager: str, tests: list[str]) -> str | None:
    texts = "".join(files.text("", path) for path in tests)
    if "node:test" in texts:
        return "node --test"
    if "bun:test" in texts:
        return "bun test"
    if "@playwright/test" in package.needs and "@playwright/test" in texts:
        return f"{_EXECUTE[manager]} playwright test"
    command = next((command for name, command in _RUNNERS.items() if name in package.needs), None)
    return command and f"{_EXECUTE[manager]} {command}"


def _through_turbo(files: Files, package: Package, command: str) -> str:
    """A script that needs other tasks to have run, as a build of its dependencies, is left to turbo."""
    manager, *words = command.split()
    path = files.above(package.folder, "turbo.json")
    if (
        not path
        or not package.member
        or not package.name
        or manager not in _RUN
        or words[0] not in ("test", "run")
    ):
        return command
    task = words[words[0] == "run"]
    key = rf'"(?:{re.escape(package.name)}#)?{re.escape(task)}"'
    waits = rf'{key}\s*:\s*\{{[^{{}}]*"dependsOn"\s*:\s*\[[^\]]*build'
    if words[-1] != task or not re.search(waits, files.text(parent(path), name_of(path))):
        return command
    return f"{_EXECUTE[manager]} turbo run {task} --filter={shlex.quote(package.name)}"
