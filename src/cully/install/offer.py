"""At the start of `cully run`: offer setup to an agent that cannot be recorded without it."""

import os
import sys
from pathlib import Path

from cully.agents.adapter import Adapter, Places, Wiring
from cully.base.errors import CullyError
from cully.base.text import printable


def _say(text: str) -> None:
    print(printable(text), file=sys.stderr)


def _agrees(question: str) -> bool:
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    # Unbuffered, so that keys typed ahead are left for the agent.
    answer = os.read(sys.stdin.fileno(), 4096)
    if not answer.endswith(b"\n"):
        print(file=sys.stderr)
    return answer.strip().lower() in (b"y", b"yes")


def _set_up_if_agreed(adapter: Adapter, places: Places) -> bool:
    from cully.install.setup import set_up
    from cully.install.wording import describe

    arguments = (places.user_home, places.wiring.home, [adapter], places.environment)
    planned = set_up(*arguments, dry_run=True)
    _say(f"Cully cannot record {adapter.TITLE} until it is set up. Setup:")
    for action in planned:
        if not action.change.path.is_relative_to(places.wiring.home):
            _say(f"  {describe(action, places.user_home, dry_run=True)}")
    if not _agrees("Set it up now?"):
        return False
    set_up(*arguments)
    _say(f"{adapter.TITLE} is set up. `cully uninstall {adapter.NAME}` undoes it.")
    return True


def offer_setup(adapter: Adapter, wiring: Wiring, interactive: bool) -> bool:
    """Returns whether the agent is connected. A setup that fails does not keep the agent from starting."""
    places = Places(Path.home(), wiring, os.environ)
    if not adapter.make_installer().needs_setup(places):
        return True
    try:
        if interactive and os.isatty(0) and os.isatty(2) and _set_up_if_agreed(adapter, places):
            return True
    except CullyError as error:
        _say(f"cully: {error.message}")
    except OSError as error:
        _say(f"cully: setup failed: {error}")
    _say(f"cully: {adapter.TITLE} is not recorded until you run `cully setup --agent {adapter.NAME}`.")
    return False
