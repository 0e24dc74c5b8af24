"""Make docs/images/report-*.png from planted sessions: `python -m scripts.picture_report`."""

import tempfile
from datetime import UTC, datetime

from scripts.picture_replay import IMAGES, picture_pages
from scripts.screenshot import screenshot
from tests.support.sandbox import Sandbox
from tests.support.tmux import Tmux
from tests.views.report.history import three_weeks

COLUMNS, ROWS = 110, 60
PAGES = {"report-page": (1280, 1500, "light"), "report-phone": (390, 1000, "dark")}


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        sandbox = Sandbox(folder)
        sandbox.project = sandbox.project.rename(sandbox.folder / "shop")
        three_weeks(sandbox, datetime.now(UTC).replace(hour=9, minute=12).timestamp())
        with Tmux(sandbox.env) as tmux:
            tmux.start(["sh", "-c", "cully report; cat"], sandbox.project, COLUMNS, ROWS).wait("AGENT  ")
            screen = tmux("capture-pane", "-p", "-e", "-N").rstrip()
        screenshot(screen, IMAGES / "report-text.png", title="cully report", columns=COLUMNS)
        sandbox.cully("report", "--since", "3w", "--html", page := sandbox.folder / "page.html")
        picture_pages(page, PAGES)


if __name__ == "__main__":
    main()
