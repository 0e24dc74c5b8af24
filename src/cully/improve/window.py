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

from cully.base.errors import CullyError
from cully.improve import approval, history, lifecycle, pages, planner, proposals
from cully.improve.adherence import Adherence, measure_adherence
from cully.improve.plan import Draft
from cully.improve.proposals import Proposal
from cully.improve.trial import Trial, Trier

Page = Literal["list", "details", "planning", "plan", "consent", "trying", "drop"]

REFRESH_SECONDS = 5
NARROW_COLUMNS = 46

# Each button: its key, its label and its action.
_APPLY, _DROP, _BACK = ("a", "Apply", "apply"), ("d", "Drop", "drop"), ("b", "Back", "go_back")
_DETAILS, _QUIT = ("Enter", "Details", "details"), ("q", "Quit", "leave")
_UNDO, _TRY = ("u", "Undo drop", "restore"), ("t", "Try it", "try")
_CANCEL = ("Esc", "Cancel", "go_back")
_BUTTONS: dict[Page, tuple[tuple[str, str, str], ...]] = {
    "list": (_APPLY, _DROP, _UNDO, _DETAILS, _QUIT),
    "details": (_APPLY, _DROP, _UNDO, _BACK),
    "planning": (_CANCEL,),
    "plan": (("y", "Write it", "yes"), ("n", "Keep pending", "no"), _TRY),
    "consent": (("r", "Run them", "run_trial"), ("n", "Back to the plan", "no")),
    "trying": (_CANCEL,),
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


class News(Message):
    """From the thread that plans or tries: a line of progress, or how it ended."""

    def __init__(self, cancel: threading.Event, outcome: str | Draft | Trial | Exception) -> None:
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
        Binding("u", "restore"),
        Binding("t", "try"),
        Binding("r", "run_trial"),
        Binding("y,Y", "yes"),
        Binding("n,N", "no"),
        Binding("q,escape", "leave"),
        Binding("ctrl+c", "quit", priority=True),
    ]

    def __init__(
        self,
        home: Path,
        choose: Callable[[threading.Event], planner.Planner] = planner.choose_planner,
        drills: Callable[[str], Trier] | None = None,
    ) -> None:
        """`drills` is given the agent that failed them, if one did."""
        super().__init__(ansi_color=True)
        self.theme = "ansi-dark"
        self._home, self._choose, self._drills = home, choose, drills
        self.page: Page = "list"
        self._came_from: Page = "list"
        self._proposals: list[Proposal] = []
        self._number: int | None = None
        self._notice = Text()
        self._draft: Draft | None = None
        self._trier: Trier | None = None
        self._trial: Trial | None = None
        self._message = ""
        self._adherence: Adherence | None = None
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
        yield VerticalScroll(Static(id="rules"), id="rows", can_focus=False)
        yield VerticalScroll(Static(id="text"), id="page", can_focus=False)
        yield Static(id="notice")
        yield HorizontalGroup(*(Button() for _ in range(_MOST_BUTTONS)), id="buttons")

    def on_mount(self) -> None:
        self._draw()
        self.call_after_refresh(self._measure)
        self.set_interval(REFRESH_SECONDS, self._catch_up)
        self.watch(self.query_one("#page"), "show_vertical_scrollbar", self._draw_notice)

    def on_resize(self) -> None:
        self.call_after_refresh(self._draw)

    def on_unmount(self) -> None:
        self._cancel.set()

    def _measure(self) -> None:
        def measure() -> None:
            self._adherence = measure_adherence(self._home)

        self._attempt(measure)
        self._draw()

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
        listing = self.page == "list"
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
        notice = self._notice
        if self.page == "plan" and self._draft:
            scrolls = self.query_one("#page").show_vertical_scrollbar
            notice = Text("\n").join(
                filter(None, (notice, pages.plan_question(self._draft, scrolls=scrolls)))
            )
        self.query_one("#notice", Static).update(notice)

    def _draw_rows(self) -> None:
        container, rules = self.query_one("#rows"), self.query_one("#rules", Static)
        rules.update(pages.under_the_list(self._adherence, empty=not self._proposals))
        rows = list(container.query(Row))
        if added := [Row(proposal) for proposal in self._proposals[len(rows) :]]:
            container.mount_all(added, before=rules)
        for place, row in enumerate([*rows, *added]):
            row.display = place < len(self._proposals)
            if row.display:
                row.proposal = self._proposals[place]
                row.update(pages.row(row.proposal, selected=row.proposal.number == self._number))

    def _page_text(self) -> RenderableType:
        if not (proposal := self._selected):
            return ""
        if self.page in ("planning", "consent", "trying"):
            return pages.message(proposal, self._message)
        if self.page == "plan" and self._draft:
            return pages.plan(proposal, self._draft, self._trial)
        return pages.details(proposal, self._runs)

    def _buttons(self) -> list[tuple[str, str, str]]:
        if not (proposal := self._selected):
            return [_QUIT]
        if self.page == "plan" and self._draft and not self._draft.writes:
            return [_BACK]
        left_out = [_APPLY, _DROP] * (proposal.state != "pending") + [_UNDO] * (proposal.state != "dismissed")
        left_out += [_DETAILS] * (self.size.width < NARROW_COLUMNS) + [_TRY] * (not self._drills)
        return [each for each in _BUTTONS[self.page] if each not in left_out]

    def on_row_clicked(self, message: Row.Clicked) -> None:
        if self.page == "list":
            self._number = message.number
            self._go("details" if message.on_title else "list")

    def action_move(self, step: int) -> None:
        if self.page != "list":
            self.query_one("#page").scroll_relative(y=step, animate=False)
        elif not self._selected or (step > 0 and self._selected == self._proposals[-1]):
            self.query_one("#rows").scroll_relative(y=step, animate=False)  # on to the rules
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
        elif self.page in ("consent", "trying"):
            self._go("plan")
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
        self._message, self._trial = f"Asking {chosen.title} for a plan…", None
        self._wait_for(
            "planning", cancel, lambda: approval.draft_change(self._home, proposal.number, chosen.ask)
        )

    def action_restore(self) -> None:
        if self.page in ("list", "details") and (proposal := self._selected):
            number = proposal.number
            self._finish(
                lambda: lifecycle.restore(self._home, number), f"Proposal {number} is pending again."
            )

    def action_try(self) -> None:
        if not (
            self.page == "plan" and self._drills and self._selected and self._draft and self._draft.writes
        ):
            return
        try:
            self._trier = self._drills(self._selected.agent)
        except (CullyError, OSError) as error:
            self._go("plan", pages.problem(error))
            return
        self._message = f"{self._trier.cost(trial=True)}\n\nNothing is written to your guidance."
        # Not `y`: a second press of it would land on the plan, and write it.
        self._go("consent", Text("Run them?", "bold yellow"))

    def action_run_trial(self) -> None:
        trier, draft, cancel = self._trier, self._draft, threading.Event()

        def progress(line: str) -> None:
            self.post_message(News(cancel, line))

        if self.page == "consent" and trier and draft:
            self._message = "Starting the drills…"
            self._wait_for("trying", cancel, lambda: trier.trial(draft, progress, cancel))

    def _wait_for(self, page: Page, cancel: threading.Event, work: Callable[[], Draft | Trial]) -> None:
        def report() -> None:
            try:
                self.post_message(News(cancel, work()))
            except Exception as error:
                self.post_message(News(cancel, error))

        self._go(page)
        self._cancel = cancel
        # Not a daemon thread: on quitting, the process waits until the cancelled agent is gone.
        threading.Thread(target=report).start()

    def on_news(self, message: News) -> None:
        if message.cancel.is_set():
            return
        match message.outcome:
            case str(line):
                self._message = line
                self._draw()
            case Exception() as error:
                self._go("plan" if self.page == "trying" else self._came_from, pages.problem(error))
            case Trial() as trial:
                self._trial = trial
                self._go("plan")
            case Draft() as draft:
                self._draft = draft
                self._go("plan")

    def action_no(self) -> None:
        if self.page not in ("list", "details"):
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
        self._measure()
