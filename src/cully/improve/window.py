"""The window of `cully improve`. Only a confirmed Drop drops, and only a confirmed plan is written."""

import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import ClassVar, Literal

from rich.console import RenderableType
from rich.text import Text
from textual import events
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import HorizontalGroup, VerticalScroll
from textual.message import Message
from textual.widgets import Static

from cully.errors import CullyError
from cully.improve import approval, history, lifecycle, pages, planner, proposals
from cully.improve.approval import Draft
from cully.improve.proposals import Proposal

Page = Literal["list", "details", "planning", "plan", "drop"]

REFRESH_SECONDS = 5
NARROW_COLUMNS = 46

# Each button: its key, its label and its action.
_APPLY, _DROP, _BACK = ("a", "Apply", "apply"), ("d", "Drop", "drop"), ("b", "Back", "go_back")
_DETAILS, _QUIT = ("Enter", "Details", "details"), ("q", "Quit", "leave")
_BUTTONS: dict[Page, tuple[tuple[str, str, str], ...]] = {
    "list": (_APPLY, _DROP, _DETAILS, _QUIT),
    "details": (_APPLY, _DROP, _BACK),
    "planning": (("Esc", "Cancel", "go_back"),),
    "plan": (("y", "Write it", "yes"), ("n", "Keep pending", "no")),
    "drop": (("y", "Drop it", "yes"), ("n", "Keep it", "no")),
}
_MOST_BUTTONS = max(map(len, _BUTTONS.values()))
_ORDER = ("pending", "applied", "resolved", "dismissed")


class Button(Static):
    action = ""

    async def on_click(self, event: events.Click) -> None:
        if event.chain == 1:  # the second click of a pair would land on the next page's button
            await self.app.run_action(self.action)


class Row(Static):
    class Clicked(Message):
        def __init__(self, number: int, on_title: bool) -> None:
            super().__init__()
            self.number, self.on_title = number, on_title

    def __init__(self, proposal: Proposal) -> None:
        super().__init__()
        self.proposal = proposal

    def on_click(self, event: events.Click) -> None:
        self.post_message(self.Clicked(self.proposal.number, event.x in pages.title_columns(self.proposal)))


class Planned(Message):
    def __init__(self, cancel: threading.Event, outcome: Draft | Exception) -> None:
        super().__init__()
        self.cancel, self.outcome = cancel, outcome


