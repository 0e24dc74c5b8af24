"""Small projects with a bug on main, and real environments for them."""

import json
import os
import pwd
import site
import subprocess
import venv
from pathlib import Path

from tests.support.programs import require

BUGGY = "def total(items):\n    return sum(items[1:])\n"
FIXED = "def total(items):\n    return sum(items)\n"
OLD_TEST = "from ledger import total\n\n\ndef test_empty():\n    assert total([]) == 0\n"
NEW_TEST = OLD_TEST + "\n\ndef test_first():\n    assert total([2]) == 2\n"


def make_venv(folder, source):
    """With `source` installed as an editable install is, and the pytest of these tests."""
    venv.create(folder, symlinks=True)
    (packages,) = folder.glob("lib/*/site-packages")
    (packages / "tools.pth").write_text(site.getsitepackages()[0] + "\n")
    (packages / "__editable__.ledger.pth").write_text(f"{source}\n")
    (packages / "theirs.py").write_text("VALUE = 1\n")
    script = folder / "bin/pytest"
    script.write_text(f"#!{folder}/bin/python\nimport pytest\nraise SystemExit(pytest.console_main())\n")
    script.chmod(0o755)
    return packages


def start_work(sandbox):
    sandbox.commit()
    sandbox.git("checkout", "-qb", "work")


def python_project(sandbox):
    sandbox.write("pyproject.toml", '[project]\nname = "ledger"\ndependencies = ["pytest"]\n')
    sandbox.write(".gitignore", ".venv/\n.env\n__pycache__/\n")
    sandbox.write("src/ledger/__init__.py", BUGGY)
    sandbox.write("src/ledger/export.py", "SEPARATOR = ','\n")
    sandbox.write("tests/test_ledger.py", OLD_TEST)
    sandbox.packages = make_venv(sandbox.project / ".venv", sandbox.project / "src")
    start_work(sandbox)
    return sandbox


def fix(sandbox):
    sandbox.write("src/ledger/__init__.py", FIXED)
    sandbox.write("tests/test_ledger.py", NEW_TEST)


def script_project(sandbox, script):
    """Its check is a shell script, and its change makes `value.sh` say `new`."""
    sandbox.write("ci", f"#!/bin/sh\n{script}\n").chmod(0o755)
    sandbox.write(".cully.toml", 'checks = ["./ci"]')
    sandbox.write("value.sh", "echo old\n")
    start_work(sandbox)
    sandbox.write("value.sh", "echo new\n")
    return sandbox


def node_workspace(sandbox, main="index.js", **scripts):
    """`app` uses `lib` by its name, through the link that npm made."""
    use(sandbox, "node", "npm")
    sandbox.write("package.json", json.dumps({"private": True, "workspaces": ["packages/*"]}))
    sandbox.write(".gitignore", "node_modules\ndist\n")
    lib = {"name": "@demo/lib", "version": "1.0.0", "main": main, "scripts": scripts}
    app = {"name": "app", "scripts": {"test": "node --test"}, "dependencies": {"@demo/lib": "1.0.0"}}
    sandbox.write("packages/lib/package.json", json.dumps(lib))
    sandbox.write("packages/app/package.json", json.dumps(app))
    sandbox.write("packages/lib/index.js", "exports.value = 1;\n")
    install = ["npm", "install", "--offline", "--no-audit", "--no-fund"]
    subprocess.run(install, cwd=sandbox.project, env=sandbox.env, check=True, capture_output=True)
    start_work(sandbox)
    sandbox.write("packages/lib/index.js", "exports.value = 2;\n")


def node_test(package):
    check = f"require('node:assert').equal(require('{package}').value, 2)"
    return f"require('node:test')('value', () => {check});\n"


def use(sandbox, *programs):
    folders = [os.path.dirname(require(program)) for program in programs]
    sandbox.env["PATH"] = os.pathsep.join([sandbox.env["PATH"], *folders])
    home = pwd.getpwuid(os.getuid()).pw_dir
    # Compiling Go's own library takes a minute, and rustup finds its compilers by HOME.
    sandbox.env["GOCACHE"] = os.environ.get("GOCACHE") or f"{home}/.cache/go-build"
    sandbox.env["RUSTUP_HOME"] = os.environ.get("RUSTUP_HOME") or f"{home}/.rustup"


def everything_in(folder):
    """Each name with its mode, and its bytes or where it leads."""

    def content(path):
        return os.readlink(path) if path.is_symlink() else path.is_file() and path.read_bytes()

    return {path: (path.lstat().st_mode, content(path)) for path in folder.rglob("*")}


def copies(sandbox):
    return list(Path(sandbox.env["TMPDIR"]).glob("cully-copy-*"))


def prove(sandbox, *words, **options):
    done = sandbox.cully("prove", "--json", *words, check=False, **options)
    proof = json.loads(done.stdout)
    assert done.returncode == (proof["result"] != "proven"), done.stderr
    assert not copies(sandbox)
    return proof


def outcome(proof):
    return (
        (proof["result"], proof.get("how"), proof.get("tests"))
        if proof["result"] == "proven"
        else proof["result"]
    )
