"""A network namespace that has only loopback, held open by a small process.

A socket belongs to the namespace in which it was made. The holder makes sockets and passes them out,
so a test serves and connects inside the namespace from its own process. When the test lets go or
dies, the holder ends everything that was started inside.
"""

import contextlib
import os
import signal
import socket
import subprocess
import sys
import time


class Namespace:
    def __init__(self):
        import pytest  # not at the top: the holder runs this file without site-packages

        from tests.support.programs import require

        unshare, nsenter, ip = require("unshare"), require("nsenter"), require("ip")
        outside = os.readlink("/proc/self/ns/net")
        ways = [(["--net"], []), (["--net", "--map-root-user"], ["--user", "--preserve-credentials"])]
        for create, enter in ways:
            self._line, theirs = socket.socketpair()
            with theirs:
                hold = [sys.executable, "-IS", __file__, ip, outside]
                self._holder = subprocess.Popen(
                    [unshare, *create, *hold], stdin=theirs, stderr=subprocess.DEVNULL, start_new_session=True
                )
            if self._line.recv(1):
                self.prefix = [nsenter, f"--target={self._holder.pid}", "--net", *enter]
                return
            self.close()
        pytest.skip("needs a network namespace: run as root, or allow `unshare --map-root-user --net`")

    def socket(self):
        """A new TCP socket inside the namespace."""
        self._line.sendall(b"?")
        _, [descriptor], _, _ = socket.recv_fds(self._line, 1, 1)
        os.set_inheritable(descriptor, False)
        return socket.socket(fileno=descriptor)

    def close(self):
        self._line.close()
        self._holder.wait()


def _hold(ip, outside):
    inside = os.readlink("/proc/self/ns/net")
    if inside == outside:
        sys.exit("not in a namespace of its own")
    subprocess.run([ip, "link", "set", "lo", "up"], check=True)
    line = socket.socket(fileno=0)
    try:
        line.sendall(b"!")
        while line.recv(1):
            with socket.socket() as made:
                socket.send_fds(line, [b"!"], [made.fileno()])
    finally:
        while members := _members(inside):
            for pid in members:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            time.sleep(0.01)


def _members(namespace):
    found = []
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError):
            if os.readlink(f"/proc/{pid}/ns/net") == namespace and int(pid) != os.getpid():
                found.append(int(pid))
    return found


if __name__ == "__main__":
    _hold(*sys.argv[1:])
