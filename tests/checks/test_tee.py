import sys

from tests.support.tmux import Tmux

# As macOS does, drop what is unread when the last far end of a terminal closes. The reader is slow, too.
AS_ON_MACOS = """
import os, sys, termios
from cully.checks import tee

openpty, close, near = os.openpty, os.close, {}

def opened():
    ours, theirs = openpty()
    near[theirs] = ours
    return ours, theirs

def closed(end):
    if end in near:
        if not ended:
            os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOWAIT)
        termios.tcflush(near.pop(end), termios.TCIFLUSH)
    close(end)

def waited(*arguments, waitpid=os.waitpid):
    global ended
    ended = True
    return waitpid(arguments[0], 0)

ended, os.openpty, os.close, os.waitpid = False, opened, closed, waited
print("kept:", tee.run_copied(["echo", "3 passed"], os.environ).output)
"""


def test_output_is_read_before_the_far_end_of_the_terminal_is_closed(sandbox):
    with Tmux(sandbox.env) as tmux:
        tmux.start([sys.executable, str(sandbox.write("script.py", AS_ON_MACOS))], sandbox.project)
        assert "kept: b'3 passed" in tmux.wait("kept:")
