"""The page in real Chromium. Every test also fails on a request, a dialog or a console message."""

import pytest
from playwright.sync_api import expect

from tests.support.browsers import chromium
from tests.support.sandbox import edit
from tests.views.replay.sessions import Scripted, page_of, run_of_tests

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def noise():
    heard = []
    yield heard
    assert heard == []


@pytest.fixture
def visit(browser, noise):
    tabs = []

    def open_page(sandbox, **options):
        address = page_of(sandbox).as_uri()
        tabs.append(tab := browser.new_page(**options))
        tab.on("request", lambda request: request.url == address or noise.append(request.url))
        for event in ("console", "pageerror"):
            tab.on(event, lambda message: noise.append(str(message)))
        tab.on("dialog", lambda dialog: (noise.append("dialog"), dialog.dismiss()))
        tab.goto(address)
        return tab

    yield open_page
    for tab in tabs:
        tab.close()


def at_step(tab, number):
    expect(tab.locator("#now")).to_contain_text(f"Step {number} of")


def test_it_leads_with_the_verdict_even_without_scripts(visit, worked):
    tab = visit(worked, java_script_enabled=False)
    expect(tab.get_by_role("heading", level=1)).to_contain_text("2 edits since the last check")
    expect(tab.get_by_role("region", name="Broke")).to_contain_text("Failing tests 0 → 9 → 4 → 1 → 0")
    expect(tab.locator(".notes")).to_contain_text("uv.lock modified")


def test_the_chart_marks_failures_and_loops_and_plots_failing_tests(visit, worked):
    tab = visit(worked)
    assert tab.locator("#plot .value").all_text_contents()[::-1] == ["0", "9", "4", "4", "1", "0"]
    assert tab.locator("[data-mark=failed]").get_attribute("d").count("M") == 4
    loop = tab.locator("[data-mark=loop]").bounding_box()
    tab.mouse.click(loop["x"] + loop["width"] / 2, loop["y"])
    expect(tab.locator("#now")).to_contain_text("the same command failed 3 times")


def test_dragging_the_scrubber_moves_the_steps_and_the_heatmap(visit, worked):
    tab = visit(worked)
    cart, box = tab.locator("#files .row", has_text="shop/cart.py"), tab.get_by_role("slider").bounding_box()
    expect(cart).to_contain_text("hotspot5 edits×7")
    tab.mouse.move(box["x"] + box["width"] - 1, box["y"] + 20)
    tab.mouse.down()
    tab.mouse.move(box["x"] + box["width"] / 3, box["y"] + 20, steps=5)
    at_step(tab, 14)
    expect(tab.locator("#steps .current")).to_contain_text("131 passed, 9 failed")
    expect(cart).to_contain_text("×2")


def test_filters_by_text_kind_and_file(visit, worked):
    tab = visit(worked)
    steps, files = tab.locator("#steps .row"), tab.locator("#files .row")
    tab.get_by_role("searchbox").fill("TAX.py")
    expect(steps).to_have_count(6)
    expect(files).to_have_count(2)
    tab.get_by_role("searchbox").fill("")
    for kind, count in (("Failures", 5), ("Checks", 7), ("Edits", 17), ("All", 40)):
        tab.get_by_role("button", name=kind, exact=True).click()
        expect(steps).to_have_count(count)
    files.first.click()
    expect(steps).to_have_count(7)
    tab.get_by_role("searchbox").fill("nothing like it")
    tab.get_by_role("button", name="Play").click()
    expect(steps).to_have_count(0)
    tab.get_by_role("button", name="1 loop, now over").click()
    at_step(tab, 23)


def test_everything_works_by_keyboard(visit, worked):
    tab = visit(worked)
    for key, step in (("n", 14), ("ArrowRight", 15), ("l", 23), ("N", 22), ("ArrowLeft", 21)):
        tab.keyboard.press(key)
        at_step(tab, step)
    for key in "++++ ":
        tab.keyboard.press(key)
    at_step(tab, 40)
    tab.keyboard.type("/ruff\n")
    expect(tab.locator("#steps .row")).to_have_count(1)
    for key in ("Escape", "Tab", "ArrowDown", "Enter"):
        tab.keyboard.press(key)
    expect(tab.locator("#chosen")).to_have_text("shop/tax.py")
    tab.get_by_role("slider").press("Home")
    at_step(tab, 1)


def test_it_fits_a_phone_and_answers_a_tap(visit, worked):
    tab = visit(worked, viewport={"width": 320, "height": 640}, has_touch=True)
    assert tab.evaluate("document.documentElement.scrollWidth") == 320
    tab.get_by_role("slider").tap(position={"x": 1, "y": 30})
    at_step(tab, 1)


def test_it_follows_the_system_theme_until_told_otherwise(visit, worked):
    tab = visit(worked, color_scheme="dark")
    expect(tab.locator("body")).to_have_css("background-color", "rgb(15, 17, 22)")
    tab.get_by_role("button", name="Switch between light and dark").click()
    expect(tab.locator("body")).to_have_css("background-color", "rgb(245, 246, 248)")


def test_a_long_session_draws_only_the_rows_in_view(visit, sandbox):
    turns = ([edit(f"m{number}.py"), run_of_tests(number % 5, 9)] for number in range(300))
    Scripted(sandbox).report(*(payload for turn in turns for payload in turn))
    tab = visit(sandbox)
    for width in (1280, 360, 1000):
        tab.set_viewport_size({"width": width, "height": 2500})
        expect(tab.locator("#steps .current")).to_be_in_viewport(ratio=0.9)
    tab.get_by_role("slider").press("Home")
    tab.keyboard.press("ArrowRight")
    expect(tab.locator("#steps .current")).to_contain_text("m0.py")
    tab.locator("#steps").evaluate("(list) => list.scrollTo(0, list.scrollHeight)")
    expect(tab.locator("#steps")).to_contain_text("m299.py")
    assert tab.locator(".row").count() < 50


def test_a_session_with_a_single_step_opens(visit, sandbox):
    Scripted(sandbox).report()
    at_step(visit(sandbox), 1)
