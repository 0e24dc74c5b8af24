"""Draw a screen from `tmux capture-pane -p -e` as a PNG: `python -m scripts.screenshot IN.ansi OUT.png`."""

import argparse
import html
import re
import shutil
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright
from rich.cells import cell_len
from rich.color import blend_rgb
from rich.console import Console
from rich.style import Style
from rich.terminal_theme import TerminalTheme
from rich.text import Text

REPOSITORY = Path(__file__).resolve().parents[1]
_MACHINE_PATH = re.compile(rf"(?<![\w.~])(?:{re.escape(str(REPOSITORY))}|/(?:tmp|root|var/folders)/)\S*")

_NORMAL = ("282c34", "e06c75", "98c379", "e5c07b", "61afef", "c678dd", "56b6c2", "c8ccd4")
_BRIGHT = ("6b7280", "ff7b86", "b1e18b", "f5d67b", "7cc4ff", "dd9bf0", "6fd5e2", "ffffff")
_THEME = TerminalTheme(
    (22, 24, 29), (220, 223, 228), *([tuple(bytes.fromhex(c)) for c in row] for row in (_NORMAL, _BRIGHT))
)
# Agents use these symbols, and few fonts have them.
_LOOKALIKES = str.maketrans("⎿⏵⏺⏸", "└▸●‖")
_CELL_WIDTH, _CELL_HEIGHT = 9, 20
_PAGE = """<!doctype html><meta charset="utf-8"><style>
body {{ margin: 0 }}
main {{ display: inline-block; border-radius: 10px; overflow: hidden; background: #16181d; color: #dcdfe4;
  font: 15px/{height}px "JetBrains Mono", Menlo, "DejaVu Sans Mono", monospace;
  font-variant-ligatures: none }}
header {{ position: relative; height: 32px; background: #24272e; color: #9aa0aa; text-align: center;
  font-size: 13px; line-height: 32px }}
header b {{ position: absolute; top: 10px; width: 12px; height: 12px; border-radius: 6px;
  background: #4b505a }}
section {{ width: {columns}px; padding: 10px 12px 12px }}
div {{ display: flex; height: {height}px }}
span {{ flex: none; white-space: pre }}
</style><main><header><b style="left:12px"></b><b style="left:32px"></b><b style="left:52px"></b>
{title}</header>
<section>{rows}</section></main>"""


def screenshot(screen: str, target: Path, *, title: str = "", columns: int = 0) -> None:
    """Refuses a screen that shows a path of this machine. `columns` defaults to the longest row."""
    lines = Text.from_ansi(screen.removesuffix("\n").translate(_LOOKALIKES)).split("\n", allow_blank=True)
    if path := _MACHINE_PATH.search("\n".join(line.plain for line in lines)):
        raise ValueError(f"The screen shows a path of this machine: {path[0]}")
    columns = columns or max(line.cell_len for line in lines)
    page = _PAGE.format(
        height=_CELL_HEIGHT,
        columns=columns * _CELL_WIDTH,
        title=html.escape(title),
        rows="".join(map(_row, lines)),
    )
    with sync_playwright() as playwright:
        program = shutil.which("chromium") or shutil.which("chromium-browser")
        browser = playwright.chromium.launch(executable_path=program)
        tab = browser.new_page(device_scale_factor=2, viewport={"width": 2400, "height": 1200})
        tab.set_content(page)
        tab.locator("main").screenshot(path=target, omit_background=True)
        browser.close()


def _row(line: Text) -> str:
    """Each symbol gets a box of its own, so that a fallback font cannot push the grid out of line."""
    boxes = [
        f'<span style="width:{cell_len(run) * _CELL_WIDTH}px;{_css(segment.style or Style())}">'
        f"{html.escape(run)}</span>"
        for segment in line.render(Console())
        for run in re.findall(r"[ -~]+|.[\u0300-\u036f\ufe0f]*", segment.text)
    ]
    # tmux leaves out erased cells, so a row on one background, such as a bar, is filled to its end.
    papers = {segment.style and segment.style.bgcolor for segment in line.render(Console()) if segment.text}
    fill = _css(Style(bgcolor=papers.pop())) if len(papers) == 1 else ""
    return f'<div style="{fill}">{"".join(boxes)}</div>'


def _css(style: Style) -> str:
    ink = style.color.get_truecolor(_THEME) if style.color else _THEME.foreground_color
    paper = style.bgcolor.get_truecolor(_THEME, False) if style.bgcolor else _THEME.background_color
    if style.reverse:
        ink, paper = paper, ink
    if style.dim:
        ink = blend_rgb(ink, paper, 0.4)
    rules = {
        f"color:{ink.hex}": True,
        f"background:{paper.hex}": paper != _THEME.background_color,
        "font-weight:700": style.bold,
        "font-style:italic": style.italic,
        "text-decoration:underline": style.underline,
        "text-decoration:line-through": style.strike,
    }
    return ";".join(rule for rule, applies in rules.items() if applies)


def main() -> None:
    parser = argparse.ArgumentParser(description="Draw a captured tmux screen as a PNG.")
    parser.add_argument("screen", type=Path, help="from `tmux capture-pane -p -e`; -N keeps coloured margins")
    parser.add_argument("picture", type=Path)
    parser.add_argument("--title", default="")
    parser.add_argument("--columns", type=int, default=0)
    given = parser.parse_args()
    try:
        screenshot(given.screen.read_text("utf-8"), given.picture, title=given.title, columns=given.columns)
    except (OSError, ValueError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
