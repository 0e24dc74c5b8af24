from contextlib import closing

import pytest

from tests.support.tmux import Tmux
from tests.views.terminal.rig import HOSTED, Puppet, Wire
from tests.views.terminal.xterm import Xterm


@pytest.fixture(scope="module")
def xterm():
    with closing(Xterm()) as terminal:
        yield terminal


@pytest.fixture
def puppet(sandbox):
    return Puppet(sandbox)


@pytest.fixture
def tmux(puppet):
    with Tmux(puppet.env) as terminal:
        yield terminal


@pytest.fixture
def hosted(tmux, puppet, sandbox):
    """The puppet in a 100x30 tmux, with its bar up."""
    tmux.start([*HOSTED, *puppet.argv], sandbox.project).wait("project:main")
    return tmux


@pytest.fixture
def wire(puppet, sandbox):
    """The puppet on a bare 100x31 pseudo-terminal, with its bar up."""
    with Wire([*HOSTED, *puppet.argv], puppet.env, sandbox.project) as terminal:
        terminal.wait(b"project:main")
        assert puppet.pid
        yield terminal
