import click


@click.command(context_settings={"ignore_unknown_options": True, "allow_extra_args": True})
@click.argument("agent", default="generic")
def command(agent: str) -> None:
    """Record the hook payload on standard input.

    AGENT names the payload's format; any agent can use `generic`, one JSON object a line. It always exits 0,
    and does nothing outside a session. When it returns, the events are in the journal.
    """
    from cully.capture.hook_client import deliver

    deliver(agent)
