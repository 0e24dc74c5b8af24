"""A memory database and its export from each release. Never make these files again: add a folder."""

import json
import shutil
from pathlib import Path

import pytest

SHOP = "example.invalid/team/shop"
RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/memory.db"))


def notes_in(export):
    return [json.loads(line) for line in export.splitlines()[1:]]


@pytest.mark.parametrize("source", ["database", "export"])
@pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)
def test_memory_from_an_earlier_release_opens_whole(sandbox, release, source):
    export = release / "memory-export.jsonl"
    if source == "database":
        sandbox.cully_home.mkdir(mode=0o700)
        shutil.copy(release / "memory.db", sandbox.cully_home)
    else:
        sandbox.cully("memory", "import", export)
    then = notes_in(export.read_text(encoding="utf-8"))
    now = notes_in(sandbox.cully("memory", "export", "--all").stdout)
    assert len(then) == 4
    assert all(old.items() <= new.items() for old, new in zip(then, now, strict=True))

    def found(query):
        return [note["summary"] for note in sandbox.json("memory", "search", query)["notes"]]

    sandbox.git("remote", "add", "origin", f"https://{SHOP}.git")
    assert found("session") == found("refresh tokens") == ["Keep sessions in postgres"]
    assert found("cafe") == found("登录") == ["Café menu: 修复了登录超时"]
    sandbox.cully("memory", "forget", then[1]["id"])
    assert found("session") == []
