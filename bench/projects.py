"""Composed repositories, each with a check that takes no time."""

import json
import time
from pathlib import Path

from tests.support.sandbox import Sandbox


def settle() -> None:
    """A file's digest is cached only once it is this old."""
    time.sleep(2)


def _commit(box: Sandbox) -> None:
    box.commit()
    box.git("repack", "-adq")  # as a clone is, and as Git leaves any large repository


def project(folder: Path, files: int) -> Sandbox:
    folder.mkdir()
    box = Sandbox(folder)
    for number in range(files):
        box.write(f"pkg{number % 500}/module{number}.py", f"VALUE = {number}\n" * 100)
    box.write("ci", "#!/bin/sh\n").chmod(0o755)
    box.write(".cully.toml", 'checks = ["./ci"]')
    _commit(box)
    settle()
    box.git("status")  # which brings the index up to date
    return box


def change(box: Sandbox) -> None:
    box.write("pkg0/module0.py", f"VALUE = {time.time()}\n")


def workspace(folder: Path, packages: int) -> Sandbox:
    """Each package has five files and uses the one before it, in chains of ten."""
    folder.mkdir()
    box = Sandbox(folder)
    box.write("package.json", json.dumps({"workspaces": ["packages/*"]}))
    box.write("../tools/npm", "#!/bin/sh\n").chmod(0o755)
    box.env["PATH"] = f"{box.folder}/tools:{box.env['PATH']}"
    for number in range(packages):
        needs = {f"@shop/p{number - 1}": "*"} if number % 10 else {}
        manifest = {"name": f"@shop/p{number}", "scripts": {"test": "node --test"}, "dependencies": needs}
        box.write(f"packages/p{number}/package.json", json.dumps(manifest))
        imports = "".join(f"import '{name}';\n" for name in needs)
        for name in ("index.test", "part0", "part1", "part2"):
            box.write(f"packages/p{number}/{name}.js", imports + f"export const name = '{name}';\n" * 100)
    _commit(box)
    box.git("checkout", "-qb", "work")
    return box
