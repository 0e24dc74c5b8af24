import pytest

from tests.support.programs import CULLY
from tests.support.tmux import Tmux


@pytest.fixture
def gemini(sandbox):
    """A stand-in that prints what it is given."""
    program = sandbox.folder / "bin/gemini"
    program.parent.mkdir()
    program.write_text('#!/bin/sh\necho started; read -r line; echo "got $line"\n')
    program.chmod(0o755)
    sandbox.env["PATH"] = f"{program.parent}:{sandbox.env['PATH']}"
    return sandbox.home / ".gemini/extensions/cully"


def test_without_a_terminal_it_is_one_line_and_the_agent_keeps_its_input(sandbox, gemini):
    done = sandbox.cully("run", "gemini", stdin="y\n")
    assert done.stdout == "started\ngot y\n"
    assert done.stderr.count("cully setup --agent gemini") == 1
    assert not gemini.exists()


@pytest.mark.parametrize(("answer", "installed"), [("y", True), ("", False), ("no", False)])
def test_on_a_terminal_only_yes_installs_and_the_agent_starts_either_way(sandbox, gemini, answer, installed):
    with Tmux(sandbox.env) as tmux:
        tmux.start([CULLY, "run", "gemini"], sandbox.project)
        assert "~/.gemini/extensions/cully/hooks/hooks.json" in tmux.wait("Set it up now? [y/N]")
        tmux.keys(*answer, "Enter")
        tmux.wait("started")
        tmux.keys("Enter")
        tmux.wait("EXIT=0")
    assert gemini.exists() == installed


def test_an_agent_that_is_set_up_is_not_asked_about(sandbox, gemini):
    sandbox.cully("setup", "--agent", "gemini")
    assert "cully setup" not in sandbox.cully("run", "gemini").stderr
