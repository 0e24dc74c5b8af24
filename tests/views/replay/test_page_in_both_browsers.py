"""The page in Chromium and in Firefox. Every test also fails on a request, a dialog or a console message."""

from itertools import pairwise

import pytest

from cully.base.text import printable
from tests.support.sandbox import Sandbox, edit, eventually, read, shell
from tests.views.replay.sessions import HOSTILE_NAMES, Scripted, page_of, run_of_tests

CONTRAST = """(() => {
  const light = (colour) => colour.match(/\\d+/g).slice(0, 3).map((value) => value / 255)
    .map((value) => (value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4))
    .reduce((sum, value, channel) => sum + value * [0.2126, 0.7152, 0.0722][channel], 0.05);
  const behind = light(getComputedStyle(document.querySelector(".columns .panel")).backgroundColor);
  return [...document.querySelectorAll(".row.later > span")].map(getComputedStyle).map(({ color, opacity }) =>
    opacity < 1 ? 0 : Math.max(light(color) / behind, behind / light(color)));
})()"""


def now(tab):
    return tab.texts("#now")[0]


def test_choosing_a_file_lists_exactly_its_steps(tab, sandbox):
    sandbox.commit()
    sandbox.git("worktree", "add", "-q", other := sandbox.folder / "other")
    renamed = [read("old.py"), edit("old.py"), edit("old.py", op="move", to="new.py"), edit("new.py")]
    Scripted(sandbox).report(
        *[edit("README.md")] * 2, edit("cli/README.md"), edit(str(other / "README.md")), *renamed
    )
    tab.open(page_of(sandbox))
    for name, subjects in (
        ("README.md", ["README.md"] * 2),
        ("(in other)", ["README.md"]),
        ("new.py", ["old.py", "old.py", "old.py → new.py", "new.py"]),
    ):
        tab.click("#files .row", name)
        assert tab.texts("#steps .subject") == subjects
    tab.click("#chosen")
    assert len(tab.texts("#steps .row")) == 9


def test_the_plot_and_the_summary_end_in_a_pass_that_printed_no_counts(tab, sandbox):
    other_runner = shell("go test ./...", 0, "ok  \tshop\t0.1s\n")
    Scripted(sandbox).report(
        run_of_tests(3, 1), other_runner, edit(), run_of_tests(2, 2), edit(), shell("pytest")
    )
    assert tab.open(page_of(sandbox)).texts("#plot .value")[::-1] == ["3", "2", "0"]
    assert "Failing tests 3 → 2 → 0" in tab.texts("[aria-label=Broke]")[0]


def test_the_plot_keeps_a_peak_beside_a_pass_and_draws_no_zero_through_a_failure(tab, sandbox):
    reads = [read()] * 100
    Scripted(sandbox).report(run_of_tests(2, 1), run_of_tests(0, 3), *reads, shell("pytest -q", 1), *reads)
    assert tab.open(page_of(sandbox), 360).texts("#plot .value")[::-1] == ["2", "0", "?"]
    assert "Failing tests 2 → 0 → ?" in tab.texts("[aria-label=Broke]")[0]


def test_there_is_no_plot_of_zeros(tab, sandbox):
    Scripted(sandbox).report(run_of_tests(0, 3), shell("pytest", 1), run_of_tests(0, 3))
    assert tab.open(page_of(sandbox)).texts("#plot") == []


@pytest.mark.parametrize("width", [320, 390])
def test_a_phone_shows_the_whole_current_step_and_long_names(tab, sandbox, width):
    name = "internal/strategy/bootstrap.go"
    Scripted(sandbox).report(
        *[edit(name)] * 3,
        {**run_of_tests(3, 1, "ruff check . ; pytest -k a | tail", 0), "actor": "x"},
        *[run_of_tests(2, 1, "cd services/billing && pytest -q | tail", 0)] * 3,
        gap=400,
    )
    tab.open(page_of(sandbox), width)
    cut = tab.js(
        """[...document.querySelectorAll("#now, .row, .row .subject, .row .detail")].filter((node) =>
          node.scrollWidth > node.clientWidth || node.scrollHeight > node.clientHeight + 1
        ).map((node) => node.textContent)"""
    )
    assert (cut, tab.overflows(), tab.texts("#files .path")) == ([], False, [name])


def test_a_click_beside_a_failure_reaches_it_and_the_heatmap_follows(tab, sandbox):
    reads = [read(f"m{number:03}.py") for number in range(600)]
    Scripted(sandbox).report(*reads[:300], run_of_tests(1, 1), *reads[300:])
    mark = tab.open(page_of(sandbox)).box("[data-mark=failed]")
    for x in (mark["left"] - 3, mark["right"] + 3):
        tab.click_at(x, mark["y"] + mark["height"] / 2)
        assert "Step 302 of" in now(tab)
    tab.press("ArrowRight")
    row, panel = (
        tab.js(f"document.querySelector('{name}').getBoundingClientRect().toJSON()")
        for name in ("#files .current", "#files")
    )
    assert panel["top"] <= row["top"] < row["bottom"] <= panel["bottom"]
    assert tab.texts("#files .current .path") == ["m300.py"]


@pytest.mark.parametrize("control", ["#forward", "[data-kind=edits]", "#files .row", "#theme", "#scrubber"])
def test_keys_work_after_a_click(tab, worked, control):
    tab.open(page_of(worked)).click(control)
    tab.press("n")
    assert "✕ failed" in now(tab)
    tab.press(" ")
    eventually(lambda: tab.texts("#play") == ["Pause"])


def test_failures_filter_the_heatmap_too(tab, sandbox):
    Scripted(sandbox).report(edit("fine.py"), edit("refused.py", ok=False))
    tab.open(page_of(sandbox)).click("[data-kind=failures]")
    assert tab.texts("#files .path") == ["refused.py"]


