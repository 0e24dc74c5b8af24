"""`cully mcp`: the memory server that agents start."""

import signal
import sys

import click

from cully.config.home import cully_home


@click.command("mcp")
@click.option("--for-agent", is_flag=True, hidden=True, help="A project may have set the variables.")
def command(for_agent: bool) -> None:
    """Serve memory to an agent over MCP.

    `cully run` connects it for you. It speaks on standard input and output, and offers the tools
    cully_log, cully_context and cully_get.
    """
    from cully.memory.server import serve

    # A thread that waits for input cannot be interrupted, and every saved note is on disk already.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    if sys.stdin.isatty():
        print("Waiting for an MCP client; Ctrl+C stops. `cully memory` shows the notes.", file=sys.stderr)
    serve(cully_home(), for_agent=for_agent)
