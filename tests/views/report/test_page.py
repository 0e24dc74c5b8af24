"""The page in Chromium and in Firefox. Every test also fails on a request, a dialog or a console message."""

import math
import re
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import combinations

import pytest

from cully.base.text import printable
from cully.journal.event import Event
from cully.views.report.tables import HEADINGS
from tests.support.sandbox import Sandbox, edit, eventually
from tests.views.replay.sessions import HOSTILE_NAMES, run_of_tests
from tests.views.report.history import COMMIT, DAY, FAIL, HIDDEN, PASS, events_of, plant, save, three_weeks

OFF_SCREEN = """[...document.querySelectorAll("td, .sessions span")].filter((node) =>
  node.getBoundingClientRect().right > innerWidth || node.scrollWidth > node.clientWidth + 1
).map((node) => node.textContent)"""


def page_of(sandbox, *options):
    sandbox.cully("report", *options, "--html")
    return sandbox.project / "cully-report.html"


@pytest.fixture(scope="module")
def busy(tmp_path_factory):
    three_weeks(sandbox := Sandbox(tmp_path_factory.mktemp("busy")), time.time())
    return page_of(sandbox, "--since", "all"), sandbox.json("report", "--since", "all")


def test_it_is_for_its_owner_alone(busy):
    assert busy[0].stat().st_mode & 0o777 == 0o600


def test_it_shows_the_findings_and_their_sessions(tab, busy):
    page, report = busy
    tab.open(page)
    assert len(tab.texts("h3")) == len(report["findings"]) > 3
    for finding in report["findings"]:
        assert tab.texts(f"#{finding['kind']} .sessions code") == finding["sessions"]
    tab.click(".finding:not([open]) > summary")
    assert len(tab.texts(".finding[open]")) == 4


def test_the_plots_are_to_scale_and_add_up_to_the_totals(tab, busy):
    page, report = busy
    heights = tab.open(page).js(
        """["good", "bad faint"].map((paint) =>
          [...document.querySelectorAll(`.plot:nth-child(2) rect[class="${paint}"]`)]
            .reduce((sum, bar) => sum + bar.getBoundingClientRect().height, 0))"""
    )
    peak, checks = int(tab.texts(".plot:nth-child(2) text")[0]), report["totals"]["checks"]
    assert [round(height * peak / 120) for height in heights] == [checks["passed"], checks["hidden"]]


@pytest.mark.parametrize("width", [320, 760, 1280])
def test_it_fits_the_window_in_both_themes(tab, busy, width):
    paper = "getComputedStyle(document.body).backgroundColor"
    assert tab.open(busy[0], width).js(paper) == "rgb(245, 246, 248)"
    tab.click("#theme")
    assert (tab.js(paper), tab.overflows()) == ("rgb(15, 17, 22)", False)


def test_hostile_names_are_only_text(tab, sandbox):
    for age, name in enumerate(HOSTILE_NAMES, 1):
        root = sandbox.folder / name.replace("/", "")
        plant(sandbox, [edit(f"./{name}"), FAIL] * 5, time.time() - age * DAY, root, agent=name, branch=name)
    tab.open(page_of(sandbox, "--all"), 320)
    assert set(map(printable, HOSTILE_NAMES)) <= set(tab.texts("tbody th"))
    assert "onload=alert(1)>&amp;" in tab.texts("#breaking-files")[0]
    assert (tab.texts("img, [onload]"), len(tab.texts("script")), tab.overflows()) == ([], 1, False)
    assert str(sandbox.folder) not in tab.texts("body")[0]


def test_years_of_history_and_none_both_open(tab, sandbox):
    assert tab.open(page_of(sandbox)).texts("h1") == ["No session in the last 7 days"]
    for start in (1000, time.time() - DAY):
        plant(sandbox, [edit(), PASS], start)
    assert tab.open(page_of(sandbox, "--since", "all")).texts(".plot h2")[1] == "Checks, by week"


def test_the_policy_stops_a_request_to_a_server_that_would_answer(tab, busy):
    reached = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            reached.append(self.path)
            self.send_error(404)

    attempt = """(address) => Promise.all([
      fetch(address, { mode: "no-cors" }).catch(() => {}),
      new Promise((done) => Object.assign(new Image(), { onerror: done, src: address })),
    ]).then(() => {})"""
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        tab.open(busy[0]).js(f"({attempt})('http://127.0.0.1:{server.server_port}/')")
        server.shutdown()
    assert reached == []
    eventually(lambda: tab.js("true") and any("Content Security Policy" in heard for heard in tab.noise))
    tab.js("new Promise((done) => setTimeout(done, 100))")
    tab.noise.clear()


