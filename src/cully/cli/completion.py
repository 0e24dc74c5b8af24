import click

from cully.cli.root import root


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"], case_sensitive=False))
def command(shell: str) -> None:
    """Print the tab-completion script for a shell.

    Add `eval "$(cully completion bash)"` to ~/.bashrc, the same with zsh to ~/.zshrc, or
    `cully completion fish | source` to config.fish.
    """
    from click.shell_completion import get_completion_class

    if completer := get_completion_class(shell):
        print(completer(root, {}, "cully", "_CULLY_COMPLETE").source())