def test_later_steps_can_be_read_in_both_themes(tab, worked):
    tab.open(page_of(worked)).press("n")
    assert min(tab.js(CONTRAST)) >= 4.5
    tab.click("#theme")
    assert min(tab.js(CONTRAST)) >= 4.5


def test_an_empty_page_claims_neither_that_no_check_ran_nor_to_hold_names(tab, sandbox):
    Scripted(sandbox).end()
    assert "No check was recorded" in tab.open(page_of(sandbox)).texts("[aria-label=Broke]")[0]
    assert "names no file or command" in tab.texts("footer")[0]
    assert "file paths" not in sandbox.cully("replay", "--html", sandbox.folder).stdout


def test_hostile_names_are_only_text(tab, sandbox):
    Scripted(sandbox).report(*(edit(f"./{name}") for name in HOSTILE_NAMES for _ in range(3)))
    sandbox.write("<img src=y>", "x")
    tab.open(page_of(sandbox), 320).click("#files .row", "onload")
    assert sorted(tab.texts("#files .path")) == sorted(map(printable, HOSTILE_NAMES))
    assert (tab.texts("img, [onload]"), len(tab.texts("script")), tab.overflows()) == ([], 2, False)
    assert "<img src=y>" in tab.texts(".notes")[0]


def seek_text(tab, text):
    tab.js(f"(filter.value = {text!r}, filter.dispatchEvent(new Event('input')))")
    return tab.texts("#steps .subject")


@pytest.fixture(scope="module")
def varied(tmp_path_factory):
    Scripted(sandbox := Sandbox(tmp_path_factory.mktemp("varied"))).report(
        *[edit("utils.py"), edit("old.py")] * 3,
        edit("old.py", op="move", to="new.py"),
        shell("ls"),
        shell("git add -A && git commit -m x && git push"),
        shell("gh pr checks", 0, "test\tfail\t1m\thttps://ci\n"),
        run_of_tests(2, 46, "cd api && pytest"),
        run_of_tests(0, 48, "cd api && pytest", 1),
    )
    return page_of(sandbox)


def test_a_search_finds_what_matters_and_a_command_can_be_chosen(tab, varied):
    tab.open(varied, 390)
    assert seek_text(tab, "commit") == seek_text(tab, "push") == ["git commit, git push"]
    assert (seek_text(tab, "ls"), len(seek_text(tab, "new.py"))) == (["ls"], 4)
    seek_text(tab, "")
    assert "pytest (2)" in tab.texts("#command option")
    tab.js("(command.value = 'pytest', command.dispatchEvent(new Event('change')))")
    assert tab.texts("#steps .subject") == ["pytest in api"] * 2
    assert "48 passed, 0 failed, but it reported an error" in tab.texts("#steps .detail")[1]


def test_failing_ci_is_a_failure_and_a_jump_keeps_what_was_typed(tab, varied):
    tab.open(varied, 390).tap("#next-failure")
    assert "✕ CI failed" in now(tab)
    tab.tap("[data-kind=failures]")
    assert tab.texts("#steps .outcome") == ["✕ CI failed", "✕ failed", "✕ failed"]
    seek_text(tab, "utils")
    tab.press("n")
    assert tab.js("[filter.value, document.getElementById('next-failure').disabled]") == ["utils", True]


def test_the_most_edited_files_tie_and_list_their_steps(tab, varied):
    tab.open(varied, 320).tap("button.link", "As often: utils.py (3 times)")
    assert tab.texts("#steps .subject") == ["utils.py"] * 3
    assert tab.texts("#files .edits") == ["2 edits", "3 edits"]  # so far
    assert "○ of only some" in tab.js("document.getElementById('timeline').innerText")


@pytest.mark.parametrize("width", [320, 390])
def test_a_tap_beside_a_mark_reaches_it_and_wrapped_rows_do_not_overlap(tab, sandbox, width):
    reads = [read(f"{'folder/' * (number % 3 * 5)}m{number}.py") for number in range(150)]
    Scripted(sandbox).report(*reads, run_of_tests(1, 1), *reads)
    tab.open(page_of(sandbox), width)
    for across, down in ((-8, 0), (8, 0), (3, 8), (-3, -8)):
        tab.click("#forward")
        mark = tab.box("[data-mark=failed]")
        tab.tap_at(mark["x"] + mark["width"] / 2 + across, mark["y"] + mark["height"] / 2 + down)
        assert "Step 152 of" in now(tab)
    rows = tab.js(
        "[...document.querySelectorAll('#steps .row')].map((row) => row.getBoundingClientRect().toJSON())"
    )
    assert len({row["height"] for row in rows}) > 1
    assert all(abs(upper["bottom"] - lower["top"]) < 1 for upper, lower in pairwise(rows))


@pytest.mark.parametrize("width", [320, 390])
def test_a_session_that_ended_failing_leads_with_that_and_its_cards_agree(tab, sandbox, width):
    session = Scripted(sandbox)
    session.do(edit(), run_of_tests(1, 1), edit(), run_of_tests(0, 2), edit(), run_of_tests(2, 0), edit())
    session.end()
    sandbox.cully("replay", "--html", page := sandbox.folder / "page.html")
    tab.open(page, width)
    assert "Ended failing: tests (pytest) failed" in tab.texts("h1")[0]
    assert "3 checks: 1 passed, 2 failed" in tab.texts("[aria-label=Did]")[0]
    assert "2 failed checks in all" in tab.texts("[aria-label=Broke]")[0]
    tab.tap("[data-kind=failures]")
    assert (tab.texts("#steps .outcome"), tab.overflows()) == (["✕ failed"] * 2, False)
