"""Keep what this version stores and prints in tests/released/, for every later one to open."""

import json
import shutil
import sys
import tempfile
from pathlib import Path

import cully
from cully.agents import registry
from cully.insight.tracker import summarise
from cully.install import shims
from cully.journal.writer import JournalWriter
from cully.verdict.store import FILE_NAME, folder_of
from tests.improve import planted
from tests.released import kept
from tests.support.sandbox import TURN, Sandbox, edit, read, shell
from tests.support.story import failing, passing

WORK = (
    {"tool": "turn", "first": True},
    read(),
    {"tool": "memory", "op": "recall"},
    {"tool": "context", "percent": 71, "limits": [{"percent": 80, "minutes": 300}]},
    passing("ruff check ."),
    *(edit(old="a", new="b"), shell("pytest | tail", 0, "FAILED test_app.py::test_app\n1 failed in 0.1s"))
    * 3,
    shell("git commit -am fix", 0, "[main 1a2b3c4] fix\n 1 file changed"),
    {"tool": "permission"},
    shell("mypy src", None, pending=True, id="later", actor="helper"),
    shell("mypy src", 0, "Success: no issues found in 1 source file", id="later", actor="helper"),
    {"tool": "turn", "stop": "interrupted"},
    "not an object",
    edit("test_app.py"),
    failing(),
    shell("pytest -q", 0, "2 passed, 1 skipped in 0.1s"),
    {"tool": "memory", "op": "save"},
    TURN,
)
USERS_FILES = {
    ".codex/config.toml": 'model = "mine"\n',
    ".codex/hooks.json": '{"hooks": {"Stop": []}}',
    ".cursor/hooks.json": '{\r\n  "version": 1,\r\n  "hooks": {"stop": [{"command": "mine"}]}\r\n}\r\n',
    ".cursor/mcp.json": "",
}
SETTINGS = "gate = true\n"
_TESTS = """import app, pytest
def test_price(): assert app.PRICE == 2
{}def test_tax(): assert app.TAX
"""
BASE = {
    ".cully.toml": '[[checks]]\nname = "unit"\ncommand = "pytest -q"\npaths = ["*.py", "*.txt"]\n',
    "conftest.py": "open('report.txt', 'w').write('ran')\n",
    "app.py": "PRICE, TAX = 1, 1\n",
    "test_app.py": _TESTS.format(""),
}
STEPS = ({"app.py": "PRICE, TAX = 2, None\n"}, {"test_app.py": _TESTS.format("@pytest.mark.skip\n")})


def _write(path: Path, document: object, box: Sandbox) -> None:
    path.write_text(kept.portable(json.dumps(document, indent=1), box) + "\n")


def _copy(source: Path, target: Path, box: Sandbox) -> None:
    target.write_text(kept.portable(source.read_text(), box))


def _copy_runs(box: Sandbox, target: Path) -> None:
    shutil.copytree(folder_of(box.cully_home, box.project), target, ignore=shutil.ignore_patterns("lock"))
    _copy(target / FILE_NAME, target / FILE_NAME, box)


def keep_change(box: Sandbox, release: Path) -> None:
    """A failure, a test that was skipped on purpose, a file that the check makes, and a proof."""
    box.env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    box.env |= kept.DATES
    box.configure(SETTINGS)
    kept.plant(box.project, BASE)
    box.commit()
    box.git("checkout", "-qb", "work")
    for step in STEPS:
        kept.plant(box.project, step)
        box.cully("check", check=False)
    box.cully("verify", "--accept")
    box.cully("prove", "--files")
    work = {name: (box.project / name).read_text() for name in (*BASE, "report.txt")}
    stored = {
        "key": (box.cully_home / "key").read_bytes().hex(),
        "settings": SETTINGS,
        "base": BASE,
        "work": work,
        "printed": box.json("verify"),
    }
    _write(release / "change.json", stored, box)
    _copy_runs(box, release / "change-runs")


def keep_sessions(box: Sandbox, release: Path) -> None:
    box.env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    kept.plant(box.project, kept.CODE)
    box.commit()
    box.record(*WORK)
    box.cully("check", "pytest", "-q")
    (journal,) = box.cully_home.glob("journals/*/*.jsonl")
    stored = {
        "key": (box.cully_home / "key").read_bytes().hex(),
        "names": {"journal": journal.name},
        "printed": {command: box.json(command) for command in ("verify", "replay")},
    }
    _write(release / "sessions.json", stored, box)
    _copy(journal, release / "journal.jsonl", box)
    _copy_runs(box, release / "sessions-runs")
    JournalWriter(journal, bound=journal.stat().st_size // 2).fold(summarise)
    _copy(journal, release / "journal-folded.jsonl", box)


def keep_applied(box: Sandbox, release: Path) -> None:
    box.record(edit(), failing(), shell("git commit -am fix", 0, "[main 1a2b3c4] fix\n 1 file changed"))
    listed = box.json("suggestions")["suggestions"]
    box.cully("apply", next(each["number"] for each in listed if each.get("fix")), "--yes")
    _copy(box.cully_home / "applied.json", release / "applied.json", box)


def keep_memory(box: Sandbox, release: Path) -> None:
    box.cully("memory", "import", kept.each("memory-export.jsonl")[0])
    (release / "memory-export.jsonl").write_text(box.cully("memory", "export", "--all").stdout, "utf-8")
    shutil.copy(box.cully_home / "memory.db", release)


def keep_improve(box: Sandbox, release: Path) -> None:
    planted.delete_rule(box.cully_home)
    planted.run(box.cully_home, "guidance holds the rule [check-after-edits]")
    planted.approve(box.cully_home)
    planted.drill(box.cully_home, "a")
    box.cully("improve", "--dismiss", 2)
    files = {name: text for name, text in kept.files_in(box.cully_home).items() if not name.endswith(".lock")}
    _write(release / "improve.json", {"files": files, "printed": box.json("improve", "--list")}, box)


def keep_setup(box: Sandbox, release: Path) -> None:
    kept.plant(box.home, USERS_FILES)
    box.cully("setup", "--always", *(f"--agent={name}" for name in registry.NAMES))
    # The shims name this checkout's Python. Only `always` lasts until setup is run again.
    after = {name: "" if "/bin/" in name else text for name, text in kept.files_in(box.home).items()}
    _write(release / "setup.json", {"before": USERS_FILES, "after": after}, box)
    (release / "always.sh").write_text(shims.ALWAYS, encoding="utf-8")


def main() -> None:
    release = kept.FOLDER / cully.__version__
    if release.exists():
        sys.exit(f"{release} is released, and never changes. Raise the version first.")
    release.mkdir()
    (release / "interface.txt").write_text("".join(f"{name}\n" for name in sorted(kept.interface())))
    for keep in (keep_sessions, keep_change, keep_applied, keep_memory, keep_improve, keep_setup):
        with tempfile.TemporaryDirectory() as scratch:
            keep(Sandbox(scratch), release)


if __name__ == "__main__":
    main()
