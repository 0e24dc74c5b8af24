"""Look through assignments and launchers (`timeout 60 uv run pytest`) to the program that does the work."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from cully.shell.parse.words import ASSIGNMENT, Words, first_operand, names, options, program_of, value_of

MAX_LAUNCHERS = 8


class Launcher(NamedTuple):
    valued: str = ""
    """Options that take a value."""
    skips: int = 0
    """Operands before the program, such as a duration or a container."""
    folder: str = ""
    """Options that name the folder to run in."""
    part: str = ""
    """Options that pick some of a workspace's packages."""
    plain: bool = False
    """What follows is a program by definition, and never a script's or a package's name."""
    loose: bool = False
    """It has more options and subcommands than are listed, so the program may come later than it seems."""


_UV = (
    "--with --with-editable --with-requirements --python -p --extra --group --only-group --no-group "
    "--project "
    "--env-file --index --from --cache-dir --no-extra -w"
)
_NODE = Launcher(
    "-p --package --loglevel --reporter --workspace-concurrency",
    folder="-C --dir --prefix --cwd",
    part="--filter -F --workspace -w",
)
_EVERY_PACKAGE = names("-r --recursive -ws --workspaces")
_CONTAINER = Launcher(
    "-e --env --env-file -u --user -w --workdir -v --volume --name -p --publish --entrypoint --network "
    "--platform --mount -f --file --profile --project-name --project-directory --index -m --memory --cpus",
    skips=1,
    loose=True,
)
_CONDA = Launcher("-n --name -p --prefix -e --environment", folder="--cwd")

LAUNCHERS: dict[str, Launcher] = {
    "env": Launcher("-u --unset", folder="-C --chdir", plain=True),
    "timeout": Launcher("-s --signal -k --kill-after", skips=1, plain=True),
    "gtimeout": Launcher("-s --signal -k --kill-after", skips=1, plain=True),
    "time": Launcher("-f -o", plain=True),
    "nice": Launcher("-n", plain=True),
    "flock": Launcher("-w -E", skips=1, plain=True),
    "sudo": Launcher("-u -g", plain=True),
    "stdbuf": Launcher("-i -o -e", plain=True),
    **dict.fromkeys(names("command exec nohup chronic builtin caffeinate unbuffer"), Launcher(plain=True)),
    "xargs": Launcher("-n -I -P -L -d -s -a"),
    "xvfb-run": Launcher("-s -n --server-args"),
    "xcrun": Launcher("--sdk -sdk"),
    "uv run": Launcher(_UV, folder="--directory", part="--package"),
    "uv tool run": Launcher(_UV),
    "uvx": Launcher(_UV),
    "poetry run": Launcher("-P --project", folder="-C --directory"),
    **dict.fromkeys(("pipenv run", "pdm run", "hatch run", "rye run", "pipx run"), Launcher("--spec -p")),
    **dict.fromkeys(("conda run", "mamba run", "micromamba run", "pixi run"), _CONDA),
    "coverage run": Launcher("--source --rcfile --include --omit --data-file"),
    **dict.fromkeys(("npx", "bunx", "pnpx", "bun x", "npm exec", "pnpm exec", "pnpm dlx"), _NODE),
    **dict.fromkeys(("yarn exec", "yarn dlx"), _NODE),
    **dict.fromkeys(("cross-env", "corepack", "c8", "nyc"), Launcher("-r --reporter")),
    "dotenv": Launcher("-e -c -v -f"),
    **dict.fromkeys(("bundle exec", "composer exec", "asdf exec", "rbenv exec", "pyenv exec"), Launcher()),
    **dict.fromkeys(
        ("devbox run", "fvm", "spring", "go tool", "rtk proxy", "rtk test", "rtk err"), Launcher()
    ),
    **dict.fromkeys(("sail", "sail bin", "ddev", "ddev exec", "lando", "symfony", "herd"), Launcher()),
    **dict.fromkeys(("valgrind", "arch", "mint run", "dotnet tool run", "op run", "doppler run"), Launcher()),
    "rtk": Launcher(loose=True),
    "direnv exec": Launcher(skips=1),
    "rustup run": Launcher(skips=1),
    "mise exec": Launcher(folder="-C --cd"),
    "mise x": Launcher(folder="-C --cd"),
    "nix develop": Launcher(),
    "nix shell": Launcher(),
    **{
        f"{tool} {verb}": _CONTAINER
        for tool in ("docker", "podman", "docker compose", "docker-compose", "podman compose")
        for verb in ("exec", "run")
    },
}
_VALUED = {name: names(f"{row.valued} {row.folder} {row.part}") for name, row in LAUNCHERS.items()}
_FIRST_WORDS: dict[str, list[list[str]]] = {}
for _name in sorted(LAUNCHERS, key=len, reverse=True):
    _FIRST_WORDS.setdefault(_name.split()[0], []).append(_name.split())
_INTERPRETERS = names("python php node ruby")
_WRAPPERS = frozenset((*_FIRST_WORDS, *_INTERPRETERS, "go"))
FAITHFUL = frozenset(
    (*(name for name in LAUNCHERS if not name.startswith("rtk")), *_INTERPRETERS, "pnpm", "yarn", "bun")
)
"""They are known to exit as their program did."""

