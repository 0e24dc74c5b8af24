"""Which tool a check is, and whether a command is a formatter that rewrites files."""

from cully.shell.parse.words import names, operands, options
from cully.shell.roles.arguments import CheckCall
from cully.shell.roles.launchers import Invocation, unwrap
from cully.shell.roles.tasks import PACKAGE_MANAGERS, task_words
from cully.shell.runners.formatters import FORMATTERS, ONLY_SHOWS, Formatter

_PROGRAMS = frozenset(row.command.split()[0] for row in FORMATTERS) | PACKAGE_MANAGERS


def _formatter(call: Invocation) -> Formatter | None:
    if call.program not in _PROGRAMS:
        return None
    if call.program in PACKAGE_MANAGERS - {"npm"}:  # they run an installed program as readily as a script
        call = unwrap(task_words(call)[1])
    given = [call.program, *operands(call.arguments)]
    return next(
        (row for row in FORMATTERS if given[: row.command.count(" ") + 1] == row.command.split()), None
    )


def tool_of(call: Invocation, check: CheckCall) -> str:
    if row := _formatter(call):
        return row.tool
    return "ruff check" if check.runner.name == "ruff" else check.runner.name


def rewriting_tool(call: Invocation) -> str:
    """For a command that is no known check."""
    row, given = _formatter(call), options(call.arguments)
    if (
        not row
        or not given.isdisjoint(names(ONLY_SHOWS))
        or (row.writes and given.isdisjoint(names(row.writes)))
    ):
        return ""
    return row.tool
