import pytest

from tests.support.browsers import any_browser, tab  # noqa: F401
from tests.support.sandbox import Sandbox
from tests.views.replay.sessions import an_hour_of_work


@pytest.fixture(scope="module")
def worked(tmp_path_factory):
    """A sandbox that holds `an_hour_of_work`, for tests that change nothing in it."""
    sandbox = Sandbox(tmp_path_factory.mktemp("worked"))
    an_hour_of_work(sandbox)
    return sandbox