_SEPARATORS = {"mise exec": ("--",), "mise x": ("--",)} | dict.fromkeys(
    ("nix develop", "nix shell"), ("-c", "--command")
)
TASK_LAUNCHERS = frozenset(
    (
        "pdm run",
        "hatch run",
        "rye run",
        "pixi run",
        "pipenv run",
        "devbox run",
        "sail",
        "ddev",
        "lando",
        "rtk",
    )
)
"""These take the name of one of the project's scripts as readily as a program."""
SHELLS = names("sh bash zsh dash ksh")
_ENTRY_FILES = names("manage.py artisan")


@dataclass(slots=True)
class Invocation:
    words: Words
    assignments: Words = ()
    launchers: Words = ()
    """Names from the table, outermost first."""
    before: Words = ()
    """The launchers' words as they were written."""
    scope: Words = ()
    """The containers and packages that launchers picked."""
    folder: str | None = None
    packages: Words = ()
    """The members of the workspace that launchers picked. `*` stands for all."""
    detached: bool = False
    """A container was told to run it in the background."""
    certain: bool = True
    """The first word is surely a program, and not some launcher's argument."""

    program: str = field(init=False)
    arguments: Words = field(init=False)

    def __post_init__(self) -> None:
        self.move_to(self.words)

    def move_to(self, words: Words) -> None:
        self.words, self.arguments = words, words[1:]
        self.program = program_of(words[0]) if words else ""


def unwrap(words: Words) -> Invocation:
    call = Invocation(words)
    if call.program not in _WRAPPERS and not (words and "=" in words[0]):
        return call
    for _ in range(MAX_LAUNCHERS):
        count = next((i for i, word in enumerate(call.words) if not ASSIGNMENT.match(word)), len(call.words))
        if count:
            call.assignments += call.words[:count]
            call.move_to(call.words[count:])
        if not (_step_through_launcher(call) or _step_through_interpreter(call)):
            break
    call.before = words[: len(words) - len(call.words)]
    return call


def _step_through_launcher(call: Invocation) -> bool:
    for parts in _FIRST_WORDS.get(call.program, ()):
        name = " ".join(parts)
        start = _program_index(call.words, name)
        if start is None or (name == "command" and options(call.words[:start]) & {"-v", "-V"}):
            continue
        row, own = LAUNCHERS[name], call.words[1:start]
        call.launchers += (name,)
        call.folder = value_of(own, row.folder.split()) or call.folder
        picked = _values(own, row.part.split())
        call.scope += picked
        if row is _NODE and not picked and not options(own).isdisjoint(_EVERY_PACKAGE):
            picked = ("*",)
        call.packages += picked
        if row is _CONTAINER:
            call.assignments += tuple(filter(ASSIGNMENT.match, _values(own, ("-e", "--env"))))
            call.scope += own[-1:]
            call.detached |= not options(own).isdisjoint(("-d", "--detach"))
        call.certain &= row.plain and options(own) <= _VALUED[name]
        call.move_to(call.words[start:])
        return True
    return False


def _values(words: Words, wanted: Sequence[str]) -> Words:
    """The value of each use of these options."""
    found = [
        value_of(words[at:], wanted) for at, word in enumerate(words) if word.partition("=")[0] in wanted
    ]
    return tuple(filter(None, found))


def _program_index(words: Words, launcher: str) -> int | None:
    valued, index = _VALUED[launcher], 1
    if launcher.startswith("pnpm"):
        valued -= {"-w"}
    for part in launcher.split()[1:]:
        index += first_operand(words[index:], valued)
        if words[index : index + 1] != (part,):
            return None
        index += 1
    if separators := [at for at, word in enumerate(words) if word in _SEPARATORS.get(launcher, ())]:
        index = separators[0] + 1
    else:
        index += first_operand(words[index:], valued) + LAUNCHERS[launcher].skips
        index += words[index : index + 1] == ("--",)
    return index if index < len(words) else None


def _step_through_interpreter(call: Invocation) -> bool:
    """`python -m pytest`, `python manage.py test`, `php vendor/bin/phpunit`, `go run example.org/linter`."""
    program, arguments = call.program, call.arguments
    if (
        program == "go"
        and arguments[:1] == ("run",)
        and re.match(r"[\w-]+\.\w+/.*@", "".join(arguments[1:2]))
    ):
        start = 1
    elif program in _INTERPRETERS:
        start = first_operand(arguments, ("-X", "-W", "-d", "-r", "--require", "--import"))
        if start == len(arguments):
            return False
        as_module = program == "python" and "-m" in arguments[:start]
        installed = re.search(r"(?:^|/)(?:\.?bin|node_modules)/", arguments[start])
        if not (as_module or installed or program_of(arguments[start]) in _ENTRY_FILES):
            return False
    else:
        return False
    call.launchers += (program,)
    call.move_to((re.sub(r"\.[cm]?js$", "", arguments[start]), *arguments[start + 1 :]))
    call.certain = False
    return True


def inline_script(call: Invocation, stdin: str | None) -> tuple[str, Words] | None:
    """The script and the shell's options, for `bash -c SCRIPT`, `bash <<EOF` and `eval`."""
    if call.program == "eval":
        return " ".join(call.arguments), ()
    if call.program not in SHELLS:
        return None
    flags = call.arguments[
        : first_operand(call.arguments, [w for w in call.arguments if re.fullmatch(r"-\w*o", w)])
    ]
    rest = call.arguments[len(flags) :]
    if any(re.fullmatch(r"-[a-z]*c[a-z]*", flag) for flag in flags):
        return (rest[0], flags) if rest else None
    return (stdin, flags) if stdin and not rest and "-n" not in flags else None
