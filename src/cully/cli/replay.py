from pathlib import Path

import click

from cully.cli.common import cwd_option, json_option, print_json, session_option
from cully.replay.document import replay_document
from cully.replay.model import build_replay
from cully.session.current import current_session


@click.command()
@session_option
@cwd_option
@json_option
def command(session_id: str | None, cwd: Path, as_json: bool) -> None:
    """Replay what the agent did, step by step."""
    session = current_session(cwd, session_id)
    print_json(replay_document(build_replay(session.id, session.events, session.tracker, session.health)))
