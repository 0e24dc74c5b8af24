"""What every command shares: help, errors, pipes, locales, colour and completion."""

import os
import subprocess

import click
import pytest

from cully import __version__
from cully.cli import boundary
from cully.cli.root import SECTIONS, root
from tests.support.programs import CULLY, require
from tests.support.sandbox import TURN, edit
from tests.support.story import failing
from tests.support.tmux import Tmux

COMMANDS = [name for names in SECTIONS.values() for name in names]
REPORTS = [
    "status",
    "timeline",
    "replay --instant",
    "replay --files",
    "suggestions",
    "handoff --print",
    "rescue --no-ai",
]
HOSTILE = "\x1b]0;title\x07\x1b[31m\x9b\u202e\udcff\n[bold]name.py"


@pytest.fixture
def troubled(sandbox):
    sandbox.git("checkout", "-qb", "odd\u202ebranch")
    sandbox.write(HOSTILE, "")
    sandbox.record(*[edit(HOSTILE), failing()] * 4, {"tool": "context", "percent": 80}, TURN)
    return sandbox


def test_help_lists_every_command_and_version_is_the_packages(sandbox):
    text = sandbox.cully().stdout
    assert [name for name in COMMANDS if f"\n  {name} " not in text] == []
    assert "..." not in text.partition("Options:")[2]
    assert sandbox.cully("--version").stdout == f"cully {__version__}\n"


@pytest.mark.parametrize("name", COMMANDS)
def test_every_option_is_explained(name):
    command = root.get_command(click.Context(root), name)
    for each in (command, *getattr(command, "commands", {}).values()):
        assert each.help
        assert [p.name for p in each.params if isinstance(p, click.Option) and not p.help] == []


def test_a_mistyped_command_gets_a_guess(sandbox):
    done = sandbox.cully("statsu", check=False)
    assert (done.returncode, "Did you mean `cully status`?" in done.stderr) == (2, True)


def test_a_defect_shows_no_traceback_and_none_of_its_own_words(monkeypatch, capsys):
    def fail(*arguments):
        raise ValueError("private text")

    monkeypatch.setattr("cully.cli.status_report.current_session", fail)
    assert boundary.run(["status"]) == boundary.EXIT_DEFECT
    message = capsys.readouterr().err
    assert "ValueError" in message
    assert "private" not in message
    assert "Traceback" not in message


def test_names_never_act_on_the_terminal_in_any_locale(troubled):
    ascii_only = {"LANG": "C", "LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    for report in REPORTS:
        text = troubled.cully(*report.split()).stdout
        assert set(text).isdisjoint("\x1b\x07\x9b\u202e\udcff"), report
        assert troubled.cully(*report.split(), env=ascii_only).stdout.isascii(), report


def test_a_reader_that_stops_early_causes_no_error(troubled):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as unread:
        streams = {"stdout": unread, "stderr": subprocess.PIPE}
        for report in (*REPORTS, "replay --json", "--help"):
            done = subprocess.run([CULLY, *report.split()], cwd=troubled.project, env=troubled.env, **streams)
            assert done.stderr == b"", report


@pytest.mark.parametrize(("no_color", "coloured"), [("", True), ("1", False)])
def test_colour_follows_no_color(troubled, no_color, coloured):
    with Tmux({**troubled.env, "NO_COLOR": no_color}) as tmux:
        tmux.start("; ".join(f"cully {report}" for report in REPORTS), troubled.project, 44).wait("EXIT=0")
        assert ("\x1b[31m" in tmux.screen(colour=True, history=True)) == coloured


def test_completion_works_in_bash_and_loads_in_zsh_and_fish(sandbox):
    def output(shell, script):
        done = subprocess.run([require(shell), "-c", script], env=sandbox.env, capture_output=True, text=True)
        assert done.stderr == ""
        return done.stdout

    ask = "COMP_WORDS=(cully tim); COMP_CWORD=1; _cully_completion cully; echo ${COMPREPLY[@]}"
    assert output("bash", f'eval "$(cully completion bash)"; {ask}') == "timeline\n"
    assert output("fish", "cully completion fish | source; complete -C 'cully status --j'").startswith(
        "--json"
    )
    loaded = 'autoload -U compinit; compinit -u; eval "$(cully completion zsh)"; echo $_comps[cully]'
    assert output("zsh", loaded) == "_cully_completion\n"


@pytest.mark.parametrize("options", [[], ["--no-gate"]])
def test_a_run_passes_the_agents_arguments_on_unchanged(sandbox, options):
    words = ["--", "--help", "--gate", "", "a b"]
    agent = ["sh", "-c", 'printf "%s|" "$@"', "sh", *words]
    done = sandbox.cully("run", *options, *agent)
    assert done.stdout.split("|")[:-1] == words
