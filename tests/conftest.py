import gc
import os
import signal
import subprocess

import pytest
from hypothesis import HealthCheck, settings

from tests.support import warm
from tests.support.sandbox import Sandbox

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def away_from_the_real_home(tmp_path_factory, monkeypatch):
    for name in [name for name in os.environ if name.startswith("CULLY_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("CULLY_HOME", str(tmp_path_factory.getbasetemp() / f"cully-{os.urandom(4).hex()}"))
    monkeypatch.setenv("CULLY_EVAL_INTERVAL", "off")


def pytest_addoption(parser):
    parser.addoption("--cold", action="store_true", help="start each `cully` anew: see support/warm.py")


@pytest.fixture(autouse=True, scope="session")
def warm_starts(request):
    with warm.serving(), pytest.MonkeyPatch.context() as patch:
        if not request.config.getoption("--cold"):
            patch.setattr(Sandbox, "Popen", warm.Warm)
        yield


@pytest.fixture
def sandbox(tmp_path, monkeypatch, request):
    """A Sandbox whose environment this process shares, for tests that call Cully's functions."""
    box = Sandbox(tmp_path)
    box.env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"  # our plugins would double the cost of its pytest
    if request.node.get_closest_marker("cold"):
        monkeypatch.setattr(Sandbox, "Popen", subprocess.Popen)
    for name in ("HOME", "CULLY_HOME"):
        monkeypatch.setenv(name, box.env[name])
    return box


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """More than there are cores, because a test spends about half of its time waiting."""
    return min(2 * (os.cpu_count() or 1) + 1, 8)


def pytest_collection_modifyitems(items):
    """Workers steal from the end of the list, and each that took one of these would start its own."""
    items.sort(key=lambda item: {"any_browser", "browser"}.isdisjoint(item.fixturenames))


def pytest_collection_finish():
    gc.freeze()  # or each search for garbage walks thousands of tests


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("FAIL_ON_SKIP") and reporter and reporter.stats.get("skipped"):
        reporter.write_line("\nFAIL_ON_SKIP is set and tests were skipped.")
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


def pytest_configure():
    """Under `nohup`, or in the background, signals are ignored, and what a test starts would inherit that."""
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)