class Window(App[None]):
    ENABLE_COMMAND_PALETTE = False
    AUTO_FOCUS = None
    CSS = """
    #top { padding: 0 1; margin-bottom: 1; }
    VerticalScroll { padding: 0 1; height: 1fr; scrollbar-size-vertical: 1; }
    Row { text-wrap: nowrap; text-overflow: ellipsis; }
    #notice { padding: 0 1; margin-top: 1; }
    #buttons { padding: 0 1; }
    Button { width: auto; margin-right: 1; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,k", "move(-1)", priority=True),
        Binding("down,j", "move(1)", priority=True),
        Binding("pageup", "move(-10)", priority=True),
        Binding("pagedown", "move(10)", priority=True),
        Binding("enter", "details"),
        Binding("b", "toggle_details"),
        Binding("a", "apply"),
        Binding("d", "drop"),
        Binding("y,Y", "yes"),
        Binding("n,N", "no"),
        Binding("q,escape", "leave"),
        Binding("ctrl+c", "quit", priority=True),
    ]

    def __init__(
        self, home: Path, choose: Callable[[threading.Event], planner.Planner] = planner.choose_planner
    ) -> None:
        super().__init__(ansi_color=True)
        self.theme = "ansi-dark"
        self._home, self._choose = home, choose
        self.page: Page = "list"
        self._came_from: Page = "list"
        self._proposals: list[Proposal] = []
        self._number: int | None = None
        self._notice = Text()
        self._draft: Draft | None = None
        self._planner = ""
        self._cancel = threading.Event()
        self._load()

    def _load(self) -> None:
        self._runs = history.read(self._home)
        known = proposals.load(self._home)
        # The order holds while the window is open, so that nothing moves from under a key or a click.
        places = {each.number: place for place, each in enumerate(self._proposals)}
        known.sort(key=lambda each: (places.get(each.number, len(places)), _ORDER.index(each.state)))
        self._proposals = known
        if not self._selected:
            self._number, self.page = known[0].number if known else None, "list"

    @property
    def _selected(self) -> Proposal | None:
        return next((each for each in self._proposals if each.number == self._number), None)

    def compose(self) -> ComposeResult:
        yield Static(id="top")
        yield VerticalScroll(id="rows", can_focus=False)
        yield VerticalScroll(Static(id="text"), id="page", can_focus=False)
        yield Static(id="notice")
        yield HorizontalGroup(*(Button() for _ in range(_MOST_BUTTONS)), id="buttons")

    def on_mount(self) -> None:
        self._draw()
        self.set_interval(REFRESH_SECONDS, self._catch_up)
        self.watch(self.query_one("#page"), "show_vertical_scrollbar", self._draw_notice)

    def on_resize(self) -> None:
        self.call_after_refresh(self._draw)

    def on_unmount(self) -> None:
        self._cancel.set()

    def _catch_up(self) -> None:
        if self.page == "list":
            self._attempt(self._load)
            self._draw()

    def _attempt(self, act: Callable[[], object]) -> bool:
        try:
            act()
        except (CullyError, OSError) as error:
            self._notice = pages.problem(error)
            return False
        return True

    def _go(self, page: Page, notice: Text | None = None) -> None:
        self._cancel.set()
        self.page, self._notice = page, notice or Text()
        self.query_one("#page").scroll_home(animate=False)
        self._draw()

    def _draw(self) -> None:
        self.query_one("#top", Static).update(pages.heading(self._runs, time.time()))
        self.query_one("#top").display = self.page == "list"
        listing = self.page == "list" and bool(self._proposals)
        self.query_one("#rows").display, self.query_one("#page").display = listing, not listing
        self._draw_rows()
        self.query_one("#text", Static).update(self._page_text())
        self._draw_notice()
        offered = self._buttons()
        for place, button in enumerate(self.query(Button)):
            button.display = place < len(offered)
            if button.display:
                key, label, button.action = offered[place]
                button.update(pages.button(key, label))

    def _draw_notice(self) -> None:
        if self.page == "plan" and self._draft:
            scrolls = self.query_one("#page").show_vertical_scrollbar
            self._notice = pages.plan_question(self._draft, scrolls=scrolls)
        self.query_one("#notice", Static).update(self._notice)

    def _draw_rows(self) -> None:
        container = self.query_one("#rows")
        rows = list(container.query(Row))
        if added := [Row(proposal) for proposal in self._proposals[len(rows) :]]:
            container.mount_all(added)
        for place, row in enumerate([*rows, *added]):
            row.display = place < len(self._proposals)
            if row.display:
                row.proposal = self._proposals[place]
                row.update(pages.row(row.proposal, selected=row.proposal.number == self._number))

    def _page_text(self) -> RenderableType:
        if not (proposal := self._selected):
            return pages.NOTHING_PROPOSED
        if self.page == "planning":
            return pages.planning(proposal, self._planner)
        if self.page == "plan" and self._draft:
            return pages.plan(proposal, self._draft)
        return pages.details(proposal, self._runs)

    def _buttons(self) -> list[tuple[str, str, str]]:
        if not (proposal := self._selected):
            return [_QUIT]
        if self.page == "plan" and self._draft and not self._draft.writes:
            return [_BACK]
        crowded = [_DETAILS] if self.size.width < NARROW_COLUMNS else []
        left_out = crowded if proposal.state == "pending" else [_APPLY, _DROP]
        return [each for each in _BUTTONS[self.page] if each not in left_out]

    def on_row_clicked(self, message: Row.Clicked) -> None:
        if self.page == "list":
            self._number = message.number
            self._go("details" if message.on_title else "list")

    def action_move(self, step: int) -> None:
        if self.page != "list":
            self.query_one("#page").scroll_relative(y=step, animate=False)
        elif proposal := self._selected:
            place = min(max(self._proposals.index(proposal) + step, 0), len(self._proposals) - 1)
            self._number = self._proposals[place].number
            self._go("list")
            self.query(Row)[place].scroll_visible(animate=False)

    def action_details(self) -> None:
        if self._selected and self.page in ("list", "details"):
            self._go("details" if self.page == "list" else "list")

    def action_toggle_details(self) -> None:
        if self.page == "list":
            self.action_details()
        else:
            self.action_go_back()

    def action_go_back(self) -> None:
        if self.page in ("list", "details"):
            self._go("list")
        else:
            self._go(self._came_from, Text(f"Nothing was changed. Proposal {self._number} stays pending."))

    def action_leave(self) -> None:
        if self.page == "list":
            self.exit()
        else:
            self.action_go_back()

    def _begin(self) -> Proposal | None:
        """The proposal that Apply or Drop may act on now."""
        if self.page not in ("list", "details") or not (proposal := self._selected):
            return None
        if proposal.state != "pending":
            self._go(self.page, Text(f"Proposal {proposal.number} is {proposal.state}, not pending."))
            return None
        self._came_from = self.page
        return proposal

    def action_drop(self) -> None:
        if proposal := self._begin():
            question = f"Drop proposal {proposal.number}? Its checks will not be proposed again."
            self._go("drop", Text(question, "bold yellow"))

    def action_apply(self) -> None:
        if not (proposal := self._begin()):
            return
        cancel = threading.Event()
        try:
            chosen = self._choose(cancel)
        except CullyError as error:
            self._go(self.page, pages.problem(error))
            return

        def plan() -> None:
            try:
                self.post_message(
                    Planned(cancel, approval.draft_change(self._home, proposal.number, chosen.ask))
                )
            except Exception as error:
                self.post_message(Planned(cancel, error))

        self._planner = chosen.title
        self._go("planning")
        self._cancel = cancel
        # Not a daemon thread: on quitting, the process waits until the cancelled agent is gone.
        threading.Thread(target=plan).start()

    def on_planned(self, message: Planned) -> None:
        if message.cancel.is_set():
            return
        if isinstance(message.outcome, Exception):
            self._go(self._came_from, pages.problem(message.outcome))
        else:
            self._draft = message.outcome
            self._go("plan")

    def action_no(self) -> None:
        if self.page in ("planning", "plan", "drop"):
            self.action_go_back()

    def action_yes(self) -> None:
        draft, number = self._draft, self._number or 0
        if self.page == "drop":
            self._finish(lambda: lifecycle.dismiss(self._home, number), f"Dropped proposal {number}.")
        elif self.page == "plan" and draft and draft.writes:
            done = f"Applied proposal {number}. `cully improve --revert {number}` takes it back."
            self._finish(lambda: approval.approve(self._home, draft), done)

    def _finish(self, act: Callable[[], object], done: str) -> None:
        self._notice = Text(done, "green")
        self._attempt(act)
        self._attempt(self._load)
        self._go("list", self._notice)


def open_window(home: Path) -> None:
    Window(home).run()
