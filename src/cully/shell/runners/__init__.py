"""The table of runners. Each row's examples are in tests/shell/examples; `make docs` lists the rows."""

from cully.shell.runners import (
    c,
    dart,
    dotnet,
    elixir,
    go,
    javascript,
    jvm,
    php,
    python,
    ruby,
    rust,
    scripting,
    swift,
    tasks,
)
from cully.shell.runners.row import Runner

RUNNERS: tuple[Runner, ...] = (
    *python.ROWS,
    *javascript.ROWS,
    *go.ROWS,
    *jvm.ROWS,
    *rust.ROWS,
    *dotnet.ROWS,
    *c.ROWS,
    *swift.ROWS,
    *dart.ROWS,
    *ruby.ROWS,
    *php.ROWS,
    *elixir.ROWS,
    *scripting.ROWS,
    *tasks.ROWS,
)
BY_NAME = {runner.name: runner for runner in RUNNERS}

BY_PROGRAM: dict[str, list[tuple[list[str], Runner]]] = {}
"""The words that must follow each program, most specific first."""
for _runner in RUNNERS:
    for _command in filter(None, _runner.commands.split(", ")):
        _program, *_rest = _command.split()
        BY_PROGRAM.setdefault(_program, []).append((_rest, _runner))
for _forms in BY_PROGRAM.values():
    _forms.sort(key=lambda form: -len(form[0]))