@pytest.mark.parametrize("width", [320, 390])
def test_a_phone_shows_every_figure_and_gives_plot_values_to_a_finger(tab, busy, width):
    page, report = busy
    tab.open(page, width)
    assert tab.js(OFF_SCREEN) == []
    headings = tab.js(
        """[...document.querySelector('tbody tr').cells].slice(1).map((cell) =>
          getComputedStyle(cell, '::before').display + cell.dataset.heading)"""
    )
    assert headings == [f"block{heading}" for heading in HEADINGS]
    tab.tap(".plot:nth-child(2) summary")
    told = re.findall(
        r"(\d+) passed", tab.js("document.querySelector('.plot:nth-child(2) details[open]').innerText")
    )
    assert sum(map(int, told)) == report["totals"]["checks"]["passed"]


def test_rates_have_their_sample_sizes_and_the_finding_agrees_with_the_card(tab, busy):
    page, report = busy
    tab.open(page)
    assert tab.texts("#trend > p")[0] == report["trend"]["text"]
    sizes = [str(size) for week in report["weeks"] if (size := sum(week["verdicts"].values()))]
    assert tab.texts(".rate:first-child .size") == sizes
    for shown, agent in zip(tab.texts(".share b"), report["agents"], strict=False):
        assert f"({agent['verdicts']['verified']} of {sum(agent['verdicts'].values())})" in shown
    left = sum(map(int, re.findall(r"(\d+) (?:failing|unverified)", tab.texts(".totals p")[1])))
    assert tab.texts("#ended-unverified h3")[0].startswith(f"{left} of ")
    assert {"Partial", "Hidden"} <= set(tab.texts("#terms dt"))


def test_verdicts_differ_in_colour_in_the_dark(tab, busy):
    tab.open(busy[0]).click("#theme")
    paints = tab.js(
        """[...document.querySelectorAll('.plot:first-child li')].map((item) =>
          getComputedStyle(item, '::before').backgroundColor)"""
    )
    colours = [
        [float(n) * (255 if "srgb" in paint else 1) for n in re.findall(r"[\d.]+", paint)] for paint in paints
    ]
    assert min(math.dist(one, other) for one, other in combinations(colours, 2)) > 70


def test_one_week_has_its_dates_its_own_zone_whole_branches_and_no_rates(tab, sandbox):
    sandbox.env["TZ"] = "CET-1CEST,M3.5.0,M10.5.0/3"
    plant(sandbox, [edit(), FAIL], 1_593_600_000, branch=(branch := "feature/" + "long-name-" * 12))
    tab.open(page_of(sandbox, "--since", "all"), 320)
    assert "on 2020-07-01" in tab.texts("header")[0]
    assert "Times are CEST (UTC+0200)." in tab.texts("footer")[0]
    assert (tab.texts(".rate"), tab.js(OFF_SCREEN), branch in tab.texts(".sessions")[0]) == ([], [], True)


@pytest.mark.parametrize("width", [320, 390])
def test_the_costliest_finding_leads_with_advice_that_fits_and_its_repositories(tab, sandbox, width):
    start = time.time() - DAY
    plant(sandbox, [HIDDEN, PASS, *[edit(), FAIL, 900] * 4, edit(), PASS], start)
    for name in ("few", "many", "many"):
        *events, end = events_of(sandbox.folder / name, [edit(), FAIL], start)
        gated = [*events, Event(end.time, "note", note="gate"), end]
        save(sandbox.cully_home, sandbox.folder / name, gated)
    api, web = (
        run_of_tests(failed, 2, f"cd {name} && pytest -q") for name, failed in (("api", 1), ("web", 0))
    )
    plant(sandbox, [edit(), api, web, COMMIT], start, sandbox.folder / "shipped", agent="codex")
    tab.open(page_of(sandbox, "--all"), width)
    kinds = tab.js("[...document.querySelectorAll('.finding')].map((finding) => finding.id)")
    assert (kinds[0], kinds[-1], tab.overflows()) == ("stuck", "hidden-failures", False)
    assert "Sessions by repository: many (2), few (1)" in tab.texts("#ended-unverified .quiet")[0]
    assert "--gate" not in tab.texts("#ended-unverified .next")[0]
    assert "committed after pytest in api failed" in tab.texts("#shipped-unverified .sessions")[0]
    tab.tap("#hidden-failures > summary")
    assert "cully run --nudge claude" in tab.texts("#hidden-failures[open] .next")[0]
