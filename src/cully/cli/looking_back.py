"""What the commands that look back share: `--since` and `--html`."""

import sys
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from cully.base.text import printable
from cully.cli.common import paint

if TYPE_CHECKING:
    from cully.session.period import Period

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def _period(context: click.Context, option: click.Parameter, text: str | None) -> "Period | None":
    from cully.session.period import parse_period

    try:
        return None if text is None else parse_period(text, time.time())
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


def since_option(default: str | None = None) -> Decorator:
    return click.option(
        "--since",
        "period",
        default=default,
        show_default=True,
        callback=_period,
        metavar="WHEN",
        help="How far back: 12h, 7d, 4w, a date such as 2026-03-01, or all.",
    )


def html_option(usual_name: str) -> Decorator:
    return click.option(
        "--html",
        is_flag=False,
        flag_value=".",
        metavar="[FILE]",
        help=f"Write one offline page, by default {usual_name}. `-` prints it.",
    )


def write_page(page: bytes, target: str, usual_name: str, *, names: bool) -> None:
    from cully.views.page.saving import save_page

    if target == "-":
        sys.stdout.buffer.write(page)
        return
    print(f"Wrote {printable(str(save_page(page, target, usual_name)))}")
    if names:
        print(paint("It holds file paths and command names: treat it like a build log.", "quiet"))
