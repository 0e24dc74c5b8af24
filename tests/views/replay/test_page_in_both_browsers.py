"""The page in Chromium and in Firefox. Every test also fails on a request, a dialog or a console message."""

import pytest

from cully.base.text import printable
from tests.support.sandbox import edit, eventually, read, shell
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


@pytest.mark.parametrize("width", [360, 390])
def test_a_phone_shows_the_whole_current_step_and_long_names(tab, sandbox, width):
    name = "internal/strategy/bootstrap.go"
    Scripted(sandbox).report(
        *[edit(name)] * 3,
        {**run_of_tests(3, 1, "ruff check . ; pytest -k a | tail", 0), "actor": "x"},
        gap=400,
    )
    tab.open(page_of(sandbox), width)
    cut = tab.js(
        """[...document.querySelectorAll("#now, .row, .row .path")].filter((node) =>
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
