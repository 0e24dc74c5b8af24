"""The one error boundary: a message and a next step, never a traceback."""

import codecs
import io
import os
import signal
import sys
from pathlib import Path

import click

from cully.base.errors import CullyError
from cully.base.text import printable, printable_lines
from cully.cli.root import root
from cully.config import settings
from cully.config.home import cully_home, how_to_regain
from cully.journal.live import await_endings

EXIT_DEFECT = 70
_MISTAKES_SHOWN = 3

_PLAIN_SYMBOLS = {
    "✓": "+", "✕": "x", "⚠": "!", "×": "x", "→": "->", "←": "<-", "·": "-", "…": "...",
    "█": "#", "░": ".", "│": "|", "─": "-", "●": "*", "•": "*", "–": "-", "—": "-",
}  # fmt: skip


def _plain_symbols(error: UnicodeError) -> tuple[str, int]:
    if not isinstance(error, UnicodeEncodeError):
        raise error
    return "".join(
        _PLAIN_SYMBOLS.get(symbol, "?") for symbol in error.object[error.start : error.end]
    ), error.end


def _tolerate_any_locale() -> None:
    codecs.register_error("cully-plain", _plain_symbols)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="cully-plain")


def _complain(message: str, next_step: str) -> None:
    print(printable_lines(f"cully: {message}\n{next_step}".rstrip()), file=sys.stderr)


def _describe_defect(error: Exception) -> str:
    """The type and place only: an exception's own words may quote what Cully must not keep."""
    import traceback

    place = traceback.extract_tb(error.__traceback__)[-1]
    return f"internal error ({type(error).__name__} at {os.path.basename(place.filename)}:{place.lineno})."


def _dispatch(arguments: list[str]) -> object:
    home = cully_home()
    if arguments[:1] != ["doctor"]:
        for mistake in settings.mistakes()[:_MISTAKES_SHOWN]:
            _complain(str(mistake), "")
    if arguments[:1] != ["run"]:
        await_endings(home)
    if os.path.isdir(home / "conversations"):
        from cully.session.conversations import join_conversation

        join_conversation(home, in_a_call=arguments[:1] != ["mcp"])
    try:
        return root.main(arguments or ["--help"], prog_name="cully", standalone_mode=False)
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except click.Abort:
        raise KeyboardInterrupt from None


def run(arguments: list[str]) -> int:
    _tolerate_any_locale()
    try:
        status = _dispatch(arguments)
        sys.stdout.flush()
    except CullyError as error:
        _complain(error.message, error.next_step)
        return error.exit_code
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # nothing left to flush at exit
        return 128 + signal.SIGPIPE
    except OSError as error:
        name = os.fsdecode(error.filename) if isinstance(error.filename, str | bytes) else ""
        place = f": {printable(name)}" if name else ""
        _complain(f"{error.strerror or 'a system call failed'}{place}", how_to_regain(Path(name)))
        return 1
    except Exception as error:
        _complain(
            _describe_defect(error), "This is a defect in Cully. Please report it with the command you ran."
        )
        return EXIT_DEFECT
    return status if isinstance(status, int) else 0
