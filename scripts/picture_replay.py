"""Make docs/images/replay-*.png from a scripted session: `python -m scripts.picture_replay`."""

import shutil
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path

from playwright.sync_api import sync_playwright

from scripts.screenshot import REPOSITORY, screenshot
from tests.support.sandbox import Sandbox
from tests.support.tmux import Tmux
from tests.views.replay.sessions import an_hour_of_work

IMAGES = REPOSITORY / "docs/images"
COLUMNS, ROWS = 131, 29
PAGES = {"replay-page": (1280, 1075, "light"), "replay-phone": (390, 1180, "dark")}


def shop(folder: str) -> Sandbox:
    sandbox = Sandbox(folder)
    sandbox.project = sandbox.project.rename(sandbox.folder / "shop")
    sandbox.git("switch", "-qc", "discounts")
    an_hour_of_work(sandbox, datetime.now(UTC).replace(hour=10, minute=2).timestamp() - 86_400)
    return sandbox


def player_screen(sandbox: Sandbox) -> str:
    with Tmux(sandbox.env) as tmux:
        tmux.start(["cully", "replay"], sandbox.project, COLUMNS, ROWS).wait("Playing")
        tmux.keys("l")
        tmux.wait("Paused")
        time.sleep(0.5)
        return tmux("capture-pane", "-p", "-e", "-N")


def picture_pages(page: Path, pictures: dict[str, tuple[int, int, str]]) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for name, (width, height, scheme) in pictures.items():
            size = {"width": width, "height": height}
            tab = browser.new_page(viewport=size, color_scheme=scheme)
            tab.goto(page.as_uri())
            tab.screenshot(path=IMAGES / f"{name}.png")
        browser.close()


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        sandbox = shop(folder)
        screenshot(
            player_screen(sandbox), IMAGES / "replay-player.png", title="cully replay", columns=COLUMNS
        )
        sandbox.cully("replay", "--html", page := sandbox.folder / "page.html")
        picture_pages(page, PAGES)


if __name__ == "__main__":
    main()
