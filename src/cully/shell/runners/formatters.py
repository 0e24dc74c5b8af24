"""Formatters. A format check that failed is mended by a run of the same tool that rewrites the files."""

from typing import NamedTuple


class Formatter(NamedTuple):
    tool: str
    command: str
    """The program and any subcommands, which its check shares."""
    writes: str = ""
    """One of these options makes it rewrite. Without any, it always does."""


FORMATTERS = (
    Formatter("ruff format", "ruff format"),
    Formatter("black", "black"),
    Formatter("isort", "isort"),
    Formatter("prettier", "prettier", "--write -w"),
    Formatter("oxfmt", "oxfmt"),
    Formatter("deno fmt", "deno fmt"),
    Formatter("gofmt", "gofmt", "-w"),
    Formatter("gofmt", "go fmt"),
    Formatter("gofumpt", "gofumpt", "-w"),
    Formatter("goimports", "goimports", "-w"),
    Formatter("rustfmt", "cargo fmt"),
    Formatter("rustfmt", "rustfmt"),
    Formatter("dotnet format", "dotnet format"),
    Formatter("csharpier", "csharpier"),
    Formatter("csharpier", "dotnet csharpier"),
    Formatter("clang-format", "clang-format", "-i"),
    Formatter("swiftformat", "swiftformat"),
    Formatter("dart format", "dart format"),
    Formatter("pint", "pint"),
    Formatter("php-cs-fixer", "php-cs-fixer fix"),
    Formatter("mix format", "mix format"),
)
ONLY_SHOWS = (
    "--help -h --version -V --diff --dry-run -n --list-different --stdout --emit --code --stdin-filename -"
)
"""With one of these, a formatter leaves the files alone."""
