from pathlib import Path

import pytest

from cully.agents.adapter import Wiring


@pytest.fixture
def wiring(tmp_path):
    home = tmp_path / "cully"
    home.mkdir()
    return Wiring(home, home / "bin/hook", home / "bin/mcp", home / "skills", home / "rules.md")


@pytest.fixture
def captured():
    """Payloads and rollouts of Codex 0.177.3, run against a scripted model."""
    return Path(__file__).with_name("captured")
