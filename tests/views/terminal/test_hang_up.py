import pytest

from tests.support.sandbox import edit, eventually
from tests.views.terminal.rig import Wire


@pytest.mark.parametrize("trap", ["''", ":"], ids=["signal ignored", "signal kept by the shell"])
@pytest.mark.parametrize("command", ["replay", "watch", "improve"])
def test_a_window_ends_with_its_terminal_though_no_signal_says_so(sandbox, command, trap):
    sandbox.record(edit())
    status = sandbox.folder / "status"
    # The limit on processor time ends a window that would spin for ever.
    script = f'ulimit -t 15; trap {trap} HUP; cully {command}; echo $? >"$0"'
    with Wire(["sh", "-c", script, status], sandbox.env, sandbox.project) as wire:
        wire.wait(b"\x1b[?1049h")
        wire.hang_up()
        assert eventually(lambda: status.exists() and status.read_text(), 60) == "129\n"
