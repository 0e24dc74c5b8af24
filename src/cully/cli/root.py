"""The list of commands. Each lives in `cli/<name>.py` as `command`, and is imported only when used."""

import importlib
from typing import cast

import click

from cully import __version__

SECTIONS = {
    "Main commands": ("run", "status", "watch", "replay", "check", "verify", "prove"),
    "Get started": ("demo", "setup", "init", "doctor", "completion", "uninstall"),
    "Look back": ("timeline", "report", "import", "explain"),
    "Get unstuck": ("suggestions", "rescue", "handoff", "memory"),
    "Improve": ("apply", "harness", "improve", "eval", "daemon"),
    "For agents": ("hook", "mcp"),
}
_MODULES = {"import": "import_"}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for names in SECTIONS.values() for name in names]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        module = importlib.import_module(f"cully.cli.{_MODULES.get(cmd_name, cmd_name)}")
        return cast(click.Command, module.command)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        names = self.list_commands(ctx)
        if args[0] not in names and not args[0].startswith("-") and not ctx.resilient_parsing:
            import difflib

            close = difflib.get_close_matches(args[0], names, n=1)
            guess = f" Did you mean `cully {close[0]}`?" if close else ""
            ctx.fail(f"No such command {args[0]!r}.{guess}")
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        column = max(map(len, self.list_commands(ctx)))
        for section, names in SECTIONS.items():
            commands = {name: command for name in names if (command := self.get_command(ctx, name))}
            with formatter.section(section):
                formatter.write_dl(
                    [
                        (name.ljust(column), command.get_short_help_str(90))
                        for name, command in commands.items()
                    ]
                )


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, message="cully %(version)s")
def root() -> None:
    """See whether your coding agent is getting anywhere.

    Try `cully demo`. Then start your agent with `cully run AGENT`, and run `cully verify` before you ship.
    """
