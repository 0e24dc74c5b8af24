"""What `scripts.keep_release` and the tests of released files share."""

import json
import os
import re
import shutil
import time
from pathlib import Path

import click

import cully
from cully.advisor.fixes import FIXES
from cully.advisor.rules import RULES
from cully.cli.root import root
from cully.config import settings
from cully.install import shims, wiring
from cully.memory.tools import TOOLS
from cully.verdict import store

FOLDER = Path(__file__).parent
HOME, PROJECT = "/home/dev", "/home/dev/shop"
"""Stand for the scratch folders in what is kept."""
CODE = {"src/app.py": "PRICE = 2\n", "test_app.py": "def test_app():\n    assert True\n"}
"""The project as the kept sessions left it."""
DATES = dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), "2026-01-01T00:00:00Z")
"""So that a commit gets the same id again."""


def each(pattern):
    return sorted(FOLDER.glob(f"*/{pattern}"))


def label(path):
    return path.relative_to(FOLDER).as_posix()


def holds(now, then):
    """Whether all that was stored is still there. A later release may have added to it."""
    if isinstance(then, dict):
        return all(key in now and holds(now[key], value) for key, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then))
    return now == then


def portable(text, sandbox):
    return text.replace(str(sandbox.project), PROJECT).replace(str(sandbox.home), HOME)


def local(text, sandbox):
    return text.replace(PROJECT, str(sandbox.project)).replace(HOME, str(sandbox.home))


def load(path, sandbox):
    return json.loads(local(path.read_text(encoding="utf-8"), sandbox))


def files_in(folder):
    """By relative path, each file's text, or where a link leads."""
    return {
        str(path.relative_to(folder)): {"link": os.readlink(path)}
        if path.is_symlink()
        else path.read_bytes().decode()
        for path in sorted(folder.rglob("*"))
        if path.is_symlink() or path.is_file()
    }


def plant(folder, files):
    for name, content in files.items():
        (path := folder / name).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if isinstance(content, dict):
            path.symlink_to(content["link"])
        else:
            path.write_bytes(content.encode())


def plant_runs(sandbox, runs, *journals):
    """They and these journals are moved to a minute ago, since runs keep for only 30 days."""
    file = store.folder_of(sandbox.cully_home, sandbox.project) / store.FILE_NAME
    shutil.copytree(runs, file.parent, copy_function=shutil.copy)
    later = int(time.time() - 60 - json.loads(file.read_text().splitlines()[-1])["filed"])
    for path in (file, *journals):
        text = local(path.read_text(), sandbox)
        path.write_text(re.sub(r"(?<=[:,\[])\d{10}\b", lambda found: str(int(found[0]) + later), text))


def without_times(document):
    if isinstance(document, dict):
        return {key: without_times(value) for key, value in document.items() if key != "time"}
    return list(map(without_times, document)) if isinstance(document, list) else document


def plant_always(sandbox, shim):
    """A release's `setup --always`, with this Cully installed in its place."""
    plant(sandbox.home, load(shim.with_name("setup.json"), sandbox)["after"])
    places = wiring.locate(sandbox.cully_home)
    for path, body in ((places.always, shim.read_text()), (places.mcp, shims.MCP)):
        path.write_bytes(wiring.script(body, sandbox.cully_home))
        path.chmod(0o700)


def _commands(command, context):
    yield context.command_path
    for option in command.params:
        if isinstance(option, click.Option):
            yield from (f"{context.command_path} {flag}" for flag in option.opts + option.secondary_opts)
    for name in command.list_commands(context) if isinstance(command, click.Group) else ():
        below = command.get_command(context, name)
        yield from _commands(below, click.Context(below, context, name))


def interface():
    """The names that a program may rely on."""
    return {
        *_commands(root, click.Context(root, info_name="cully")),
        *(f"variable {setting.name}" for setting in settings.ALL),
        *(f"rule {rule.name}" for rule in RULES),
        *(f"fix {name}" for name in FIXES),
        *(f"tool {name} {field}" for name, tool in TOOLS.items() for field in tool.properties),
        *(f"python {name}" for name in cully.__all__),
    }
